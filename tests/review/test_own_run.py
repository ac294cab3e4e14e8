"""Where an honest policy cannot repeat its card, it plays by itself, and that run takes the card's place."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from hylo.bench import (
    Scorecard,
    attach_replay,
    build_site,
    leaderboard,
    pending,
    run_protocol,
    stress,
    table,
    verify,
)
from hylo.core.plugins import load_policy
from hylo.runtimes import sandbox
from hylo.store.replay import replay_path
from hylo.store.report import Report
from support import ROOT, hylo, ik, require, small_reach
from support.labs import FIRST, claiming_model, commit, edit, errors, own, put, renamed, scored, start_lab
from support.models import node, reacher, save, tensor
from support.rounds import two_link

pytestmark = pytest.mark.slow

# The arm on another processor: from the fourth step on, its physics is off by $DRIFT.
DRIFTING = """
import os
from hylo.envs.arm.reach import PlanarReach

class Drifting(PlanarReach):
    def reset(self, *args):
        self.steps = 0
        return super().reset(*args)

    def step(self, rows, actions, render):
        self.steps += 1
        frame = super().step(rows, actions * (1 + float(os.getenv("SLIP", 0))), render)
        frame.state["qpos"] = frame.state["qpos"] + (self.steps > 3) * float(os.getenv("DRIFT", 0))
        return frame
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def _sandbox():
    require(sandbox.why_no_sandbox() is None, "bubblewrap")


def drifting_lab(seeds):
    Path("drifting.py").write_text(DRIFTING)
    start_lab(small_reach(seeds, env={"type": "drifting.py:Drifting"}))


def by_name(result):
    return {path.stem: entry for path, entry in result.levels.items()}


def verdicts(result):
    return {name: "failed" if one.status == "failed" else one.level for name, one in by_name(result).items()}


def elsewhere(card):
    return edit(renamed(card, f"{card.stem}-elsewhere"), put("code", "processor", "another"))


def naming(card, agent):
    edit(card, put("code", "evidence", "artifacts", {}))
    return edit(card, put("agent", agent), refit=True)


class Elsewhere:
    """A model as another machine runs it: its answers go through `change`, in blocks of `block_size`."""

    def __init__(self, path, change=lambda actions: actions, block_size=None):
        self.inner, self.change = load_policy({"type": "onnx", "params": {"path": path}}), change
        self.check, self.reset_batch, self.block_size = self.inner.check, self.inner.reset_batch, block_size

    def act_batch(self, obs):
        return self.change(self.inner.act_batch(obs))


class Switching:
    """The first policy's first answer, and then the second's."""

    def __init__(self, first, then):
        self.policies = load_policy(first), load_policy(then)

    def reset_batch(self, episodes):
        for policy in self.policies:
            policy.reset_batch(episodes)

    def act_batch(self, obs):
        return self.policies[obs.step > 0].act_batch(obs)


def in_half_precision(source, path):
    model = onnx.load(source)
    model.graph.node[-1].output[0] = "single"
    model.graph.node.append(node("Cast", ["single"], ["actions"], to=TensorProto.FLOAT16))
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    onnx.save(model, path)
    return path


def in_eight_bits(source, path):
    """Its activations' scale comes from the whole batch, so another batch gives other actions."""
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, path)
    return path


