"""The site in Chromium, served under a sub-path."""

import csv
import itertools
import json
import re
from contextlib import chdir

import pytest
from scipy.stats import binomtest

from hylo.bench import build_site, compare, run_protocol
from hylo.core.text import percent
from hylo.results.leaderboard import load_boards
from hylo.results.metric import SUCCESS
from hylo.results.verdicts import could_miss
from hylo.site.rendering import p_value as p_text
from hylo.stats import significance as stats
from hylo.stats.contrast import Contrast
from hylo.store.report import content_hash
from support import hylo, ik, made_up_card
from support.contrasts import of_totals
from support.firefox import firefox
from support.latex import assert_fits
from support.sites import (
    AWKWARD_NAMES,
    BOARD,
    CUT,
    PHONE,
    UNPAIRED,
    add_paper,
    chromium,
    download,
    names,
    on,
    save,
    served,
    varied_cards,
    watched_page,
)

pytestmark = pytest.mark.slow

REACH = "mujoco-reach-a76c7037efb84660"
SMALL = {"protocol": "small", "protocol_digest": "aa"}
PLAYING = "#player input[type=range]"
LONG = "openvla_7b_oft_libero_finetuned_run"
LEADS = {"established": 2, "ahead when tested alone": 1, "not separated": 0}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Boards of 30 varied rows, of 300, of awkward names and of edge cases; a paper; verified cards."""
    root = tmp_path_factory.mktemp("lab")
    for kp in (0.3, 0.025):
        run_protocol("mujoco-reach", ik(kp), f"ik-{kp}", root)
    for protocol in ("mujoco-reach", "mujoco-reach-realtime"):
        run_protocol(protocol, "policy.knn", "knn", root)
    hylo(
        "bench",
        "verify",
        *root.glob("scorecards/*/ik*.json"),
        "--out",
        "verified",
        "--cache",
        "cache",
        cwd=root,
    )
    awkward = [made_up_card(name, "110", protocol="awkward", protocol_digest="bb") for name in AWKWARD_NAMES]
    small = [made_up_card(m, m, **SMALL) for m in ("111", "000", "---", "1-0")]
    small += [made_up_card(f"unpaired {m}", m, evidence=UNPAIRED, **SMALL) for m in ("111", "---", "10-")]
    odd = {"agent": {"type": f"lab/{'very_' * 20}long.py:Ending"}, **SMALL}
    drifted = [
        made_up_card(f"Müller {m}", m * 30, evidence={"starts": m}, **odd | on("drift", "dd")) for m in "01"
    ]
    long = [
        made_up_card(f"{LONG}{i // 10}_seed{i % 10}", f"{i * 7 % 512:010b}", **on("long", "cc"))
        for i in range(300)
    ]
    save(root, *varied_cards(30), *awkward, *small, *drifted, *long)
    add_paper(root)
    report = json.loads((file := root / "verified" / "report.json").read_text())
    for number in (0, 4):
        report["cards"][content_hash(next(root.glob(f"scorecards/*/c{number}.json")))] = {"level": "replayed"}
    file.write_text(json.dumps(report))
    with chdir(root):
        build_site(verified="verified")
    return root


@pytest.fixture(scope="module")
def boards(lab):
    return {board.protocol: board for board in load_boards(lab)}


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


def ticked(page):
    return page.eval_on_selector_all(
        ".ranking :checked", "boxes => boxes.map((box) => box.ariaLabel.slice(7))"
    )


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

    page.get_by_label("Filter by name").press_sequentially("POLICY 4")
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


def test_back_forward_clear_and_reload_keep_the_view_that_of_the_address(page):
    page.goto(f"boards/{BOARD}/index.html")
    at_first = names(page)
    page.get_by_role("link", name="Ranking", exact=True).click()
    page.get_by_role("button", name="Policy").click()
    page.get_by_label("Filter by name").press_sequentially("cy 2")
    for name in ("policy 2", "policy 20"):
        page.get_by_label(f"Choose {name}", exact=True).check()
    page.get_by_role("button", name="Clear").click()
    views = []
    for _ in range(5):
        views.append((page.url, names(page), ticked(page), page.get_by_label("Filter by name").input_value()))
        page.go_back()
    assert [view[2] for view in views] == [[], ["policy 2", "policy 20"], [], [], []]
    assert views[-1][1:] == (at_first, [], "") and views[-2][1] != at_first and views[-2][3] == ""
    for url, *view in reversed(views):
        page.go_forward()
        for again in (lambda: None, page.reload):
            again()
            assert (page.url, names(page), ticked(page)) == (url, *view[:2])


def test_back_undoes_one_step_when_sorting_and_filtering_take_turns(page):
    page.goto(f"boards/{BOARD}/index.html")
    views = []
    for column, typed in (("Policy", "1"), ("Steps", "2")):
        views.append(names(page))
        page.get_by_role("button", name=column).click()
        views.append(names(page))
        page.get_by_label("Filter by name").fill(typed)
    for view in reversed(views):
        page.go_back()
        assert names(page) == view


def test_the_filter_finds_a_method_by_its_id_and_by_a_greek_letters_name(page):
    page.goto("boards/near-11/index.html")
    for words in ("pi", "π", "diffusion"):
        page.get_by_label("Filter by name").fill(words)
        assert names(page) == ["Diffusion <b>π</b> {x"], words


def test_on_a_phone_a_command_breaks_only_between_words(browser, home):
    with watched_page(browser, home, **PHONE) as page:
        for address in ("index.html", f"cards/{REACH}/ik-0.3.html", f"boards/{REACH}/pair.html"):
            page.goto(address)
            page.locator(".copyable .whole").nth(3).wait_for()
            lines = page.eval_on_selector_all(
                ".copyable .whole",
                """words => words.filter((word) => word.textContent.length < 30).map((word) => {
                  const text = document.createRange();
                  text.selectNodeContents(word);
                  return text.getClientRects().length;
                })""",
            )
            assert max(lines) == 1, address


def test_the_filter_finds_trust_levels_long_types_and_accents(page):
    page.goto("boards/drift-dd/index.html")
    for words, found in (("muller", 2), ("MÜLLER 1", 1), ("py:ending", 2), ("not yet", 2), ("replayed", 0)):
        page.get_by_label("Filter by name").fill(words)
        assert len(names(page)) == found, words


def test_downloads_hold_the_rows_that_are_shown(page, home, lab):
    page.goto(f"boards/{BOARD}/index.html?checked=1&sort=-policy")
    name, text = download(page, "CSV")
    rows = list(csv.DictReader(text.splitlines()))
    assert name == f"{BOARD}-filtered.csv" and [row["policy"] for row in rows] == names(page) == [
        "policy 4",
        "policy 0",
    ]
    assert rows[0]["card"] == f"{home}cards/{BOARD}/c4.json"
    assert [row["policy"] for row in json.loads(download(page, "JSON")[1])["rows"]] == names(page)
    text = download(page, "LaTeX")[1]
    assert re.findall(r"policy \d+", text) == names(page) and "machine-checked only" in text

    page.goto("boards/long-cc/index.html")
    name, text = download(page, "LaTeX")
    assert name == "long-cc.tex"
    for table in (text, (lab / "_site" / "boards" / "long-cc" / "board.tex").read_text()):
        assert table.count("not yet checked") == 300 and assert_fits(table) > 6


def test_a_long_board_is_usable(page):
    page.goto("boards/long-cc/index.html")
    heads = page.locator("#matrix thead bdi").all_text_contents()
    assert len(set(heads)) == 20 and max(map(len, heads)) < 30
    box = page.get_by_role("group", name="Ranking")
    box.evaluate("box => box.scrollTop = 5000")
    page.get_by_role("button", name="Policy").click()
    assert box.evaluate("box => box.scrollTop") == 0
    for seed in (1, 0):
        page.get_by_label(f"Choose {LONG}0_seed{seed}", exact=True).press("Space")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("#verdict bdi").first.wait_for()
    assert page.locator("[id^=choose] option:checked").all_text_contents() == [
        f"{LONG}0_seed1",
        f"{LONG}0_seed0",
    ]


def test_the_matrix_keeps_its_headings_and_its_focus_in_sight(browser, home, boards):
    in_sight = """() => {
      const { left, top, right, bottom } = document.activeElement.getBoundingClientRect();
      const head = document.querySelector("#matrix thead").getBoundingClientRect();
      return head.top >= document.querySelector("#matrix").parentElement.getBoundingClientRect().top - 1
        && [[left + 6, top + 6], [right - 6, bottom - 6]]
          .every((point) => document.activeElement.contains(document.elementFromPoint(...point)));
    }"""
    with watched_page(browser, home, **PHONE) as page:
        page.goto(f"boards/{BOARD}/index.html#pairs")
        first, second = (row.card.policy for row in boards["made-up"].rows[:2])
        page.get_by_role("link", name=f"{first} against {second}:").focus()
        for key, times in (("ArrowRight", 18), ("ArrowDown", 18), ("ArrowLeft", 10), ("ArrowUp", 15)):
            for _ in range(times):
                page.keyboard.press(key)
            assert page.evaluate(in_sight), key


def test_a_methods_row_opens_and_its_seeds_move_with_it(page):
    page.goto("boards/near-11/index.html?sort=policy")
    assert [name[:6] for name in names(page)] == ["clonin", "close", "Diffus", "script"]
    page.locator("[data-method=close]").get_by_role("button", name="3 training seeds").click()
    page.reload()
    assert names(page)[1:5] == ["close", "close-0", "close-1", "close-2"]
    page.get_by_label("Filter by name").fill("cloning-1")
    assert names(page) == ["cloning", "cloning-1"]
    assert [row["policy"] for row in json.loads(download(page, "JSON")[1])["rows"]] == names(page)
    page.get_by_label("Filter by name").fill("cloning")
    assert names(page) == ["cloning"] and len(json.loads(download(page, "JSON")[1])["rows"]) == 1


def test_a_pair_opens_from_a_cell_and_from_two_rows(page, boards):
    rows = boards["made-up"].rows
    page.goto(f"boards/{BOARD}/index.html")
    page.locator("#matrix td a").first.focus()
    for key in ("ArrowDown", "ArrowLeft", "Enter"):  # the first steps over the diagonal
        page.keyboard.press(key)
    page.locator("#verdict bdi").first.wait_for()
    assert page.locator("[id^=choose] option:checked").all_text_contents() == [
        rows[2].card.policy,
        rows[0].card.policy,
    ]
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
    page.get_by_role("link", name="Show in the matrix").click()
    page.reload()
    page.get_by_text("3 chosen cards of 30").wait_for()
    assert page.locator("#matrix tbody th a").all_text_contents() == [row.card.policy for row in last]
    page.get_by_role("button", name="Clear").click()
    page.get_by_text("The top 20 of 30 cards").wait_for()
    assert grids() == built


# Opens each pair, and reads what the page then shows.
EVERY_PAIR = """() => {
  const [a, b] = document.querySelectorAll("select");
  const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
  const shown = [];
  for (const { value: first } of a.options) for (const { value: second } of b.options) if (first !== second) {
    hylo.view.get = (name) => ({ a: first, b: second })[name] ?? "";  // the address may not change this often
    hylo.view.set({});
    shown.push({
      cards: [first, second], score: texts("#score")[0],
      verdict: texts("#verdict")[0], grounds: texts("#grounds")[0], cautions: texts("#cautions")[0],
      square: texts(".square tbody td").map(Number), steps: texts("#steps")[0],
      discordant: ["first", "second"].map((side) => texts(`#episodes .${side}`).length),
      figures: [...document.querySelectorAll("#figures tbody tr")]
        .map((row) => [...row.cells].slice(1).map((cell) => cell.textContent)),
    });
  }
  return JSON.stringify(shown);
}"""


def points(share):
    return "0.0" if share == 0 else f"{100 * share:+.1f}".replace("-", "−")


def assert_verdict_is_the_matrixs(shown, board, i, j):
    test = board.ranking.contrast(i, j)
    lead = test.leader * LEADS[test.verdict]
    assert f"two-sided p {p_text(test.p_two_sided)}" in shown["grounds"].replace("p = ", "p ")
    assert ("too few" in shown["grounds"]) == (not lead) and (
        lead or could_miss(test, SUCCESS) in shown["grounds"]
    )
    assert ("starts differ" in shown["cautions"]) == test.starts_differ
    first, second = (board.rows[k].card.policy for k in ((j, i) if lead < 0 else (i, j)))
    sentences = [
        f"{first} and {second} are not separated on success",
        f"{first} is ahead of {second}"
        + (", but their starts differ" if test.starts_differ else " when tested alone"),
        f"{first} beats {second}, and the win is established",
    ]
    assert shown["verdict"].startswith(sentences[abs(lead)])
    assert ("left out" in shown["grounds"]) == test.sensitive
    assert [line[0] for line in shown["figures"][-2:]] == [
        p_text(board.ranking.tests.p_values[pair]) for pair in ((i, j), (j, i))
    ]


def assert_figures_are_compares(shown, a, b):
    result = compare(a, b)
    counted = result.get("unscored_as_failure", result)
    difference, interval, *pairs, p, _ = (line[-1] for line in shown["figures"])
    assert p == p_text(result["p_value"])
    assert difference == ("–" if result["difference"] is None else points(result["difference"]))
    assert interval == (" to ".join(map(points, result["difference_ci95"] or ())) or "–")
    assert (f"counting {result['n_unscored']} unscored" in shown["grounds"]) == (result["n_unscored"] > 0)
    if score := result.get("score"):
        figures = [
            float(n.replace("−", "-")) for n in re.findall(r"(?:is|CI|to) (−?[\d.]+\d|0)", shown["score"])
        ]
        assert figures == pytest.approx([score["difference"], *score["difference_ci95"]], rel=0.006)
        assert f"{p_text(score['p_two_sided'])})" in shown["score"]
    if result.get("test") == "fisher":
        assert "Fisher" in shown["grounds"] and "cannot be paired" in shown["cautions"]
        assert (shown["square"], shown["discordant"], pairs) == ([], [0, 0], [])
        return
    assert pairs == [str(result["n_pairs"])]
    assert shown["square"][1:3] == shown["discordant"] == [counted["candidate_wins"], counted["parent_wins"]]
    if "steps" not in result:
        assert shown["steps"] == ""
    elif (steps := result["steps"])["n_pairs"]:
        faster, slower = steps["candidate_faster"], steps["baseline_faster"]
        assert f"the {steps['n_pairs']} episodes" in shown["steps"]
        assert f"fewer steps on {faster} and {b.policy} on {slower}." in shown["steps"]
        p = binomtest(faster, faster + slower).pvalue if faster + slower else 1.0
        assert f" {p_text(p)})" in shown["steps"]


@pytest.mark.parametrize("name", ["made-up", "small", "drift", "near", "csv-paired", "csv-loose"])
def test_every_pair_equals_compare_and_the_matrix(page, boards, name):
    (board,) = (board for protocol, board in boards.items() if name in protocol)
    open_pair(page, f"{board.protocol}-{board.digest}", "", "")
    places, every = (
        {row.path.stem: i for i, row in enumerate(board.rows)},
        json.loads(page.evaluate(EVERY_PAIR)),
    )
    assert len(every) == len(places) * (len(places) - 1)
    for shown in every:
        i, j = map(places.get, shown["cards"])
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


def test_the_browser_finds_the_same_detectable_difference(page):
    open_pair(page, REACH, "", "")
    paired = [(n, differing) for n in (1, 5, 6, 10, 100, 500, 2500) for differing in {0, n // 20, n // 3, n}]
    unpaired = [((9, 10), (8, 10)), ((0, 3), (0, 4)), ((50, 50), (480, 500)), ((900, 1500), (700, 1200))]
    tests = [{"n": n, "wins": k, "losses": 0} for n, k in paired] + [
        {"totals": totals} for totals in unpaired
    ]
    expected = [could_miss(Contrast.of_counts(k, 0, n), SUCCESS) for n, k in paired]
    expected += [could_miss(of_totals(*totals), SUCCESS) for totals in unpaired]
    assert page.evaluate("tests => JSON.parse(tests).map(hylo.power.tooFew)", json.dumps(tests)) == expected


def test_a_pair_opens_on_a_deciding_episode_and_stays_where_it_is(page, boards):
    cards = {row.card.policy: row.card for row in boards["mujoco-reach"].rows}
    key = next(key for key, outcome in cards["ik-0.025"].episodes.items() if not outcome)
    open_pair(page, REACH, "ik-0.025", "ik-0.3")
    page.locator(PLAYING).wait_for()
    assert (
        page.locator("#episode-text")
        .text_content()
        .startswith(f"{key}: ik-0.025 failed (150 steps), ik-0.3 solved")
    )
    page.get_by_role("button", name="Swap").click()
    page.get_by_label("Second policy").select_option("knn")
    assert page.locator("[id^=choose] option:checked").all_text_contents() == ["ik-0.3", "knn"]
    assert page.evaluate("scrollY") == 0
    for pair in (["ik-0.3", "ik-0.025"], ["ik-0.025", "ik-0.3"]):
        page.go_back()
        assert page.locator("[id^=choose] option:checked").all_text_contents() == pair
    assert page.locator("#verdict").text_content().startswith("ik-0.3 beats ik-0.025")
    page.locator("#episodes button").last.click()
    page.get_by_label("First policy").select_option("knn")
    assert page.locator("#episode-text").text_content().startswith(f"{list(cards['knn'].episodes)[-1]}: knn")


def test_arrows_move_through_a_cards_episodes_by_rows(browser, home, boards):
    with watched_page(browser, home, **PHONE) as page:
        page.goto(f"cards/{REACH}/ik-0.025.html")
        page.locator(PLAYING).wait_for()
        page.locator("#episodes button").nth(2).focus()
        places = [page.locator(":focus").bounding_box()]
        for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
            page.keyboard.press(key)
            places.append(page.locator(":focus").bounding_box())
        assert len({place["x"] for place in places}) == 1
        number = int(page.locator(":focus").get_attribute("value"))
        assert number > 8
        page.keyboard.press("Enter")
        page.reload()
        page.locator("#episode-text").get_by_text(f"#{20000 + number}").wait_for()
        assert page.locator("#episodes .solved").count() == 87


def test_a_board_plays_its_leader_only_once_that_is_in_sight(browser, home):
    with watched_page(browser, home, viewport={"width": 375, "height": 400}) as page:
        page.goto(f"boards/{REACH}/index.html")
        assert page.evaluate("hylo.loaded.size") == 0
        page.get_by_role("link", name="Watch", exact=True).click()
        page.locator(PLAYING).wait_for()


def test_awkward_names_stay_text_in_what_scripts_draw(page):
    page.goto("boards/awkward-bb/index.html?rows=" + "+".join(f"c{n}" for n in range(30, 39)))
    page.get_by_text("9 chosen cards").wait_for()
    shown = page.eval_on_selector_all("#matrix tbody th a", "all => all.map((a) => [a.title, a.textContent])")
    assert sorted(title for title, _ in shown) == sorted(AWKWARD_NAMES)
    assert all(title.startswith(text.removesuffix("…")) for title, text in shown)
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
        page.get_by_role("button", name="Policy").dblclick()
        assert download(page, "CSV")[1].splitlines()[1].startswith("knn")
        page.get_by_role("link", name="ik-0.3 against ik-0.025").click()
        page.locator(PLAYING).wait_for()
        page.get_by_role("link", name="Manual").click()
        page.wait_for_url("**/manual/index.html")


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
def test_every_kind_of_page_is_accessible_and_cuts_no_number(browser, home, look):
    from axe_playwright_python.sync_playwright import Axe

    pages = {
        "index.html": "h1",
        f"boards/{BOARD}/index.html?q=policy+1&rows=c0+c1+c2+c3+c4+c5+c6+c7+c9": "text=9 chosen cards",
        "boards/near-11/index.html?open=close&rows=close-0+script": "text=2 chosen cards",
        f"boards/{REACH}/index.html#watch": PLAYING,
        f"boards/{BOARD}/pair.html?a=c0&b=c1": "#verdict",
        f"cards/{REACH}/ik-0.025.html": PLAYING,
        "suites/both/index.html": "h1",
        "methods/diffusion/index.html": "h1",
        "manual/site.html?q=badge": "#found li >> nth=0",
    }
    with watched_page(browser, home, reduced_motion="reduce", **look) as page:
        for address, ready in pages.items():
            page.goto(address)
            page.locator(ready).wait_for()
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
            assert page.evaluate(CUT) == [], address
            found = Axe().run(page).response["violations"]
            assert [(one["id"], one["nodes"][0]["html"]) for one in found] == [], address


def test_on_a_phone_the_rows_come_soon_and_a_wide_table_stops_between_columns(browser, home):
    with watched_page(browser, home, **PHONE) as page:
        for board in ("awkward-bb", REACH, BOARD):
            page.goto(f"boards/{board}/index.html")
            assert page.locator(".ranking tbody tr").first.bounding_box()["y"] < 667, board
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.locator("#pairs").get_by_text("Scroll sideways").wait_for()
        for left in (50, 333, 9999):
            assert page.locator("#matrix").evaluate(f"table => (table.parentElement.scrollLeft = {left})")
            assert page.evaluate(CUT) == []


def test_the_main_pages_work_in_firefox(home):
    def text(selector):
        return browser.wait(f"document.querySelector({selector!r})?.textContent")

    with firefox() as browser:
        browser.visit(f"{home}index.html")
        browser.act("a[href='suites/both/index.html']", "click")
        assert "3 training seeds" in text(".scores tbody")
        browser.act(".scores tbody th a", "click")
        assert "@misc{" in text("#cite")
        browser.visit(f"{home}boards/{BOARD}/index.html")
        browser.act("#checked", "click")
        assert text("#shown").startswith("2 of 30")
        browser.send("/back")
        browser.wait(
            "!document.querySelector('#checked').checked && !document.querySelector('.ranking [hidden]')"
        )
        assert browser.value(f"({CUT})()") == []
        browser.visit(f"{home}boards/{REACH}/pair.html?a=ik-0.3&b=ik-0.025")
        assert text("#verdict").startswith("ik-0.3 beats ik-0.025")
        assert "ik-0.3" in text(".scenes")
        browser.value("document.querySelector('.scenes').scrollIntoView({block: 'center'})")
        browser.wait(f"document.querySelector({PLAYING!r})?.value > 1")
        browser.visit(f"{home}cards/{REACH}/ik-0.025.html")
        assert "solved" in text("#episode-text")
        browser.visit(f"{home}manual/index.html")
        browser.act("#search", "value", text="digest")
        assert text("#found mark").lower() == "digest"
