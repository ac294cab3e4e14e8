"""What the site says was checked: of a card, and of the fresh result beside it."""

import csv
import shutil
from pathlib import Path

import pytest

from hylo.bench import build_site, run_protocol
from hylo.store.report import Trust
from support import ROOT, ik
from support.methods import REFUTED, report_of
from support.sites import Page

RERUN, PENDING = Trust(level="re-run"), Trust(level="self-reported", status="pending")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two re-run cards. The fresh card of `ik` is not yet checked, and that of `slow` has failed."""
    root = shutil.copytree(ROOT / "tests/stored/0.3-round", tmp_path_factory.mktemp("lab") / "lab")
    protocol, fresh = root / "protocols/small.yaml", root / "scorecards/small-round-1"
    trusts = {
        run_protocol(protocol, ik(kp), name, root)[1]: RERUN for name, kp in (("ik", 0.3), ("slow", 0.02))
    }
    report_of(trusts | {fresh / "ik.json": PENDING, fresh / "slow.json": REFUTED}, root / "verified")
    return build_site(root / "scorecards", root / "_site", verified=root / "verified").parent


def text(site, pattern):
    (path,) = site.glob(pattern.replace("small/", f"small-{'?' * 16}/"))
    return Page(path).text


def test_a_fresh_result_carries_its_own_trust_everywhere(site):
    board = text(site, "boards/small/index.html")
    ranking, _, rounds = board.rpartition("The usual episodes are public")
    assert "100.0% not yet checked" in ranking and "– failed its check" in ranking
    assert "ik 100.0% re-run 100.0% not yet checked" in rounds
    assert "slow 75.0% re-run – failed its check" in rounds and "not played yet" not in board
    assert "On fresh episodes: 100.0% (95% CI 61.0–100.0%) not yet checked" in text(
        site, "cards/small/ik.html"
    )
    assert "On fresh episodes: failed its check" in text(site, "cards/small/slow.html")
    assert "100.0% not yet checked" in text(site, "methods/ik/index.html")
    rows = csv.DictReader(Path(*site.glob(f"boards/small-{'?' * 16}/board.csv")).read_text().splitlines())
    assert [(row["trust"], row["fresh"], row["fresh_trust"]) for row in rows] == [
        ("re-run", "1.0", "not yet checked"),
        ("re-run", "", "failed its check"),
    ]


def test_a_rounds_board_says_what_it_is(site):
    board = text(site, "boards/small-round-1-*/index.html")
    assert "The tasks of small, on 6 episodes drawn for round 1." in board


def test_a_rerun_card_says_what_was_not_checked_and_every_mark_leads_somewhere(site):
    card = Page(Path(*site.glob(f"cards/small-{'?' * 16}/ik.html")))
    assert "Not checked: How it was trained." in card.text and "#trust" in card.links
    assert "None of its episodes is confirmed" in text(site, "cards/small-round-1-*/ik.html")
    front = Page(site / "index.html")
    assert "not yet checked" in front.text.partition("How far to trust a row")[2]
    assert "manual/reviewing.html#trust-levels" in front.links
