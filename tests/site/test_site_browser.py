"""The site in Chromium, served under a sub-path."""

import itertools
import json
from contextlib import chdir

import pytest

from hylo import stats
from hylo.bench import build_site, compare, run_protocol
from hylo.core.text import p_text, percent
from hylo.results.leaderboard import load_boards
from hylo.store.report import Trust, content_hash, write_report
from support import hylo, ik, made_up_card
from support.sites import AWKWARD_NAMES, BOARD, UNPAIRED, chromium, save, served, varied_cards, watched_page

pytestmark = pytest.mark.slow

REACH = "mujoco-reach-a76c7037efb84660"
SMALL = {"protocol": "small", "protocol_digest": "aa"}
PHONE = {"viewport": {"width": 360, "height": 740}}
LEADS = {"established": 2, "ahead when tested alone": 1, "not separated": 0}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A board of 30 varied rows, one of awkward names, one with edge cases, and real verified cards."""
    root = tmp_path_factory.mktemp("lab")
    for kp in (0.3, 0.025):
        run_protocol("mujoco-reach", ik(kp), f"ik-{kp}", root)
    hylo("bench", "verify", "--out", "verified", "--cache", "cache", cwd=root)
    awkward = [made_up_card(name, "110", protocol="awkward", protocol_digest="bb") for name in AWKWARD_NAMES]
    small = [made_up_card(m, m, **SMALL) for m in ("111", "000", "---", "1-0")]
    small += [made_up_card(f"unpaired {m}", m, evidence=UNPAIRED, **SMALL) for m in ("111", "---", "10-")]
    save(root, *varied_cards(30), *awkward, *small)
    report = json.loads((root / "verified" / "report.json").read_text())["cards"]
    entries = {card: Trust(**entry) for card, entry in report.items()}
    for number in (0, 4):
        entries[content_hash(next(root.glob(f"scorecards/*/c{number}.json")))] = Trust(level="replayed")
    write_report(root / "verified", entries, {path.stem: path for path in root.glob("verified/motion/*")})
    with chdir(root):
        build_site(verified="verified")
    return root


@pytest.fixture(scope="module")
def boards(lab):
    return {board.protocol: board for board in load_boards(lab)[0]}


@pytest.fixture(scope="module")
def home(lab):
    with served(lab / "_site") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, home):
    with watched_page(browser, home) as opened:
        yield opened


def names(page):
    return page.locator(".ranking tbody tr:not([hidden]) th a").all_text_contents()


def open_pair(page, board, a, b):
    page.goto(f"boards/{board}/pair.html?a={a}&b={b}")
    page.locator("#verdict bdi").first.wait_for()


def test_sorting_and_filtering_live_in_the_address(page, boards):
    rows = boards["made-up"].rows
    page.goto(f"boards/{BOARD}/index.html")
    assert names(page) == [row.card.policy for row in rows]
    page.get_by_role("button", name="Policy").click()
    assert names(page) == [f"policy {i}" for i in range(30)]

    timed = [row for row in rows if row.solved_steps_mean is not None]
    blank = [row for row in rows if row.solved_steps_mean is None]
    assert blank
    for sign in (1, -1):
        page.get_by_role("button", name="Steps").press("Enter")
        ordered = sorted(timed, key=lambda row, sign=sign: sign * round(row.solved_steps_mean, 1))
        assert names(page) == [row.card.policy for row in ordered + blank]

    page.get_by_label("Filter by name").fill("POLICY 4")
    assert sorted(names(page)) == ["policy 14", "policy 24", "policy 4"]
    page.get_by_label("Machine-checked only").check()
    assert names(page) == ["policy 4"]
    page.reload()
    assert names(page) == ["policy 4"]
    assert page.locator("[aria-sort=descending]").text_content() == "Steps"
    page.get_by_label("Filter by name").fill("")
    assert sorted(names(page)) == ["policy 0", "policy 4"]

    page.goto(f"boards/{BOARD}/index.html?sort=constructor&rows=nobody")
    assert names(page) == [row.card.policy for row in rows]


def test_a_pair_opens_from_a_cell_and_from_two_rows(page, boards):
    rows = boards["made-up"].rows
    page.goto(f"boards/{BOARD}/index.html")
    page.locator("#matrix td a").first.focus()
    for key in ("ArrowDown", "ArrowLeft", "Enter"):  # the first steps over the diagonal
        page.keyboard.press(key)
    page.locator("#verdict bdi").first.wait_for()
    assert page.locator("option:checked").all_text_contents() == [rows[2].card.policy, rows[0].card.policy]
    page.go_back()
    for row in (rows[1], rows[29]):
        page.get_by_label(f"Choose {row.card.policy}", exact=True).check()
    page.get_by_role("link", name="Compare the pair").click()
    page.locator("#verdict bdi").first.wait_for()
    assert page.locator("#verdict bdi").all_text_contents() == [rows[1].card.policy, rows[29].card.policy]


def test_chosen_rows_are_drawn_as_the_build_draws_them(page, boards):
    def grids():
        return page.eval_on_selector_all(
            "#matrix tr, #heat tr", "rows => rows.map((row) => row.innerHTML.replaceAll('\\n', ''))"
        )

    page.goto(f"boards/{BOARD}/index.html")
    built, last = grids(), boards["made-up"].rows[-3:]
    assert all(mark in "".join(built) for mark in ("▲", "△", "▽", "▼", "†", "unpaired"))
    for row in last:
        page.get_by_label(f"Choose {row.card.policy}", exact=True).check()
    page.get_by_role("button", name="Show in the matrix").click()
    page.wait_for_url("**/*rows=*")
    page.reload()
    page.get_by_text("3 chosen rows of 30").wait_for()
    assert page.locator("#matrix tbody th a").all_text_contents() == [row.card.policy for row in last]
    page.get_by_role("button", name="Back to the top rows").click()
    page.get_by_text("The top 20 of 30 rows").wait_for()
    assert grids() == built


# Chooses each pair through the page's own menus, and reads what the page then shows.
EVERY_PAIR = """() => {
  const [a, b] = document.querySelectorAll("select");
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const shown = [];
  history.replaceState = () => {};  // a browser limits how often the address may change
  for (let i = 0; i < a.length; i++) for (let j = 0; j < a.length; j++) if (i !== j) {
    [a.selectedIndex, b.selectedIndex] = [i, j];
    a.dispatchEvent(new Event("change"));
    shown.push({
      verdict: texts("#verdict")[0], grounds: texts("#grounds")[0], cautions: texts("#cautions")[0],
      square: texts(".square tbody td").map(Number), steps: texts("#steps")[0],
      discordant: ["a", "b"].map((side) => texts(`#episodes .${side}`).length),
      figures: [...document.querySelectorAll("#figures tbody tr")]
        .map((row) => [...row.cells].slice(1).map((cell) => cell.textContent)),
    });
  }
  return JSON.stringify(shown);
}"""


def points(share):
    return "0.0" if share == 0 else f"{100 * share:+.1f}".replace("-", "−")


def assert_verdict_is_the_matrixs(shown, board, i, j):
    test = board.matrix.pair(i, j)
    lead = test.leader * LEADS[test.verdict]
    assert f"two-sided p = {p_text(test.p_two_sided)}" in shown["grounds"]
    first, second = (board.rows[k].card.policy for k in ((j, i) if lead < 0 else (i, j)))
    sentences = [
        f"{first} and {second} are not separated on success",
        f"{first} is ahead of {second} when tested alone",
        f"{first} beats {second}, and the win is established",
    ]
    assert shown["verdict"].startswith(sentences[abs(lead)])
    assert ("left out" in shown["grounds"]) == board.matrix.sensitive[i, j]
    assert [line[0] for line in shown["figures"][-2:]] == [
        p_text(board.matrix.p_values[pair]) for pair in ((i, j), (j, i))
    ]


def assert_figures_are_compares(shown, a, b):
    result = compare(a, b)
    counted = result.get("unscored_as_failure", result)
    difference, interval, *pairs, p, _ = (line[-1] for line in shown["figures"])
    assert p == p_text(result["p_value"])
    assert difference == ("–" if result["difference"] is None else points(result["difference"]))
    assert interval == (" to ".join(map(points, result["difference_ci95"] or ())) or "–")
    assert (f"counting {result['n_unscored']} unscored" in shown["grounds"]) == (result["n_unscored"] > 0)
    if result.get("test") == "fisher":
        assert "Fisher" in shown["grounds"] and "cannot be paired" in shown["cautions"]
        assert (shown["square"], shown["discordant"], pairs) == ([], [0, 0], [])
        return
    assert pairs == [str(result["n_pairs"])]
    assert shown["square"][1:3] == shown["discordant"] == [counted["candidate_wins"], counted["parent_wins"]]
    if "steps" not in result:
        assert "does not give its steps" in shown["steps"]
    elif (steps := result["steps"])["n_pairs"]:
        faster, slower = steps["candidate_faster"], steps["baseline_faster"]
        assert f"the {steps['n_pairs']} episodes" in shown["steps"]
        assert f"fewer steps on {faster} and B on {slower}." in shown["steps"]
        assert faster < slower or f"p = {p_text(min(1, 2 * steps['p_value']))})" in shown["steps"]


@pytest.mark.parametrize("name", ["made-up", "small"])
def test_every_pair_equals_compare_and_the_matrix(page, boards, name):
    board = boards[name]
    open_pair(page, f"{name}-{board.digest}", "", "")
    pairs = itertools.permutations(range(len(board.rows)), 2)
    for (i, j), shown in zip(pairs, json.loads(page.evaluate(EVERY_PAIR)), strict=True):
        assert_verdict_is_the_matrixs(shown, board, i, j)
        a, b = board.rows[i].card, board.rows[j].card
        # Of a protocol that it does not know, `compare` sees only the episodes that one of the two has.
        if len(a.episodes | b.episodes) == len(board.keys):
            assert_figures_are_compares(shown, a, b)


def test_the_browser_writes_numbers_as_python_does(page):
    open_pair(page, REACH, "", "")
    signs = [*itertools.product(range(45), repeat=2), (500, 0), (1100, 0), (5100, 4900), (500_000, 499_000)]
    totals = [
        (a, n, b, m)
        for n, m in ((3, 3), (1, 19), (8, 8), (20, 16))
        for a in range(n + 1)
        for b in range(m + 1)
    ]
    totals += [(480, 500, 450, 500), (0, 0, 3, 5), (500, 500, 0, 500)]
    rates = [k / n for n in (16, 80, 400, 2000) for k in range(n + 1)]
    shown = page.evaluate(
        """(text) => {
          const { fisher, mcnemar, percent, pText } = hylo.stats;
          const [signs, totals, rates] = JSON.parse(text);
          const tested = (test, cases) => cases.map((counts) => pText(test(...counts)));
          return JSON.stringify([tested(mcnemar, signs), tested(fisher, totals), rates.map(percent)]);
        }""",
        json.dumps([signs, totals, rates]),
    )
    assert json.loads(shown) == [
        [p_text(float(stats.mcnemar(*counts))) for counts in signs],
        [p_text(float(stats.fisher(*counts))) for counts in totals],
        [percent(rate) for rate in rates],
    ]


def test_an_episode_plays_both_arms_to_where_they_ended(page, boards):
    fast, slow = (row.card for row in boards["mujoco-reach"].rows)
    key = next(key for key in fast.episodes if not slow.episodes[key])
    open_pair(page, REACH, "ik-0.3", "ik-0.025")
    page.locator("#episodes button").first.focus()
    for _ in range(list(fast.episodes).index(key)):
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_function("document.querySelector('#player input')?.value > 1")
    page.reload()
    page.get_by_label("Step", exact=True).press("End")
    captions = page.locator("figcaption span").all_text_contents()
    assert captions == [f"solved after {fast.evidence.steps[key]} steps", "unsolved after 150 steps"]
    gaps = page.eval_on_selector_all(
        ".scenes svg",
        """(arms) => arms.map((arm) => {
          const [tip, goal] = [arm.querySelector(".line").points[2], arm.querySelector(".goal")];
          return Math.hypot(tip.x - goal.cx.baseVal.value, tip.y - goal.cy.baseVal.value);
        })""",
    )
    assert gaps[0] < 0.022 and gaps[1] > 0.019


def test_awkward_names_stay_text_in_what_scripts_draw(page):
    page.goto("boards/awkward-bb/index.html?rows=" + "+".join(f"c{n}" for n in range(30, 39)))
    page.get_by_text("9 chosen rows").wait_for()
    assert sorted(page.locator("#matrix tbody th a").all_text_contents()) == sorted(AWKWARD_NAMES)
    assert page.evaluate("window.ran") is None
    open_pair(page, "awkward-bb", "c30", "c31")
    assert page.locator("#verdict bdi").all_text_contents() == AWKWARD_NAMES[:2]
    assert page.evaluate("window.ran") is None
    open_pair(page, "awkward-bb", "c30", "<b>gone")
    assert "no card named <b>gone" in page.locator("#problem").text_content()


def test_boards_read_without_javascript(browser, home):
    with watched_page(browser, home, java_script_enabled=False) as page:
        page.goto(f"boards/{BOARD}/index.html")
        assert len(names(page)) == 30 and page.locator("#matrix td a").count() == 20 * 19
        assert page.locator("#matrix").is_visible() and not page.locator("#filter").is_visible()


def test_the_site_works_from_disk(browser, lab):
    with watched_page(browser, (lab / "_site").as_uri() + "/") as page:
        page.goto("index.html")
        page.get_by_role("link", name="mujoco-reach", exact=True).click()
        page.locator("#matrix td a").first.click()
        page.locator("#episodes .a").first.click()
        page.locator(".scenes svg").nth(1).wait_for()
        page.get_by_role("link", name="Manual").click()
        page.locator(".contents [aria-current]").wait_for()


def test_the_chosen_theme_lasts(page):
    def ground():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto("index.html")
    light = ground()
    page.get_by_label("Switch between light and dark").click()
    page.goto("manual/site.html")
    assert ground() != light


@pytest.mark.parametrize(
    "look", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=["wide", "phone"]
)
def test_every_kind_of_page_is_accessible_and_fits(browser, home, look):
    from axe_playwright_python.sync_playwright import Axe

    pages = {
        "index.html": "h1",
        f"boards/{BOARD}/index.html?q=policy+1&rows=c0+c1+c2+c3+c4+c5+c6+c7+c9": "#to-top",
        "boards/awkward-bb/index.html": "h1",
        f"boards/{BOARD}/pair.html?a=c0&b=c1": "#verdict",
        f"boards/{REACH}/pair.html?episode=mujoco/planar_reach_fixed%2320000": ".scenes",
        f"cards/{REACH}/ik-0.025.html": "h1",
        "manual/site.html": "h1",
    }
    with watched_page(browser, home, **look) as page:
        for address, ready in pages.items():
            page.goto(address)
            page.locator(ready).wait_for()
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
            found = Axe().run(page).response["violations"]
            serious = [
                (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
            ]
            assert serious == [], address
