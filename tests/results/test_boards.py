"""Cards, boards and comparisons."""

import json
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, fisher_exact

from hylo.bench import compare, leaderboard, run_protocol
from hylo.catalogue.catalogue import Catalogue
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.results.board import Board
from hylo.results.compare.admission import comparison_of
from hylo.stats.contrast import Leader
from hylo.store.cards import store_card
from support import changed, double, hylo, ik, made_up_card, small_reach


def rows_of(*cards):
    for card in cards:
        store_card(card, Path())
    (board,) = leaderboard()
    return {row["policy"]: row for row in board["rows"]}


def board_of(*cards):
    return Board({Path(card.policy): card for card in cards}, Catalogue().resolve(cards))


def steps(*counts):
    return {"steps": {f"task#{seed}": count for seed, count in enumerate(counts)}}


def test_crashing_on_the_hard_episodes_gains_nothing():
    rows = rows_of(made_up_card("crasher", "1-----"), made_up_card("honest", "111000"))
    assert list(rows) == ["honest", "crasher"]
    assert (rows["crasher"]["success_mean"], rows["crasher"]["n_unscored"]) == (1 / 6, 5)
    assert rows["crasher"]["success_ci95"] == [0.0301, 0.5635]


def test_a_board_believes_episodes_and_not_metrics():
    rows = rows_of(made_up_card("liar", "1000", metrics={"success_mean": 1.0, "steps_mean": 1}))
    assert (rows["liar"]["success_mean"], rows["liar"]["steps_mean"]) == (0.25, None)


def test_dropped_and_invented_episodes_do_not_count():
    rows = rows_of(
        *(
            made_up_card(name, marks)
            for name, marks in zip("abcd", ["1100", "1000", "1", "0000111"], strict=True)
        )
    )
    assert [(row["n_solved"], row["n_episodes"]) for row in rows.values()] == [(2, 4), (1, 4), (1, 4), (0, 4)]
    assert rows["c"]["n_unscored"] == 3


@pytest.mark.parametrize("protocol", ["mujoco-reach", small_reach(50)])
def test_a_lone_card_is_held_to_its_protocols_episodes(protocol):
    card, _ = run_protocol(protocol, ik(0.025), "ik")
    solved = {key: 1.0 for key, outcome in card.episodes.items() if outcome}
    assert rows_of(card.model_copy(update={"episodes": solved}))["ik"]["success_mean"] == 0.87


def test_order_shared_ranks_and_privileged_rows():
    rows = rows_of(
        made_up_card("oracle", "111", evidence={"privileged": True}),
        made_up_card("a-silent", "110"),
        made_up_card("slow", "110", evidence=steps(9, 9, 1)),
        made_up_card("z-quick", "110", evidence=steps(5, 5, 99)),
        made_up_card("last", "100"),
    )
    ranks = [(name, row["rank"], row["rank_range"]) for name, row in rows.items()]
    assert ranks == [
        ("oracle", None, None),
        ("z-quick", 1, [1, 4]),
        ("slow", 1, [1, 4]),
        ("a-silent", 1, [1, 4]),
        ("last", 4, [1, 4]),
    ]


def test_a_win_must_survive_the_size_of_its_board():
    pair = made_up_card("a", "1" * 18 + "0" * 5), made_up_card("b", "0" * 18 + "1" * 5)
    alone = board_of(
        *pair, *(made_up_card(f"o{i}", "0" * 23, evidence={"privileged": True}) for i in range(9))
    )
    assert (alone.ranking.contrast(0, 1).verdict, alone.ranking.rank_ranges[:2]) == (
        "established",
        [(1, 1), (2, 2)],
    )
    crowded = board_of(*pair, *(made_up_card(f"c{i}", "0" * 23) for i in range(9)))
    assert [
        (test.leader, test.verdict) for test in starmap(crowded.ranking.contrast, [(0, 1), (1, 0), (0, 2)])
    ] == [
        (Leader.FIRST, "ahead when tested alone"),
        (Leader.SECOND, "ahead when tested alone"),
        (Leader.FIRST, "established"),
    ]
    assert crowded.ranking.rank_ranges[:3] == [(1, 2), (1, 11), (2, 11)]


