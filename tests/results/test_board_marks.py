"""Drifted starts, failed cards and scores, on boards and in comparisons."""

from pathlib import Path

import pytest
from scipy import stats

from hylo.bench import compare, leaderboard
from hylo.catalogue.catalogue import Catalogue
from hylo.results.compare.admission import comparison_of
from hylo.results.leaderboard import group_boards
from hylo.store.cards import store_card
from support import hylo, made_up_card
from support.methods import REFUTED, report_of


def ranked(*cards):
    for card in cards:
        store_card(card, Path())
    (board,) = leaderboard()
    return board


def board_of(*cards, failed=()):
    paths = {Path(str(place)): card for place, card in enumerate(cards)}
    for path in paths:
        path.write_text(path.name)  # a report knows a card by its file
    report = report_of({Path(str(place)): REFUTED for place in failed})
    (board,) = group_boards(paths, Catalogue(), report)
    return board


def scored(name, marks, scores, steps=9):
    keys = [f"task#{seed}" for seed in range(len(marks))]
    evidence = {"scores": dict(zip(keys, scores, strict=False)), "steps": dict.fromkeys(keys, steps)}
    return made_up_card(name, marks, evidence=evidence)


def test_aborting_early_does_not_win_a_tie_of_negative_returns():
    evidence = {"scores": {"task#0": 0.0, "task#1": -50.0}, "status": {"task#0": "safety_abort"}}
    board = ranked(made_up_card("quitter", "00", evidence=evidence), scored("trier", "00", [-40.0, -40.0]))
    assert [row["policy"] for row in board["rows"]] == ["trier", "quitter"]


def test_a_lead_over_other_starts_is_never_established(caplog):
    cards = [
        made_up_card(name, marks * 30, evidence={"starts": starts})
        for name, marks, starts in [("a", "1", "x"), ("b", "0", "y"), ("c", "0", "x"), ("d", "0", None)]
    ]
    matrix = board_of(*cards).ranking
    assert [(test.verdict, test.starts_differ) for test in (matrix.contrast(0, j) for j in (1, 2, 3))] == [
        ("ahead when tested alone", True),
        ("established", False),
        ("established", False),
    ]
    board = ranked(*cards)
    assert board["starts_differ"] and [row["starts"] for row in board["rows"]] == ["x", "y", "x", None]
    assert [row["rank_range"] for row in board["rows"]] == [[1, 2], [1, 4], [2, 4], [2, 4]]
    assert "starts differ" in hylo("bench", "leaderboard").stdout and "(a, c), (b)" in caplog.text
    assert compare(*cards[:2])["starts_differ"] and "starts_differ" not in compare(*cards[2:])


def test_equal_or_unknown_starts_give_no_warning(caplog):
    board = ranked(
        *(made_up_card(f"p{i}", "1", evidence={"starts": s}) for i, s in enumerate(["x", "x", None]))
    )
    assert not board["starts_differ"] and not caplog.text


def test_failed_cards_are_shown_but_change_nothing():
    pair = made_up_card("a", "1" * 18 + "0" * 5), made_up_card("b", "0" * 18 + "1" * 5)
    forged = [made_up_card(f"f{i}", "1" * 40, evidence={"starts": str(i)}) for i in range(9)]
    board = board_of(*forged, pair[0], *pair, failed=range(10))  # the tenth is a misplaced copy of a
    assert [row.failed for row in board.rows] == [False] * 2 + [True] * 9
    assert (board.ranking.ranks, board.ranking.rank_ranges) == (
        [1, 2] + [None] * 9,
        [(1, 1), (2, 2)] + [None] * 9,
    )
    assert (len(board.keys), board.starts_differ) == (23, False)
    assert board_of(*forged, failed=range(9)).ranking.rank_ranges == [None] * 9


def test_tied_rows_go_by_score_before_steps_and_a_partial_mean_wins_no_tie():
    board = ranked(
        scored("crasher", "10-", [1, 0.9], steps=1),
        scored("quick", "100", [1, 0.2, 0.3], steps=2),
        scored("close", "100", [1, 0.8, 0.6]),
        scored("solver", "110", [0.1, 0.1, 0.1]),
    )
    assert [(row["policy"], row["rank"], row["score_mean"]) for row in board["rows"]] == [
        ("solver", 1, pytest.approx(0.1)),
        ("close", 2, pytest.approx(0.8)),
        ("quick", 2, 0.5),
        ("crasher", 2, 0.95),
    ]
    assert "0.950 (only 2 of 3 episodes)" in hylo("bench", "leaderboard").stdout


def test_compare_tests_scores_by_the_paired_t_test():
    ours, theirs = [0.9, 0.8, 0.7, 0.95, 0.6, 0.1], [0.7, 0.7, 0.4, 0.8, 0.5]
    cards = scored("ours", "000000", ours), scored("theirs", "00000-", theirs)
    expected = stats.ttest_rel(ours[:5], theirs)
    assert compare(*cards)["score"] == {
        "n_pairs": 5,
        "difference": pytest.approx(0.17),
        "difference_ci95": pytest.approx(list(expected.confidence_interval())),
        "p_two_sided": pytest.approx(expected.pvalue),
    }
    assert "ours has the higher mean score, by 0.17" in comparison_of(*cards[::-1], False).sentence()
    assert "score" not in compare(cards[0], made_up_card("plain", "000000"))