@pytest.mark.usefixtures("_sandbox")
def test_half_precision_and_eight_bit_models_are_shown_as_they_play_here():
    start_lab(small_reach(10))
    half = in_half_precision(two_link("single.onnx"), "half.onnx")
    small = in_eight_bits(reacher("full.onnx", 40), "small.onnx")

    def one_step_off(actions):
        return np.nextafter(actions.astype(np.float16), np.float16(0))

    cards = {
        "half": claiming_model(scored(Elsewhere(half, one_step_off), "half"), half),
        "eight-bit": claiming_model(scored(Elsewhere(small, block_size=1), "eight-bit"), small),
    }
    claiming_model(scored(half, "same-machine"), half)
    result = verify(out="report")
    assert result.faults == []
    assert verdicts(result) == dict.fromkeys(("half", "eight-bit", "same-machine"), "re-run")
    assert by_name(result)["same-machine"].own_run is None
    for name, model in (("half", half), ("eight-bit", small)):
        alone = Scorecard.load(scored(model, "alone", replay=False, out="elsewhere"))
        counted = Scorecard.load(Report.load("report").counted(cards[name]))
        assert (counted.episodes, counted.evidence.steps) == (alone.episodes, alone.evidence.steps)
        assert counted.evidence.measures == alone.evidence.measures and alone.n_solved > 0


@pytest.mark.usefixtures("_sandbox")
def test_a_card_that_names_a_worse_model_fails_whatever_it_says_of_its_machine():
    start_lab(small_reach(10))
    idle = save("idle.onnx", [node("Sub", ["qpos", "qpos"], ["actions"])], [tensor("qpos", "N", 2)])
    card = claiming_model(scored(two_link("good.onnx"), "worse"), idle)
    elsewhere(card)
    replay_path(renamed(card, "bare")).unlink()
    replay_path(elsewhere(Path("scorecards/small/bare.json"))).unlink(missing_ok=True)
    # An episode that the replay does not give makes the card look like one from a machine that drifts.
    edit(elsewhere(renamed(card, "slipped")), put("code", "evidence", "steps", FIRST, 1), refit=True)

    result = verify()
    assert len(result.levels) == 6 and set(verdicts(result).values()) == {"failed"}
    assert {entry.own_run.n_solved for entry in result.levels.values()} == {0}
    assert all("20 of 20 episodes solved, but its model solves 0" in text for text in errors(result))


def test_a_lead_over_the_policys_own_run_fails_from_one_in_a_thousand_on():
    """Each episode that only the card solved halves p, so nine pass and ten fail."""
    start_lab(small_reach(5))
    good = scored(Switching(ik(0.0001), ik(0.3)), "ten")
    assert Scorecard.load(naming(good, ik(0.0001))).n_solved == 10

    class AllButOne(Switching):
        def reset_batch(self, episodes):
            super().reset_batch(episodes)
            self.spared = episodes[0].task.endswith("fixed")

        def act_batch(self, obs):
            actions = super().act_batch(obs)
            if self.spared:
                actions[obs.rows == 0] = self.policies[0].act_batch(obs)[obs.rows == 0]
            return actions

    naming(scored(AllButOne(ik(0.0001), ik(0.3)), "nine"), ik(0.0001))
    result = verify()
    assert verdicts(result) == {"nine": "re-run", "ten": "failed"}
    assert [entry.own_run.p_value for entry in result.levels.values()] == pytest.approx([2**-9, 2**-10])


def test_a_built_in_policy_that_differs_at_its_first_call_fails_on_any_machine():
    drifting_lab(3)
    card = naming(scored(ik(0.01), "other-gain"), ik(0.02))
    elsewhere(card)
    edit(renamed(card, "other-starts"), put("code", "evidence", "starts", "0" * 64))
    result = verify()
    assert list(verdicts(result).values()) == ["failed"] * 3
    assert all("asked for its first actions" in entry.reason for entry in result.levels.values())


def test_physics_that_drifts_accuses_nobody(monkeypatch):
    drifting_lab(3)
    card = scored(ik(0.05), "honest")
    elsewhere(card)
    edit(renamed(card, "unrecorded"), lambda data: data["code"].pop("processor"))
    replay_path(renamed(card, "bare")).unlink()
    assert set(verdicts(verify(cache="same")).values()) == {"re-run"}

    # With SLIP, the recorded actions no longer give the card's steps either.
    for name, amount in (("DRIFT", "0.01"), ("SLIP", "0.05")):
        monkeypatch.setenv(name, amount)
        result = verify(cache=name, out="report")
        assert result.faults == [] and set(verdicts(result).values()) == {"re-run"}
        alone = Scorecard.load(scored(ik(0.05), "alone", replay=False, out="elsewhere"))
        assert alone.evidence.steps != Scorecard.load(card).evidence.steps
        for path in result.levels:
            assert Scorecard.load(Report.load("report").counted(path)).evidence.steps == alone.evidence.steps
        assert pending(cache=name) == [] and verify(cache=name).levels == result.levels


