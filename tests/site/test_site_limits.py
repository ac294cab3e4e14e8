"""Breaking points on the site, and entries of every kind of trust, as a reader meets them in a browser."""

import csv
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe

from hylo.bench import attach_replay, build_site, load_protocol, stress, table, verify
from hylo.site.listing import OUR_RUN
from hylo.store.report import OwnRun, Trust
from support import write_protocol
from support.methods import REFUTED, by_score, on_protocol, report_of, write_record
from support.sites import CUT, PHONE, Page, broken_links, chromium, download, painted, watched_page
from support.stages import fussy, start_sliding

pytestmark = pytest.mark.slow

BASE = "mujoco-reach"
DELAYS = (1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45)
RERUN = Trust(level="re-run")
OURS = Trust(
    level="re-run",
    own_run=OwnRun(n_solved=2, n_episodes=100, only_card=2, only_run=0, p_value=0.25, n_differing=2),
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def search(method, clean, holds_to, seed=None, then=2):
    """Its cards, by delay: it solves `clean` episodes up to one level, and `then` beyond it."""

    def put(name, solved):
        return on_protocol(load_protocol(name), method, seed, solved=np.arange(100) < solved).resolve()

    levels = {one: put(f"{BASE}+delay={one}", clean if one <= holds_to else then) for one in DELAYS}
    return {0: put(BASE, clean)} | levels


def board(site, name=BASE):
    return next(site.glob(f"boards/{name}-{'?' * 16}/index.html"))


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    with chdir(root := tmp_path_factory.mktemp("lab")):
        write_record("quick", "title: X-VLA"), write_record("sturdy", "title: π0.5")
        quick = [search("quick", 94 + seed, 2, seed) for seed in range(3)]
        sturdy, cheat = search("sturdy", 70, 16), search("cheat", 60, 8)
        crashed = on_protocol(
            protocol := load_protocol(BASE),
            "crashy",
            solved=np.where(np.arange(100) < 30, 1, np.nan),
            status=dict.fromkeys(protocol.episode_keys()[30:], "error"),
        )
        trusts = dict.fromkeys([*quick[0].values(), *sturdy.values(), *cheat.values()], RERUN)
        trusts |= {quick[1][0]: Trust(level="replayed"), crashed: Trust(level="replayed")}
        report_of(trusts | {sturdy[22]: OURS, cheat[8]: REFUTED})
        return (
            build_site(verified="verified").resolve().parent,
            table(suite=f"{BASE}+limits", verified="verified"),
            root,
        )


def test_a_board_and_a_method_lead_with_the_tables_breaking_points_and_their_trust(made_up):
    site, expected, _ = made_up
    quick, sturdy = (row["limits"]["delay"] for row in expected["rows"][:2])
    assert 2 < quick["breaking_point"] < 3 and 16 < sturdy["breaking_point"] < 22
    text = Page(board(site)).text.partition("Under stress Breaking points")[2].partition("The boards of")[0]
    assert "Breaks at delay steps" in text
    assert text.endswith("– cheat: It has no breaking point on delay, since its card at 8 failed its check. ")
    assert "X-VLA not yet checked 95.0% " in text and f" {quick['shown']} (2 to 3)" in text
    assert f"{sturdy['shown']} (16 to 22) {OUR_RUN.text} " in text

    text = Page(site / "methods/sturdy/index.html").text
    assert text.index("Breaking points") < text.index("Results")
    assert f"{sturdy['shown']} (16 to 22) 70.0% at 16 2.0% at 22 re-run" in text
    assert "delay=" not in text.partition("Its results at single levels")[0]
    assert "seed 2 96.0% clean 96.0% at 2 2.0% at 3" in Page(site / "methods/quick/index.html").text
    assert broken_links(site) == []


def test_the_front_page_tells_where_the_order_changes(made_up):
    text = Page(made_up[0] / "index.html").text
    assert re.search(r"With delay=(3|4|6|8|11|16), the leader X-VLA gets 2.0%, behind π0.5 at 70.0%", text)
    assert "And under stress? It falls behind" in Page(board(made_up[0])).text


def test_a_win_at_one_of_many_levels_is_no_reversal_if_it_may_be_luck():
    search("first", 90, 45), search("second", 89, 45)
    on_protocol(load_protocol(f"{BASE}+delay=45"), "second", solved=np.arange(100) < 96)  # p = 0.03
    site = build_site().parent
    assert "Is the lead significant? Yes" in Page(board(site, f"{BASE}-delay-45")).text
    assert "order changes" not in Page(site / "index.html").text


def test_a_point_of_only_some_seeds_says_so_beside_their_own_clean_result():
    search("mixed", 90, 4, 0)
    on_protocol(load_protocol(BASE), "mixed", 1, solved=np.arange(100) < 4)
    site = build_site().parent
    assert "(4 to 6) 1 of 2 seeds" in Page(site / "index.html").text
    text = Page(site / "methods/mixed/index.html").text
    assert "seed 0 90.0% clean 90.0% at 4 2.0% at 6" in text
    assert "Seed 1 has no breaking point on delay, since it solves 4 of 100 episodes" in text


def test_a_crash_never_counts_for_more_than_a_negative_return():
    base = by_score("hover")
    write_protocol(Path("protocols/hover.yaml"), base)
    for method, crashes in (("falls", 0), ("crashes", np.nan)):
        on_protocol(base, method, scores=np.linspace(30, 40, 20))
        for delay in DELAYS:
            scores = np.where(np.arange(20) < 10, 35, 35 if delay < 4 else -100)
            solved = np.where((np.arange(20) > 10) & (delay >= 4), crashes, 0)
            on_protocol(load_protocol(f"hover+delay={delay}"), method, scores=scores, solved=solved)
    points = [row["limits"]["delay"]["breaking_point"] for row in table(suite="hover+limits")["rows"]]
    assert 3 < points[0] == points[1] < 3.2
    assert "35.000 at 3 -32.500 at 4" in Page(build_site().parent / "methods/crashes/index.html").text


def test_an_unchecked_seed_does_not_hide_the_checked_ones(made_up, browser):
    site = made_up[0]
    assert "The best machine-checked entry is X-VLA, in seed 1 alone, at 95.0%." in Page(board(site)).text
    with watched_page(browser, site.as_uri() + "/") as page:
        page.goto(board(site).as_uri())
        assert "2 of 3 seeds checked" in page.inner_text(".ranking [data-method=quick]")
        for words, cards in {"xvla": 0, "x-vla": 0, "pi-0.5": 1, "pi 0.5": 1, "crashed": 1}.items():
            page.get_by_label("Filter by name").fill(words)
            assert page.locator(".ranking tbody tr:visible").count() == 1, words
            assert page.locator(".ranking [data-card]:visible").count() == cards, words
        page.get_by_label("Filter by name").fill("")
        page.get_by_label("Machine-checked only").check()
        rows = csv.DictReader(download(page, "CSV")[1].splitlines())
        shown = page.locator(".ranking tbody tr:visible").evaluate_all(
            "all => all.map((row) => row.dataset.card)"
        )
        assert shown == ["quick-0", "quick-1", "sturdy", "cheat", "crashy"] and len(list(rows)) == 5


def test_back_undoes_typing_erasing_and_typing_over_one_at_a_time(made_up, browser):
    with watched_page(browser, made_up[0].as_uri() + "/") as page:
        page.goto(board(made_up[0]).as_uri())
        page.get_by_role("button", name="Policy").click()
        box = page.get_by_label("Filter by name")
        box.press_sequentially("cra")
        box.press("Control+a")
        box.press_sequentially("che")
        for _ in "che":
            box.press("Backspace")
        for _ in range(2):
            page.locator(".opener").click()
        steps = []
        for _ in range(6):
            page.go_back()
            steps.append(page.url.partition("index.html")[2].removeprefix("?sort=policy"))
        assert steps == ["&open=quick", "", "&q=che", "&q=cra", "", ""] and "sort" not in page.url


@pytest.mark.parametrize("look", [{}, {"color_scheme": "dark", **PHONE}], ids=["wide", "phone"])
def test_every_kind_of_entry_reads_well(made_up, browser, look):
    site = made_up[0]
    cards = f"cards/{board(site).parent.name}"
    pages = {
        "index.html": "The order changes",
        board(site).as_uri(): "70 crashed",
        "methods/quick/index.html": "Still holds" if not look else "at 2",
        f"{cards}/quick-2.html": "not yet checked",
        f"{cards}/crashy.html": "Its recorded actions were played again",
        next(site.glob("cards/*-delay-8-*/cheat.html")).as_uri(): "failed its check",
    }
    with watched_page(browser, site.as_uri() + "/", **look) as page:
        for address, said in pages.items():
            page.goto(address)
            assert said in page.inner_text(".page"), address
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
            assert page.evaluate(CUT) == [], address
            found = Axe().run(page, options={"preload": False}).response["violations"]
            assert [(one["id"], one["nodes"][0]["html"]) for one in found] == [], address


def test_an_episode_plays_just_inside_and_just_outside_the_limit(browser):
    start_sliding()
    [limit] = stress("slide", fussy(), "fussy", axes=["image-noise"], search=True)["limits"]
    for card in Path("scorecards").glob("*/*.json"):
        attach_replay(card)
    verify(out="report", cache="cache")
    site = build_site(verified="report").resolve().parent
    with watched_page(browser, site.as_uri() + "/", reduced_motion="reduce") as page:
        page.goto("methods/fussy/index.html")
        page.get_by_role("link", name="on either side of its limit").click()
        painted(page)
        assert page.locator(".scenes figcaption bdi").all_inner_texts() == [
            f"{side}: image-noise {limit[level]} (σ, where white is 1)"
            for side, level in (("holds", "holds_at"), ("broken", "breaks_at"))
        ]
        assert page.locator(".scenes .mark").all_inner_texts() == ["✓ Solved", "✗ Failed"]
        assert page.locator(".seen").count() == 2
        key = page.inner_text("#episode-text b")
        page.get_by_role("link", name="choose another episode").click()
        page.locator("#episode-text").get_by_text(f"{key}: clean solved").wait_for()
