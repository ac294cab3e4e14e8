"""The imported cards of published models give the figures of their source."""

from itertools import combinations

import pytest

from hylo.bench import table
from hylo.catalogue.methods import read_methods
from hylo.core.scorecard import Scorecard
from support import ROOT

SOLVED = {"x-vla": [490, 492, 492, 481], "openvla-oft": [486, 485, 489, 479], "pi05": [463, 494, 491, 481]}
FOLDERS = sorted((ROOT / "scorecards").glob("imported-vla-eval-libero_*"))


def test_the_table_is_the_sources():
    result = table(FOLDERS, suite="libero-published")
    rows, pairs = result["rows"], result["pairs"]
    assert [(row["method"], [cell["n_solved"] for cell in row["cells"].values()]) for row in rows] == [
        *SOLVED.items()
    ]
    assert [row["mean"] for row in rows] == pytest.approx([1955 / 2000, 1939 / 2000, 1929 / 2000])
    assert [(row["n_unscored"], row["imported"]) for row in rows] == [(0, True), (0, True), (30, True)]
    assert [(pair["a"], pair["b"]) for pair in pairs] == list(combinations(SOLVED, 2))
    assert [float(f"{pair['p_two_sided']:.3g}") for pair in pairs] == [0.133, 0.0167, 0.426]
    assert not any(pair["established"] for pair in pairs)


def test_each_card_has_a_method_record_and_credits_those_who_measured_it():
    cards = [Scorecard.load(path) for folder in FOLDERS for path in folder.glob("*.json")]
    methods, _ = read_methods(ROOT)
    assert (len(FOLDERS), len(cards)) == (4, 12)
    for card in cards:
        assert methods[card.method.id].title == card.policy
        assert "allenai/vla-evaluation-harness" in card.notes and "Apache-2.0" in card.notes