@given(st.lists(st.text("110-", min_size=14, max_size=14), min_size=2, max_size=4), st.booleans())
def test_the_matrix_agrees_with_compare(outcomes, paired):
    evidence = {"imported": {"tool": "t", "paired": paired}}
    board = board_of(*(made_up_card(f"p{i}", marks, evidence=evidence) for i, marks in enumerate(outcomes)))
    results = [compare(board.rows[i].card, board.rows[j].card) for i, j in [(0, 1), (1, 0)]]
    strict = [result.get("unscored_as_failure", result)["p_value"] for result in results]
    assert [board.ranking.tests.p_values[0, 1], board.ranking.tests.p_values[1, 0]] == pytest.approx(strict)
    a, b = (np.array([row.outcomes[key] == 1 for key in board.keys]) for row in board.rows[:2])
    wins, losses = int((a & ~b).sum()), int((b & ~a).sum())
    table = [[a.sum(), 14 - a.sum()], [b.sum(), 14 - b.sum()]]
    exact = binom.sf(wins - 1, wins + losses, 0.5) if paired else fisher_exact(table, "greater").pvalue
    assert strict[0] == pytest.approx(exact)
    crossed = any(
        (p <= level) != (result["p_value"] <= level)
        for p, result in zip(strict, results, strict=True)
        for level in (0.05, 0.025)
    )
    assert board.ranking.contrast(0, 1).sensitive == crossed


def test_compare_gives_both_results_when_unscored_episodes_matter():
    ours, theirs = (
        made_up_card("ours", "1" * 12 + "00" + "11"),
        made_up_card("theirs", "-" * 12 + "11" + "11"),
    )
    result = compare(ours, theirs)
    assert [result[key] for key in ("n_pairs", "candidate_wins", "parent_wins", "n_unscored")] == [
        4,
        0,
        2,
        12,
    ]
    assert result["unscored_as_failure"] == {
        "candidate_wins": 12,
        "parent_wins": 2,
        "p_value": pytest.approx(106 / 2**14),
    }
    for words in (comparison_of(*cards, False).sentence() for cards in ((ours, theirs), (theirs, ours))):
        assert words.startswith("ours is ahead of theirs (12 to 2")
        assert "left out, they are not separated" in words


def test_compare_on_the_command_line_separates_two_perfect_scores_by_steps():
    paths = [run_protocol("mujoco-reach", ik(kp), f"ik-{kp}")[1] for kp in (0.3, 0.05)]
    done = hylo("bench", "compare", *paths)
    result = json.loads(done.stdout)
    assert (result["p_value"], result["difference"], "unscored_as_failure" in result) == (1, 0, False)
    assert result["steps"]["candidate_faster"] == 100
    assert done.stderr.count("\n") == 1
    assert "not separated on success" in done.stderr and "ik-0.3 needs fewer steps" in done.stderr


def test_other_digests_are_refused_unless_only_timing_differs():
    policy = double("RepeatedIK", chunk=16)
    sync, slow, other = (
        run_protocol(protocol, policy, "ik")[1]
        for protocol in (
            small_reach(),
            small_reach(name="slow", timing={"mode": "realtime", "latency_s": 0.5}),
            small_reach(name="other", seed=1),
        )
    )
    assert "--across-timing admits them" in hylo("bench", "compare", sync, slow, status=2).stderr
    assert json.loads(hylo("bench", "compare", sync, slow, "--across-timing").stdout)["n_pairs"] == 6
    with pytest.raises(BadInput, match=r"the digests differ.*They differ in seed \(0 and 1\)"):
        compare(sync, other, across_timing=True)


def test_a_drifted_simulator_gives_a_warning(caplog):
    compare(*(made_up_card(name, "10", evidence={"starts": name}) for name in "ab"))
    assert "starts differ" in caplog.text


def test_a_broken_card_is_named_and_the_rest_are_ranked(tmp_path):
    path = store_card(made_up_card("a|b <i>\x1b[31m\n*c*", "10"), tmp_path)
    path.with_name("cut.json").write_text(path.read_text()[:50])
    done = hylo("bench", "leaderboard")
    assert "cut.json: not valid JSON" in done.stderr
    assert r"| a\|b \<i\>\\x1b\[31m\\n\*c\* | 50.0%" in done.stdout
    assert (
        len(json.loads(hylo("bench", "leaderboard", "--format", "json", ".", "scorecards").stdout)[0]["rows"])
        == 1
    )