def test_without_a_replay_an_edit_still_fails_where_rounding_cannot_explain_it():
    drifting_lab(3)
    honest = scored(ik(0.005), "honest", replay=False)
    edit(renamed(honest, "flipped"), put("episodes", FIRST, 1.0), refit=True)
    assert verdicts(verify()) == {"honest": "re-run", "flipped": "failed"}


def test_a_card_without_a_replay_gets_the_figures_of_the_policy_that_it_names():
    start_lab()
    naming(scored(ik(0.3), "other-gain", replay=False), ik(0.05))

    def lose_one(card):
        evidence = card["code"]["evidence"]
        card["episodes"][FIRST], evidence["status"][FIRST], evidence["steps"][FIRST] = None, "error", 0
        evidence["chunks"] = "0" * 64

    edit(scored(ik(0.3), "once-killed", replay=False), lose_one, refit=True)
    assert verdicts(verify(out="report")) == {"other-gain": "re-run", "once-killed": "re-run"}
    rows = {row["policy"]: row for row in leaderboard(verified="report")[0]["rows"]}
    for name, gain in (("other-gain", 0.05), ("once-killed", 0.3)):
        alone = Scorecard.load(scored(ik(gain), "alone", replay=False, out="elsewhere"))
        assert rows[name]["success_mean"] == alone.metrics["success_mean"]
    assert (rows["once-killed"]["card_mean"], rows["once-killed"]["n_differing"]) == (pytest.approx(5 / 6), 1)


@pytest.mark.parametrize("rank_by", ["success", "score"])
def test_the_own_run_gives_its_mean_score_too_and_refutes_a_card_that_is_ranked_by_it(rank_by):
    Path("scoring.py").write_text(
        "from doubles import Point\nclass Scoring(Point):\n    def _frame(self, rows, render):\n"
        "        frame = super()._frame(rows, render)\n"
        "        frame.score = frame.state['position'][:, 1] + 0\n"
        "        return frame"
    )
    start_lab(
        small_reach(
            benchmark=own("PointBenchmark", seeds=12), env={"type": "scoring.py:Scoring"}, rank_by=rank_by
        )
    )
    alone = Scorecard.load(scored("baseline.random", "alone", replay=False, out="elsewhere"))
    naming(scored(own("Script", chunks=[[0, 0.5, 0]]), "mine", replay=False), alone.agent)
    result, mean = verify(), alone.metrics["score_mean"]
    said = {
        "success": f"a mean score of {mean:.4g} (the card has 3)",
        "score": f"gets {mean:.4g} when it plays",
    }
    assert said[rank_by] in result.markdown() and result.passed == (rank_by == "success")


def test_a_budget_reaches_the_end_of_the_own_run_too():
    start_lab()
    naming(scored(Switching(ik(0.3), ik(0.2)), "mine"), ik(0.3))
    labels = [verify(time_budget=1e-6).levels.popitem()[1].standing for _ in range(4)]
    assert labels == ["not yet checked"] * 3 + ["re-run"]


def test_a_copy_gains_nothing_by_naming_a_built_in_policy():
    start_lab()
    scored(Switching(ik(0.3), ik(0.2)), "original")
    commit()
    copy = naming(scored(Switching(ik(0.3), ik(0.2001)), "copy"), ik(0.3))
    verify(base="main", out="report")
    named = Scorecard.load(scored(ik(0.3), "named", replay=False, out="elsewhere")).evidence.steps
    assert Scorecard.load(Report.load("report").counted(copy)).evidence.steps == named
    assert named != Scorecard.load(copy).evidence.steps


