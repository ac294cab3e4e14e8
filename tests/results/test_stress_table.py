"""Variants in `compare`, on boards and in a paper's table."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import (
    BadInput,
    Scorecard,
    compare,
    gate_cards,
    leaderboard,
    load_protocol,
    run_protocol,
    table,
)
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.suites import find_suite
from hylo.core.plugins import Spec
from hylo.results.compare import judge
from hylo.results.stress_report import stress_report
from hylo.stats.intervals import success_ci95
from support import ik
from support.latex import assert_fits
from support.methods import on_protocol, write_suite

BASE, STRESS = "mujoco-reach", "mujoco-reach+stress"
PLACES = np.arange(100)


def put(axis, method, count, seed=None, **more):
    """A card that solves the first `count` episodes."""
    protocol = load_protocol(f"{BASE}+{axis}" if axis else BASE)
    return on_protocol(protocol, method, seed, solved=count > PLACES, **more)


def axes():
    return [ref.title for ref in find_suite(STRESS, Catalogue()).suite.boards[1:]]


def stressed(method, clean, under_stress, seeds=(None,)):
    for place, seed in enumerate(seeds):
        put(None, method, clean - 10 * place, seed)
        for axis in axes():
            put(axis, method, under_stress - 11 * place, seed)


def test_compare_admits_a_variant_and_says_what_differs(caplog):
    clean, _ = run_protocol(BASE, ik(0.5), "ik")
    delayed, _ = run_protocol(f"{BASE}+delay", ik(0.5), "ik")
    result, words = judge(clean, delayed, False, False)
    assert result["n_pairs"] == 100 and result["candidate_wins"] == clean.n_solved - delayed.n_solved > 5
    assert result["differs"] == {"perturb": [[], delayed.evidence.protocol["perturb"]]}
    assert words.startswith("ik on mujoco-reach is ahead of ik on mujoco-reach+delay") and not caplog.text
    assert "differ in perturb (none against action_delay" in words


@pytest.mark.parametrize("axis", ["start", "own"])
def test_a_variant_that_moves_the_start_may_start_elsewhere(axis, caplog):
    base = load_protocol("metaworld-10")
    own = base.model_copy(update={"name": "windy", "perturb": [Spec(type="wind.py:Wind")]})
    variant = own if axis == "own" else load_protocol("metaworld-10+start")
    clean, moved = on_protocol(base, "p", solved=1, starts="a"), on_protocol(variant, "p", starts="b")
    assert "starts_differ" not in compare(clean, moved)
    assert "starts_differ" not in stress_report(Scorecard.load(clean), {axis: Scorecard.load(moved)}, {})
    write_suite("both", f"[metaworld-10, {variant.name}]"), table(suite="both")
    assert "starts differ" not in caplog.text


def test_a_simulator_that_drifted_between_a_base_and_its_variant_is_noticed(caplog):
    clean, moved = put(None, "p", 90, starts="a"), put("state-noise", "p", 50, starts="b")
    same = put("delay", "p", 90, starts="a")
    assert "starts_differ" not in compare(clean, same) and not caplog.text
    assert compare(clean, moved)["starts_differ"] and compare(same, moved)["starts_differ"]
    assert "The simulator changed" in caplog.text
    cards = {"delay": Scorecard.load(same), "state-noise": Scorecard.load(moved)}
    assert stress_report(Scorecard.load(clean), cards, {})["starts_differ"] == ["state-noise"]
    assert any(note.startswith("p: The starts differ between") for note in table(suite=STRESS)["notes"])
    compare(put(None, "q", 90), moved)
    assert "either may be the cause" in caplog.text
    with pytest.raises(BadInput, match="same perturbations"):
        gate_cards(clean, moved)


def test_only_variants_are_admitted():
    clean = put(None, "p", 90)
    realtime = on_protocol(load_protocol("mujoco-reach-realtime"), "p")
    with pytest.raises(BadInput, match="--across-timing admits them"):
        compare(clean, realtime)
    assert list(compare(clean, realtime, across_timing=True)["differs"]) == ["timing"]
    reseeded = load_protocol(f"{BASE}+delay").model_copy(update={"name": "other", "seed": 1})
    with pytest.raises(BadInput, match="digests differ"):
        compare(clean, on_protocol(reseeded, "p"), across_timing=True)


def test_the_stressed_score_ranks_and_leaves_out_the_base_and_the_probes():
    stressed("brittle", 100, 40, (0, 1, 2)), stressed("robust", 90, 85, (0, 1, 2))
    put("no-goal", "brittle", 100, 0)
    found = table(suite=STRESS)
    assert [(row["method"], row["rank"], row["clean"], row["stressed"]) for row in found["rows"]] == [
        ("robust", 1, 0.8, 0.74),
        ("brittle", 2, 0.9, 0.29),
    ]
    assert [column["in_mean"] for column in found["columns"]] == [False] + [True] * len(axes())
    delay = found["rows"][0]["cells"][f"{BASE}+delay"]
    # The seeds differ by 20 points, but each loses 5 to 7.
    assert delay["drop"] == pytest.approx(0.06) and 0 < delay["drop_ci95"][0] < delay["drop_ci95"][1] < 0.13
    assert sum(level["n"] * level["mean"] for level in delay["levels"]) == pytest.approx(74)
    text = table(suite=STRESS, format="markdown")
    assert "| Stressed" in text and "| **74.0 (−6.0)**" in text and "| **74.0 (" in text
    first = next(csv.DictReader(io.StringIO(table(suite=STRESS, format="csv"))))
    assert [float(first[key]) for key in (BASE, f"{BASE}+delay_drop", "mean")] == pytest.approx(
        [0.8, 0.06, 0.74]
    )


def test_a_start_counts_once_however_many_axes_repeat_it():
    stressed("a", 100, 54), stressed("b", 100, 50)
    found = table(suite=STRESS)
    assert found["pairs"][0]["p_two_sided"] == pytest.approx(2 / 2**4)
    assert found["rows"][1]["mean_ci95"] == list(success_ci95(50, 100))
    clean, delayed = (next(Path("scorecards", name).glob("a.json")) for name in (BASE, f"{BASE}+delay"))
    assert (
        found["rows"][0]["cells"][f"{BASE}+delay"]["drop_ci95"] == compare(clean, delayed)["difference_ci95"]
    )


def test_only_seeds_that_are_on_every_board_count(caplog):
    stressed("m", 90, 60, (0, 1)), put(None, "m", 0, 2), put("delay", "m", 0, 2)
    put(None, "partial", 90), put("delay", "partial", 30)
    whole, partial = table(suite=STRESS)["rows"]
    assert (whole["n_seeds"], whole["clean"], whole["mean"]) == (2, 0.85, 0.545)
    assert (partial["mean"], partial["cells"][f"{BASE}+delay"]["drop"]) == (None, 0.6)
    assert "m: Only the training seeds that it has on every board" in caplog.text
    put("delay", "m", 60, 0, artifacts={"weights": "retrained"})
    assert any("other weights" in note for note in table(suite=STRESS)["notes"])


@pytest.mark.parametrize(
    ("params", "warned"),
    [({"path": "elsewhere/b.onnx", "gain": 1}, False), ({"path": "b.onnx", "gain": 2}, True)],
)
def test_other_params_on_an_axis_are_marked_and_another_path_is_not(params, warned):
    stressed("m", 90, 60, (0,))
    for path in Path("scorecards").glob("*/*.json"):
        card, name = Scorecard.load(path), "b.onnx" if "delay" in str(path) else "a.onnx"
        card.code["evidence"]["artifacts"] = {name: "same"}
        agent = {"type": "onnx", "params": params if name == "b.onnx" else {"path": name, "gain": 1}}
        card.model_copy(update={"agent": agent}).save(path)
    assert ("other weights, code or params" in table(suite=STRESS, format="latex")) == warned


def test_a_plain_table_leaves_variants_out_and_says_so(caplog):
    stressed("m", 90, 10), put("no-goal", "m", 0)
    found = table()
    assert [column["key"] for column in found["columns"]] == [BASE] and found["rows"][0]["mean"] == 0.9
    assert f"give --suite {STRESS}" in caplog.text
    assert table(f"scorecards/{BASE}+delay")["rows"][0]["mean"] == 0.1


def test_a_probe_is_in_no_mean_and_no_rank():
    put(None, "m", 90), put("delay", "m", 50), put("no-goal", "m", 10), put("no-goal", "n", 90)
    write_suite("mine", f"[{BASE}, {BASE}+delay, {BASE}+no-goal]")
    row = table(suite="mine")["rows"][0]
    assert (row["mean"], row["cells"][f"{BASE}+no-goal"]["drop"]) == (0.5, 0.8)
    folder = f"scorecards/{BASE}+no-goal"
    assert [row["rank"] for row in (*leaderboard(folder)[0]["rows"], *table(folder)["rows"])] == [None] * 4
    assert "| 90.0 (" in table(folder, format="markdown")


@pytest.mark.slow
def test_the_figure_and_latex():
    stressed("ours", 90, 60, (0, 1, 2)), stressed("$theirs$", 100, 30), put("delay", "stray", 1)
    assert assert_fits(table(suite=STRESS, format="latex", plot="levels.svg")) == 1
    levels = [f"<!-- {level:g} -->" for level in load_protocol(f"{BASE}+delay").perturb[0].params["levels"]]
    assert all(
        text in Path("levels.svg").read_text()
        for text in ("ours", "$theirs$", "<!-- steps -->", *axes(), *levels)
    )
    assert table(suite=STRESS, by="task", plot="tasks.png")["rows"][0]["mean"] == 0.49


def test_a_stressed_score_of_specialists_has_no_rank():
    stressed("one", 80, 50)
    stressed("mix", 80, 70)
    assert [(row["method"], row["rank"]) for row in table(suite=STRESS)["rows"]] == [("mix", 1), ("one", 2)]
    put("delay", "mix", 70, artifacts={"other.pt": "0" * 64})
    assert [(row["method"], row["rank"]) for row in table(suite=STRESS)["rows"]] == [
        ("one", 1),
        ("mix", None),
    ]