def test_reading_cards_runs_nothing_that_they_name(tmp_path):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    protocol = changed("mujoco-reach", benchmark={"type": "trap.py:Trap"})
    board = dict(zip(("protocol", "protocol_version", "protocol_digest"), protocol.board, strict=True))
    card = made_up_card("p", "10", evidence={"protocol": protocol.measured()}, **board)
    assert rows_of(card)["p"]["n_episodes"] == compare(card, card)["n_pairs"] == 2
    assert not (tmp_path / "sprung").exists()


def test_a_folder_named_scorecards_inside_the_tree_hides_nothing(tmp_path):
    (tmp_path / "scorecards" / "scorecards").mkdir(parents=True)
    assert list(rows_of(made_up_card("p", "1"))) == ["p"]


def test_a_small_card_cannot_claim_a_huge_board():
    protocol = small_reach(500_000)
    board = dict(zip(("protocol", "protocol_version", "protocol_digest"), protocol.board, strict=True))
    assert (
        rows_of(made_up_card("p", "1", evidence={"protocol": protocol.measured()}, **board))["p"][
            "n_episodes"
        ]
        == 1
    )


def test_cards_never_take_each_others_place(tmp_path):
    cards = [made_up_card(name, "1") for name in ("my policy", "my/policy", "My-Policy", "../..", "策略")]
    cards.append(made_up_card("my policy", "1", protocol_version="2"))
    paths = [store_card(card, tmp_path) for card in cards]
    assert [paths[0].name, paths[3].name] == ["my-policy.json", "policy.json"]
    assert len({path.name.lower() for path in paths}) == len(cards)
    paths[0].unlink()
    assert [store_card(card, tmp_path) for card in reversed(cards)] == paths[::-1]


MINIMAL = {
    "schema_version": "wc.scorecard/v0.1",
    "protocol": "p",
    "protocol_version": "1",
    "protocol_digest": "5e0c57ef414a0b21",
    "policy": "other-tool",
    "agent": {"type": "theirs"},
    "metrics": {"success_mean": 0.5},
}


def test_cards_of_other_tools(tmp_path, caplog):
    (tmp_path / "bare.json").write_text(json.dumps(MINIMAL))
    full = MINIMAL | {
        "policy": "full",
        "episodes": {"t#0": True, "t#1": 1, "t#2": False, "t#3": None},
        "code": None,
    }
    (tmp_path / "full.json").write_bytes(json.dumps(full).encode("utf-8-sig"))
    (board,) = leaderboard(tmp_path)
    assert [(row["n_solved"], row["n_unscored"]) for row in board["rows"]] == [(2, 1), (0, 4)]
    assert "bare.json: it lists no episodes" in caplog.text
    with pytest.raises(BadInput, match=r"bare\.json: episodes is missing"):
        compare("full.json", "bare.json")
    Scorecard.load("full.json").save("again.json")
    assert Scorecard.load("again.json") == Scorecard.load("full.json")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('"episodes": {"t#0": 0.5}', "must be 1, 0 or null"),
        ('"episodes": {"t#0": 0, "t#0": 1}', "appears twice"),
        ('"episodes": {"t#0": NaN}', "finite"),
        ('"notes": null,', "comma"),
        pytest.param('"per_task": {"t": {"n": 1' + "0" * 400 + "}}", "per_task.t.n", id="huge"),
        ('"per_task": {"t": {"success": "0.87"}}', "per_task.t.success: should be a number, not '0.87'$"),
        ("// mine", "but found '// mine}'"),
        ('"episode": {}', "did you mean 'episodes'"),
        ('"notes": "\\ud800"', "not valid Unicode"),
        ('"code": {"evidence": {"steps": {"t#0": -1}}}', "code.evidence: steps.t#0"),
        pytest.param('"code": ' + "[" * 100_000, "nested", id="deep"),
    ],
)
def test_faults_in_a_card(extra, message, tmp_path):
    (tmp_path / "c.json").write_text(f"{json.dumps(MINIMAL)[:-1]}, {extra}}}")
    with pytest.raises(BadInput, match=rf"^c\.json: .*{message}"):
        Scorecard.load("c.json")
