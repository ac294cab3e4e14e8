"""Protocols that rank by their score: boards, tables, comparisons, the gate and `select`."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hylo.bench import (
    BadInput,
    Protocol,
    compare,
    gate,
    gate_cards,
    leaderboard,
    load_protocol,
    lock_protocols,
    plan,
    run_protocol,
    select,
    table,
)
from hylo.results.compare import judge
from support import ROOT, hylo
from support.methods import by_score, on_protocol

HARD, *NOISE = np.random.default_rng(0).normal(size=(12, 20)) * np.array([30] + [5] * 11)[:, None]
ONE_CRASH = np.where(np.arange(20) == 3, np.nan, 0)


def put(method, mean, seed=None, protocol=None, noise=0, **more):
    scores = mean + HARD + NOISE[noise + (seed or 0)]
    return on_protocol(protocol or by_score(), method, seed, scores=scores, **more)


def test_only_score_enters_the_digest():
    plain = load_protocol("mujoco-reach")
    spelled, scored = (Protocol(**plain.model_dump() | {"rank_by": by}) for by in ("success", "score"))
    assert spelled.digest == "a76c7037efb84660" != scored.digest and scored.measured()["rank_by"] == "score"


def test_a_board_ranks_and_tests_by_score():
    put("low", -64), put("high", 200, noise=1), put("close", 199, noise=2)
    put("crashed", 900, solved=ONE_CRASH)
    put("aborted", 900, status={by_score().episode_keys()[0]: "safety_abort"})
    (board,) = leaderboard()
    ranks = {row["policy"]: (row["rank"], row["rank_range"]) for row in board["rows"]}
    assert ranks["low"] == (3, [3, 3]) and ranks["high"][1] == ranks["close"][1] == [1, 2]
    assert list(ranks.items())[3:] == [("aborted", (None, None)), ("crashed", (None, None))]
    assert board["rank_by"] == "score" and board["rows"][0]["success_mean"] is None
    assert "Success" not in (text := hylo("bench", "leaderboard").stdout) and "0.0%" not in text
    assert [(r["method"], r["rank"], r["rank_range"], r["mean_ci95"]) for r in table()["rows"]] == [
        (r["policy"], r["rank"], r["rank_range"], r["score_ci95"]) for r in board["rows"]
    ]


def test_the_score_outranks_success():
    protocol = by_score(success=True)
    cards = put("far", 50, protocol=protocol), put("done", 10, protocol=protocol, noise=1, solved=1)
    assert [(row["policy"], row["success_mean"]) for row in leaderboard()[0]["rows"]] == [
        ("far", 0),
        ("done", 1),
    ]
    result = compare(*cards)
    assert (result["ahead"], result["success"]["parent_wins"]) == ("candidate", 20)


def test_compare_is_the_paired_t_test():
    cards = put("a", 108), put("b", 100, noise=1)
    expected = stats.ttest_rel(108 + NOISE[0], 100 + NOISE[1])
    result, words = judge(*cards, False, False)
    assert [result["p_two_sided"], 2 * result["p_value"], *result["difference_ci95"]] == pytest.approx(
        [expected.pvalue, expected.pvalue, *expected.confidence_interval()]
    )
    assert table()["pairs"][0]["p_two_sided"] == pytest.approx(expected.pvalue)
    assert result["ahead"] == "candidate" and "a is ahead of b, by" in words and "success" not in result
    result, words = judge(put("crashed", 900, solved=ONE_CRASH), cards[1], False, False)
    assert (result["ahead"], result["p_two_sided"], result["score"]["n_pairs"]) == (None, None, 19)
    assert "no verdict" in words
    for refused in (lambda: compare(*cards, sequential=True), lambda: plan(0.1, like=cards)):
        with pytest.raises(BadInput, match="ranks by score"):
            refused()


def test_methods_are_tested_over_their_training_seeds():
    means = {"ours": (300, 200, 250), "theirs": (210, 260, 220), "poor": (10, 20, 15)}
    for method, own in means.items():
        for seed, mean in enumerate(own):
            for name in ("walk", "run"):
                on_protocol(by_score(name), method, seed, scores=mean + HARD)
    found = table()
    assert [(row["method"], row["rank_range"]) for row in found["rows"]] == [
        ("ours", [1, 2]),
        ("theirs", [1, 2]),
        ("poor", [3, 3]),
    ]
    welch = stats.ttest_ind(means["ours"], means["theirs"], equal_var=False)
    assert found["pairs"][0]["p_two_sided"] == pytest.approx(welch.pvalue)
    assert found["rows"][0]["mean"] == pytest.approx(250 + HARD.mean())
    assert f"**{250 + HARD.mean():.1f} (" in (text := table(format="markdown")) and "percent" not in text
    first = next(csv.DictReader(io.StringIO(table(format="csv", by="task"))))
    assert float(first["run: mujoco/planar_reach_fixed"]) == pytest.approx(250 + HARD[:10].mean())
    put("ours", 300, 0, by_score("run"), solved=ONE_CRASH)
    assert [(row["method"], row["rank"]) for row in table()["rows"]][-1] == ("ours", None)


def test_rates_and_scores_have_no_common_mean(caplog):
    put("m", 200), on_protocol(load_protocol("mujoco-reach"), "m", solved=1)
    (row,) = table()["rows"]
    assert (row["mean"], row["rank"], row["cells"]["mujoco-reach"]["mean"]) == (None, None, 1)
    assert "others by score" in caplog.text and "| 100.0 (" in table(format="markdown")


@pytest.mark.slow
def test_figures_of_scores():
    for name in "abc":
        put("m", 2000, protocol=by_score(name)), put("crashed", 9, protocol=by_score(name), solved=ONE_CRASH)
    table(plot="boards.svg"), table(plot="tasks.svg", by="task")
    assert all("Mean score" in Path(name).read_text() for name in ("boards.svg", "tasks.svg"))


def test_the_gate_on_two_cards():
    old = put("old", 100)
    assert gate_cards(put("better", 110, noise=1), old)["decision"] == "promote"
    assert gate_cards(put("same", 100, noise=2), old)["decision"] == "reject"
    assert "no mean score" in gate_cards(put("crashed", 900, solved=ONE_CRASH), old)["reason"]
    lopsided = gate_cards(put("lopsided", np.repeat([900, 50], 10), noise=1), old)
    assert lopsided["decision"] == "veto" and "on mujoco/planar_reach_random falls" in lopsided["vetoes"][0]


def test_a_protocol_without_a_score_cannot_rank_by_it():
    with pytest.raises(BadInput, match="rank_by is score, but its simulator gives none"):
        run_protocol(
            load_protocol("mujoco-reach").model_copy(update={"rank_by": "score"}), "baseline.random", "r"
        )
    text = (ROOT / "examples" / "reacher.yaml").read_text()
    Path("unranked.yaml").write_text(text.replace("rank_by: score\n", ""))
    with pytest.raises(BadInput, match="add `rank_by: score`"):
        load_protocol("unranked.yaml")


class Quits:
    """Each step costs reward, so an abort after the first gives the best return."""

    def act(self, obs):
        return [np.nan if obs.step else 0.0] * 2


@pytest.mark.slow
def test_reacher_from_choosing_to_a_checked_board():
    shutil.copytree(ROOT / "examples", "examples")
    Path("protocols").mkdir()
    shutil.copy("examples/reacher.yaml", "protocols")
    lock_protocols()
    policies = {"random": "baseline.random", "spring": "examples/reacher.py:Spring"}
    chosen = select("reacher", policies | {"quits": Quits()}, plot="checkpoints.svg")
    assert "mean score of -" in chosen["verdict"] and "Mean score" in Path("checkpoints.svg").read_text()
    assert (
        chosen["rows"][-1]["score_mean"] > chosen["rows"][0]["score_mean"] and not chosen["rows"][-1]["rank"]
    )
    assert (chosen["best"], chosen["tied_with_best"]) == ("spring", [])
    decided = gate("reacher", policies["spring"], policies["random"])
    assert decided["decision"] == "promote" and decided["looks"][0]["candidate_score"] > -10
    assert gate("reacher", policies["random"], policies["spring"])["decision"] == "reject"
    run_protocol("reacher", policies["random"], "random")
    printed = json.loads(
        hylo("bench", "run", "reacher", "--policy", policies["spring"], "--name", "spring").stdout
    )
    assert printed["success_mean"] is None and printed["score_mean"] == pytest.approx(-5.3, abs=0.1)
    assert [(row["policy"], row["rank_range"]) for row in leaderboard()[0]["rows"]] == [
        ("spring", [1, 1]),
        ("random", [2, 2]),
    ]
    assert hylo("bench", "check").returncode == 0