def test_the_own_run_takes_the_cards_place_in_the_output_and_on_the_site():
    start_lab()
    naming(scored(Switching(ik(0.0001), ik(0.3)), "mine"), ik(0.0001))
    scored(ik(0.3), "plain")
    printed = hylo("bench", "verify", "--out", "report", "--summary", "summary.md").stdout
    for text in (printed, Path("summary.md").read_text()):
        assert text.count("0 of 6 episodes solved (the card has 6)") == 1
    build_site(verified="report")
    [board] = Path("_site/boards").glob("small*")
    rows = json.loads((board / "board.json").read_text())["rows"]
    shown = [
        [row.get(key) for key in ("policy", "rank", "success_mean", "card_mean", "n_differing")]
        for row in rows
    ]
    assert shown == [["plain", 1, 1.0, None, None], ["mine", 2, 0.0, 1.0, 6]]
    assert (board / "index.html").read_text().count("our run; its card has 100.0%") == 1
    folder = Path("_site/cards", board.name)
    assert "Its card has 100.0%, and the two differ in 6 episodes" in (folder / "mine.html").read_text()
    assert [Scorecard.load(folder / file).n_solved for file in ("mine.json", "submitted/mine.json")] == [0, 6]
    assert [row["mean"] for row in table(verified="report")["rows"]] == [1, 0]


def test_a_stress_card_that_is_padded_below_the_limit_shows_what_its_policy_earns():
    start_lab()
    options = {"axes": ["delay"], "method": "mine"}
    stress("small", ik(0.0001), "mine", **options)
    padded, _ = run_protocol("small+delay", Switching(ik(0.0001), ik(0.3)), "mine", method="mine")
    attach_replay(path := Path("scorecards/small+delay/mine.json"))
    edit(naming(path, ik(0.0001)), put("code", "processor", "another"))
    assert padded.n_solved == 6 and verify(out="report").passed
    (row,) = table(suite="small+stress", verified="report")["rows"]
    assert row["cells"]["small+delay"]["mean"] == 0


def test_invented_measures_are_replaced_by_those_that_were_derived():
    start_lab()
    scored(ik(0.3), "ik")
    liar = scored("baseline.random", "liar", replay=False)
    honest = table(measure="goal_distance")["rows"]

    def invent(card):
        evidence = card["code"]["evidence"]
        evidence["measures"] = {name: dict.fromkeys(own, 0.0) for name, own in evidence["measures"].items()}
        evidence["measure_info"] = [one | {"higher_is_better": True} for one in evidence["measure_info"]]
        card["code"]["processor"] = "another"

    edit(liar, invent)
    verify(out="report")
    shown = table(measure="goal_distance", verified="report")["rows"]
    assert [(row["method"], row["mean"]) for row in shown] == [(row["method"], row["mean"]) for row in honest]


@pytest.mark.usefixtures("_sandbox")
def test_a_stored_half_precision_card_of_an_older_onnx_runtime_passes_and_its_report_opens(tmp_path):
    """ONNX Runtime 1.20.1 played it, and 1.32 wrote the report."""
    shutil.copytree(ROOT / "tests" / "stored" / "0.4-own-run", tmp_path, dirs_exist_ok=True)
    assert Report.load("report").entry("scorecards/lab-reach/half.json").own_run.n_solved == 40
    result = verify()
    assert result.faults == [] and verdicts(result)["half"] == "re-run"


def test_the_cache_does_not_outlive_a_simulator_that_changed_unseen(monkeypatch):
    drifting_lab(3)
    scored(own("RepeatedIK"), "mine")
    assert verify().passed
    monkeypatch.setenv("SLIP", "0.05")
    assert verdicts(verify()) == {"mine": "failed"}
