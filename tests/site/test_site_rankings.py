"""Boards that rank by score, and perturbed variants, on the site."""

import csv
import itertools
import re
from contextlib import chdir

import numpy as np
import pytest

from hylo.bench import build_site, load_protocol, table
from hylo.results.leaderboard import load_boards
from support.methods import by_score, on_protocol, write_suite
from support.sites import Page, broken_links, chromium, served, watched_page

pytestmark = pytest.mark.slow

MEANS = {"best": -5, "close": -6, "middle": -25, "worst": -200}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    rng = np.random.default_rng(0)
    hard, realtime = rng.normal(0, 5, 20), {"mode": "realtime", "latency_s": 0.1}

    def put(protocol, method, mean, seed=None, **more):
        on_protocol(protocol, method, seed, scores=mean + hard + rng.normal(0, 4, 20), **more)

    with chdir(root := tmp_path_factory.mktemp("lab")):
        for method, mean in MEANS.items():
            put(by_score(), method, mean)
            for seed in range(3):
                put(by_score("seeded", success=True), method, mean + 500, seed, solved=np.arange(20) % 2)
        put(by_score(), "crashed", 900, solved=np.where(np.arange(20), 0, np.nan))
        (
            put(by_score("late", timing=realtime), "best", -50),
            put(by_score("late", timing=realtime), "crashed", 0),
        )
        for axis, count in {"": 90, "+delay": 40, "+action-noise": 80, "+no-goal": 7}.items():
            for method, seed in itertools.product(("bc", "flow"), range(2)):
                on_protocol(
                    load_protocol(f"mujoco-reach{axis}"), method, seed, solved=np.arange(100) < count + seed
                )
        write_suite("scores", "[returns, late]"), write_suite("mixed", "[seeded, mujoco-reach]")
        write_suite("robust", "[mujoco-reach, mujoco-reach+delay, mujoco-reach+action-noise]")
        build_site()
    return root / "_site"


def folder(site, kind, protocol):
    (found,) = (path for path in (site / kind).iterdir() if path.name[:-17] == protocol)
    return found


def board(site, protocol):
    return Page(folder(site, "boards", protocol) / "index.html")


def test_a_board_goes_by_its_score(site):
    (row, *_) = load_boards(site.parent / "scorecards" / "returns")[0].rows
    text = board(site, "returns").text
    assert f"Who leads {row.card.policy} {row.score_mean:.3f} That is its mean score over 20 episodes" in text
    assert "20 episodes cannot rule out a difference of" in text and "no test" in text
    assert not re.search(r"\b0\.0%|Success|as unsolved", text)
    assert "worse in realtime" in text and "no test: an episode lacks a score" in text
    cards = folder(site, "cards", "returns")
    assert "unscored or was aborted, so it has no rank" in Page(cards / "crashed.html").text
    assert re.search(r"score -\d+\.\d+ · rank 4", (cards / "worst.svg").read_text())
    first = next(csv.DictReader((folder(site, "boards", "returns") / "board.csv").read_text().splitlines()))
    assert float(first["score_ci95_low"]) == row.mean_ci95[0]


def test_methods_and_suites_go_by_score(site):
    best = table(site.parent / "scorecards" / "seeded")["rows"][0]
    assert f"{best['mean']:.1f} That is its mean score over 3 training seeds" in board(site, "seeded").text
    assert "Mean scores, with their 95% CI" in Page(site / "suites/scores/index.html").text
    assert "No leader: some boards rank by success" in Page(site / "suites/mixed/index.html").text


def test_variants_are_reached_through_their_base(site):
    assert "mujoco-reach+" not in Page(site / "index.html").text
    base = board(site, "mujoco-reach")
    assert "Each variant has a board of its own: delay, action-noise, no-goal." in base.text
    assert f"../{folder(site, 'boards', 'mujoco-reach-delay').name}/index.html" in base.links
    assert "A perturbed variant of mujoco-reach" in board(site, "mujoco-reach-delay").text
    assert "Stressed" in (suite := Page(site / "suites/robust/index.html").text)
    assert "bc 60.5% That is its mean over 2 boards and 2 training seeds" in suite
    assert broken_links(site) == []


def test_a_probe_shows_its_rates_and_no_rank(site):
    text = board(site, "mujoco-reach-no-goal").text
    assert "it ranks nobody" in text and "Who leads" not in text and re.search(r"– – bc .*? 7\.5%", text)
    cards = folder(site, "cards", "mujoco-reach-no-goal")
    assert "None A probe takes" in Page(cards / "bc-0.html").text
    assert "7.0% · not ranked" in (cards / "bc-0.svg").read_text()


def test_the_browser_tests_scores_as_the_built_page_does(site):
    def cells(page):
        grids = page.locator("#matrix td, #heat td")
        return grids.evaluate_all("all => all.map((cell) => [cell.className, cell.textContent])")

    address = f"boards/{folder(site, 'boards', 'returns').name}"
    with served(site) as home, chromium() as browser, watched_page(browser, home) as page:
        page.goto(f"{address}/index.html")
        built = cells(page)
        assert {"lead2", "lead0", "heat5", "heat0"} <= {look for look, _ in built}
        page.goto(f"{address}/index.html?rows={'+'.join([*MEANS, 'crashed'])}")
        page.get_by_text("5 chosen cards").wait_for()
        assert cells(page) == built
        for other, verdict in {
            "best": "best beats middle, and the win is established.",
            "crashed": "middle and crashed cannot be tested.",
        }.items():
            page.goto(f"{address}/pair.html?a=middle&b={other}")
            page.get_by_text(verdict).wait_for()
            assert not re.search("solved|failed", page.locator("#pair").inner_text())
