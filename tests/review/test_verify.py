import inspect
import json
import logging
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from pydantic import TypeAdapter, ValidationError

from hylo.bench import (
    Execution,
    build_site,
    check,
    lock_protocols,
    pending,
    remove_runtime,
    run_protocol,
    set_runtime,
    verify,
)
from hylo.catalogue.rerun import why_not_rerun
from hylo.core.plugins import load_policy, policy_traits, registered
from hylo.core.scorecard import Scorecard
from hylo.store.replay import Chunks, load_replay, replay_hash, replay_path, save_replay
from hylo.store.report import Report
from support import ROOT, SHIPPED, changed, hylo, ik, small_reach, write_protocol
from support.labs import (
    FIRST,
    commit,
    edit,
    errors,
    own,
    put,
    renamed,
    scored,
    start_lab,
    warnings,
    without_measures,
)

REALTIME = {"mode": "realtime", "latency_s": 0.1, "max_hold_steps": 11}
TRAP = "open({!r}, 'w')\n"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def levels(result):
    return {path.stem: entry.level for path, entry in result.levels.items()}


def faults_by_card(result):
    found = {path.stem: "" for path in result.levels}
    for fault in result.faults:
        found[fault.path.stem] = found.get(fault.path.stem, "") + ("" if fault.warning else fault.text + "\n")
    return found


def with_replay(card, change):
    """Change each episode's chunks, and give the card their new hash."""
    replay = {key: change(chunks) for key, chunks in load_replay(replay_path(card)).items()}
    save_replay(replay_path(card), replay)
    return edit(edit(card, without_measures), put("code", "evidence", "chunks", replay_hash(replay)))


@pytest.mark.slow
def test_every_committed_mujoco_card_verifies(monkeypatch):
    monkeypatch.chdir(ROOT)
    folders = sorted(Path("scorecards").glob("mujoco-*"))
    result = verify(folders)
    assert errors(result) == []
    assert len(result.levels) == sum(len(list(folder.glob("*.json"))) for folder in folders) > 0
    for path, entry in result.levels.items():
        assert entry.level != "self-reported", path
        learned = Scorecard.load(path).evidence.artifacts
        assert replay_path(path).exists() if learned else entry.level == "re-run", path


class RaisesMidChunk:
    """Raises on the second task, when the shield has left some of the block's queues full."""

    def reset_batch(self, episodes):
        self.rngs, self.doomed = [episode.rng for episode in episodes], episodes[0].task.endswith("random")

    def act_batch(self, obs):
        if self.doomed and obs.step > 20 and len(obs.rows) < len(self.rngs):
            raise KeyError("my own bug")
        return np.array([self.rngs[row].normal(0, 0.25, (9, 2)) for row in obs.rows])


class Stalls:
    """In realtime, the short chunks of some episodes all go stale."""

    def reset(self, episode):
        self.length = 1 if episode.noise_seed % 2 else 4

    def act(self, obs):
        return np.full((self.length, 2), 0.1)


class Aborts:
    def act(self, obs):
        return [0.1, np.nan if obs.step == 3 else 0.1]


@pytest.mark.slow
def test_honest_cards_verify_however_their_episodes_ended():
    start_lab(small_reach(safety={"max_delta": 0.6}), small_reach(name="late", timing=REALTIME))
    scored(ik(0.02), "built-in", replay=False)
    wrapped = {"type": "steered", "params": {"sampler": "baseline.random", "steering": {"selector": "first"}}}
    scored(wrapped, "wrapped", replay=False)
    scored(own("Noisy"), "unknown", replay=False)
    scored(own("Faulty"), "raises")
    scored(own("Faulty", how="kill"), "killed", execution=Execution(episode_timeout=120))
    scored(Aborts(), "aborts")
    scored(RaisesMidChunk(), "batched")
    scored(Stalls(), "holds", "late")

    result = verify()
    assert errors(result) == warnings(result) == []
    assert levels(result) == {"built-in": "re-run", "wrapped": "re-run", "unknown": "self-reported"} | (
        dict.fromkeys(["raises", "killed", "aborts", "batched", "holds"], "replayed")
    )
    cards = {path.stem: Scorecard.load(path) for path in result.levels}
    for name in ("raises", "killed", "batched", "holds"):
        assert "error" in cards[name].evidence.status.values(), name
    assert "safety_abort" in cards["aborts"].evidence.status.values()


def test_forgeries_with_all_sums_adjusted_are_caught():
    start_lab(small_reach(safety={"max_delta": 0.6}))
    slow, noisy, built_in = (
        scored(own("RepeatedIK", kp=0.005), "slow"),
        scored(own("Noisy"), "noisy"),
        scored(ik(0.005), "built-in", replay=False),
    )
    steps = Scorecard.load(noisy).evidence.steps[FIRST]

    def to_error(card):
        card["episodes"][FIRST], card["code"]["evidence"]["status"][FIRST] = None, "error"

    def early_error(card):
        to_error(card)
        card["code"]["evidence"]["steps"][FIRST] = 10

    forged = {
        "flipped": (slow, put("episodes", FIRST, 1.0), f"episodes.{FIRST}: status failure, not success"),
        "flipped-re-run": (built_in, put("episodes", FIRST, 1.0), "when its policy is run again"),
        "faster": (noisy, put("code", "evidence", "steps", FIRST, 5), f"{FIRST}: steps {steps}, not 5"),
        "gentler": (noisy, put("code", "evidence", "interventions", {}), "interventions"),
        "unscored": (slow, to_error, "status failure, not error"),
        "cut-short": (slow, early_error, "status failure, not error; steps 150, not 10"),
        "false-agent": (noisy, lambda card: _claim(card, "baseline.planar_ik"), "does not return these"),
        "false-files": (noisy, put("agent", ik(0.5)), "has no files, unlike code.evidence.artifacts"),
        "false-weights": (noisy, lambda card: _claim(card, "policy.bc"), "does not return these actions"),
    }
    for name, (source, change, _) in forged.items():
        edit(renamed(source, name), change, refit=True)
    shutil.copy(replay_path(noisy), replay_path(renamed(slow, "swapped")))
    shutil.copy(replay_path(noisy), replay_path(renamed(built_in, "swapped-re-run")))
    with_replay(renamed(slow, "idle"), lambda chunks: Chunks(chunks.lengths[:0], chunks.actions[:0]))
    with_replay(renamed(slow, "wide"), lambda chunks: Chunks(chunks.lengths, np.tile(chunks.actions, 2)))
    edit(renamed(slow, "holds"), put("metrics", "holds_mean", 3))
    assert check().passed
    edit(renamed(slow, "metric"), put("metrics", "success_mean", 0.9))

    result = verify(out="report")
    expected = {name: text for name, (*_, text) in forged.items()} | {
        "swapped": "another run's replay",
        "swapped-re-run": "another run's replay",
        "idle": "status error, not failure",
        "wide": "status error, not failure",
        "holds": "metrics.holds_mean",
        "metric": "metrics.success_mean",
    }
    report = Report.load("report")
    for name, found in faults_by_card(result).items():
        assert expected[name] in found if name in expected else not found, (name, found)
        card = slow.with_name(f"{name}.json")
        assert (report.entry(card).level == "self-reported") == (report.motion(card) is None) == bool(found)
    done = hylo("bench", "verify", "scorecards/small/flipped.json", status=1)
    assert f"scorecards/small/flipped.json: episodes.{FIRST}: status failure" in done.stdout


def _claim(card, kind):
    card["agent"] = {"type": kind, "params": {}}
    card["code"]["evidence"]["artifacts"] = load_policy(kind).artifacts


class Departing:
    """A shipped policy's actions times `factor`, from the step `start` on."""

    def __init__(self, factor, start=0):
        self.inner, self.factor, self.start = load_policy("policy.bc"), factor, start
        self.reset_batch = self.inner.reset_batch

    def act_batch(self, obs):
        return self.inner.act_batch(obs) * (self.factor if obs.step >= self.start else 1)


def claiming(policy, name, kind="policy.bc"):
    return edit(scored(policy, name), lambda card: _claim(card, kind), refit=True)


def elsewhere(card, name):
    return edit(renamed(card, name), put("code", "processor", "another"))


def test_only_a_shipped_policy_that_gives_every_recorded_action_is_re_run():
    start_lab()
    shipped, quick, slow = scored("policy.bc", "shipped"), scored(ik(0.5), "quick"), scored(ik(0.005), "slow")
    claiming(Departing(1 - 1e-6), "rounded")
    claiming(Departing(0.9998), "scaled")
    elsewhere(claiming(Departing(0.5, start=1), "later"), "later-elsewhere")
    edit(renamed(shipped, "retrained"), put("code", "evidence", "artifacts", {"bc.npz": "0" * 64}))
    shutil.copy(SHIPPED / "bc.npz", "mine.npz")
    scored({"type": "policy.bc", "params": {"path": "mine.npz"}}, "own-weights")
    agents = {
        "as-text": ik("0.5"),
        "text": {"type": "baseline.random", "params": {"seed": "0"}},
        "odd-param": {"type": "baseline.random", "params": {"note": "x"}},
        "odd-key": {"type": "baseline.random", "note": 1},
        "far": {"type": "remote", "params": {"ref": "baseline.random", "python": "/nowhere"}},
        "lookalike": {"type": "Baseline.random\u200b"},
    }
    for name, agent in agents.items():
        edit(renamed(quick, name), put("agent", agent), refit=True)

    def one_from_quick(card):
        card["episodes"][FIRST] = 1.0
        card["code"]["evidence"]["steps"][FIRST] = Scorecard.load(quick).evidence.steps[FIRST]

    stitched = edit(renamed(slow, "stitched"), one_from_quick, refit=True)
    save_replay(
        replay_path(stitched),
        load_replay(replay_path(slow)) | {FIRST: load_replay(replay_path(quick))[FIRST]},
    )
    elsewhere(with_replay(stitched, lambda chunks: chunks), "stitched-elsewhere")

    result = verify()
    passed = {path.stem: entry.level for path, entry in result.levels.items() if entry.status != "failed"}
    assert passed == dict.fromkeys(
        ["shipped", "quick", "slow", "rounded", "as-text", "later", "later-elsewhere"], "re-run"
    ) | {"own-weights": "replayed"}
    own_runs = {path.stem for path, entry in result.levels.items() if entry.corrected}
    assert {"later", "later-elsewhere"} <= own_runs and not {"shipped", "quick", "slow"} & own_runs
    assert (
        "1 of its 6 episodes differ when its policy is asked for its first"
        in faults_by_card(result)["stitched"]
    )
    assert "policy.bc with its submitter's own weights" in str(result.levels)


def test_a_mismatch_is_refuted_only_on_the_cards_own_kind_of_machine():
    start_lab()
    commit()
    card = scored(own("RepeatedIK", kp=0.005), "here")
    edit(card, put("episodes", FIRST, 1.0), refit=True)
    elsewhere(card, "processor")
    edit(renamed(card, "version"), put("code", "packages", "mujoco", "3.0.0"))
    edit(renamed(card, "unrelated"), put("code", "packages", "torch", "1.0"))
    edit(renamed(card, "unrecorded"), lambda data: data["code"].pop("processor"))
    result = verify(base="main", accept_unverified=True)
    assert {name for name, text in faults_by_card(result).items() if text} == {
        "here",
        "unrelated",
        "unrecorded",
    }
    reasons = {path.stem: entry.reason for path, entry in result.levels.items()}
    assert (
        "1 of its 6 episodes differ" in reasons["processor"]
        and "processor (another there" in reasons["processor"]
    )
    assert "The card has 1 solved, and this machine 0" in reasons["processor"]
    assert "mujoco (3.0.0 there" in reasons["version"] and set(levels(result).values()) == {"self-reported"}


@pytest.mark.slow
def test_a_false_hash_of_the_starts_voids_no_lead_on_the_site():
    start_lab()
    run_protocol("mujoco-reach", ik(0.3), "good")
    edit(run_protocol("mujoco-reach", ik(0.001), "bad")[1], put("code", "evidence", "starts", "0" * 16))
    assert verify(out="report").passed
    build_site(verified="report")
    board = json.loads(next(Path("_site").glob("boards/*/board.json")).read_text())
    assert [row["rank_range"] for row in board["rows"]] == [[1, 1], [2, 2]] and not board["starts_differ"]


def test_scores_are_derived_again():
    Path("scoring.py").write_text(
        "from doubles import Point\nclass Scoring(Point):\n    def _frame(self, rows, render):\n"
        "        frame = super()._frame(rows, render)\n"
        "        frame.score = frame.state['position'][:, 1] + 0\n"
        "        return frame"
    )
    start_lab(
        small_reach(benchmark={"type": "doubles.py:PointBenchmark"}, env={"type": "scoring.py:Scoring"})
    )
    card = scored(own("Script", chunks=[[0, 0.5, 0]]), "honest")
    assert Scorecard.load(card).metrics["score_mean"] == 3
    raised = edit(renamed(card, "raised"), put("code", "evidence", "scores", "point#0", 4.0))
    assert not check().passed
    edit(raised, put("metrics", "score_mean", 4.0))
    found = faults_by_card(verify())
    assert check().passed and not found["honest"] and "score 3.0, not 4.0" in found["raised"]


@pytest.mark.slow
def test_any_budget_gets_there_from_a_cold_cache():
    env = {"type": "logged.py:Logged"}
    Path("logged.py").write_text(
        "from doubles import Point\nclass Logged(Point):\n"
        "    def __init__(self):\n        super().__init__()\n        open('starts', 'a').write('x')\n"
        "    def reset(self, *args):\n        open('resets', 'a').write('x')\n"
        "        return super().reset(*args)"
    )
    benchmark = {"type": "doubles.py:PointBenchmark", "params": {"seeds": 2}}
    start_lab(small_reach(benchmark=benchmark, env=env))
    write_protocol(Path("protocols/two.yaml"), small_reach(version="2", benchmark=benchmark, env=env))
    lock_protocols()
    for name, file in (("a", "small"), ("b", "two"), ("c", "small")):
        scored(own("Script", chunks=[[1, 0, 0]]), name, file)
    Path("resets").unlink()
    Path("starts").unlink()
    left = []
    for _ in range(6):
        result = verify(time_budget=1e-6, out="report")
        left.append([entry.status for entry in result.levels.values()].count("pending"))
        assert result.passed and len(pending()) == left[-1]
        assert ("not yet checked" in result.markdown()) == bool(left[-1])
    assert (
        left == [3, 2, 2, 1, 1, 0] and Path("resets").read_text() == "x" * 6 + Path("starts").read_text()
    )  # each start probes it

    Path("starts").unlink()
    assert verify(cache="cold").levels == result.levels and Path("starts").read_text() == "xx"


@pytest.mark.slow
def test_workers_change_nothing():
    Path("slow.py").write_text(
        "import os, time\nfrom doubles import Point\nclass Slow(Point):\n    def reset(self, *args):\n"
        "        if os.path.exists('players'):\n            open(f'players/{os.getpid()}', 'w')\n"
        "            time.sleep(1.0 if len(os.listdir('players')) < 2 else 0)\n"
        "        return super().reset(*args)"
    )
    benchmark = {"type": "doubles.py:PointBenchmark", "params": {"seeds": 60}}
    start_lab(small_reach(benchmark=benchmark, env={"type": "slow.py:Slow", "params": {"goal": 1}}))
    edit(renamed(scored("baseline.random", "honest"), "forged"), put("agent", "params", "seed", 1))
    alone = verify(cache="alone")
    Path("players").mkdir()
    assert verify(cache="together", workers=2) == alone and len(list(Path("players").iterdir())) == 2
    assert levels(alone) == {"honest": "re-run", "forged": "self-reported"}


def test_nothing_that_a_card_names_is_run_or_read(tmp_path):
    start_lab()
    trap, sprung = tmp_path / "trap.py", tmp_path / "sprung"
    for file in (trap, Path("cloudpickle.py"), Path("numpy.py"), Path("sitecustomize.py")):
        file.write_text(TRAP.format(str(sprung)))
    honest = scored(own("Noisy"), "honest")
    named = [
        {"type": f"{trap}:X"},
        {"type": "trap:X"},
        {"type": "remote", "params": {"ref": f"{trap}:X"}},
        {"type": "policy.bc", "params": {"path": str(trap)}},
    ]
    nested = [
        {"type": "temporal_ensemble", "params": {"policy": {"type": "steered", "params": {"sampler": spec}}}}
        for spec in named
    ]
    for i, agent in enumerate(named + nested):
        edit(renamed(honest, f"agent-{i}"), put("agent", agent))
    foreign = small_reach(name="foreign", env={"type": f"{trap}:X"})
    Path("scorecards/foreign").mkdir()
    copy = edit(
        honest,
        lambda card: (
            card.update(protocol="foreign", protocol_digest=foreign.digest)
            or card["code"]["evidence"].update(protocol=foreign.measured())
        ),
        to=Path("scorecards/foreign/own-protocol.json"),
    )
    shutil.copy(replay_path(honest), replay_path(copy))

    lines = hylo("bench", "verify").stdout.splitlines()
    assert not sprung.exists()
    assert [line.split()[0] for line in lines] == ["self-reported"] + ["replayed"] * 9
    assert sum("submitter's own weights" in line for line in lines) == 2
    assert sum("neither built in nor an ONNX model" in line for line in lines) == 7


def test_the_allow_list_knows_every_built_in_policy():
    plain = {kind for kind in registered("policy") if why_not_rerun({"type": kind}) is None}
    wrappers = {"policy", "steered", "temporal_ensemble"}
    assert registered("policy").keys() - plain - wrappers == {
        "lerobot",
        "onnx",
        "openpi",
        "remote",
        "sb3",
        "vla_eval",
    }
    for kind in plain | wrappers:
        traits, factory = policy_traits(kind), registered("policy")[kind].load()
        assert getattr(factory, "privileged", False) == traits.privileged
        # A card chooses these params, so none may hold a path, a module or an address.
        for name, parameter in inspect.signature(factory, eval_str=True).parameters.items():
            if name not in (traits.weights_param, traits.wraps):
                with pytest.raises(ValidationError):
                    TypeAdapter(parameter.annotation).validate_python("/some/path")
    for agent in (None, [], {"type": []}, {"type": "policy"}):
        assert why_not_rerun(agent)


@pytest.mark.slow
def test_a_pull_request_needs_a_label_for_what_cannot_be_verified():
    start_lab()
    original = scored(own("Noisy"), "original")
    scored(own("RepeatedIK"), "old", replay=False)
    taken = scored(own("RepeatedIK", kp=0.1), "taken")
    commit()
    scored(ik(0.3), "fine")
    scored(own("RepeatedIK", kp=0.2), "claimed", replay=False)
    renamed(original, "copy")
    with_replay(renamed(original, "nudged"), lambda c: Chunks(c.lengths, c.actions * 0.9998))
    edit(renamed(Path("scorecards/small/fine.json"), "rehashed"), put("code", "evidence", "chunks", "0"))
    Path("scorecards/small/rehashed.replay.npz").unlink()
    renamed(taken, "new-name")
    scored(own("RepeatedIK", kp=0.15), "similar")
    taken.unlink()
    replay_path(taken).unlink()

    found = faults_by_card(result := verify(base="main"))
    assert found.keys() == {"fine", "claimed", "copy", "nudged", "rehashed", "new-name", "similar"}
    assert found["new-name"] == found["similar"] == "" and "renames taken" in str(warnings(result))
    assert found["fine"] == "" and "it has no replay" in found["claimed"]
    for name in ("copy", "nudged", "rehashed"):
        assert "are a copy of those of" in found[name] and "accept-unverified" in found[name]
    accepted = hylo("bench", "verify", "--base", "main", env={"HYLO_ACCEPT_UNVERIFIED": "true"})
    assert accepted.stdout.count("A maintainer has accepted it") == 4
    assert "not which policy chose them" in accepted.stderr


def test_a_pull_request_is_judged_by_the_protocols_and_code_of_the_base(tmp_path):
    point = {"benchmark": {"type": "doubles.py:PointBenchmark"}, "env": {"type": "doubles.py:Point"}}
    start_lab(small_reach(**point))
    honest = scored(own("Script", chunks=[[1, 0, 0]]), "honest")
    source = Path("doubles.py").read_text()
    Path("doubles.py").write_text(source.replace("goal=100.0", "goal=1.0"))
    scored(own("Script", chunks=[[1, 1, 0]]), "eased")
    write_protocol(Path("protocols/new.yaml"), small_reach(name="new", **point))
    lock_protocols()
    scored(own("Script", chunks=[[1, 0, 1]]), "new", "new")
    assert levels(verify(honest.with_stem("eased"))) == {"eased": "replayed"}

    Path("doubles.py").write_text(TRAP.format(str(tmp_path / "sprung")) + source)
    found = faults_by_card(verify(base="main"))
    assert not (tmp_path / "sprung").exists()
    assert found["honest"] == "" and "not success" in found["eased"] and "on the base branch" in found["new"]


@pytest.mark.slow
def test_a_pull_request_that_edits_a_simulator_under_its_cards_is_held_back():
    start_lab(small_reach(benchmark={"type": "doubles.py:PointBenchmark"}, env={"type": "doubles.py:Point"}))
    scored(own("Script", chunks=[[1, 0, 0]]), "honest")
    Path("unused.py").write_text("A = 1")
    commit()
    source = Path("doubles.py").read_text()
    Path("unused.py").write_text("A = 2")
    Path("doubles.py").write_text(f"# A comment.\n{source}")
    assert verify(base="main").faults == []
    Path("doubles.py").write_text(source.replace("goal=100.0", "goal=1.0"))
    [error] = errors(verify(base="main"))
    assert error.startswith("doubles.py: this file decides the episodes of small") and not verify().passed


def test_an_episode_that_only_the_lock_file_lists_earns_no_level():
    start_lab(small_reach(benchmark={"type": "doubles.py:PointBenchmark"}, env={"type": "doubles.py:Point"}))
    card = scored(own("Script", chunks=[[1, 0, 0]]), "mine")
    edit(Path("protocols/protocols.lock"), put("protocols", 0, "seeds", [[0, 1]]))
    edit(card, put("code", "evidence", "steps", "point#1", 1))
    edit(card, put("episodes", "point#1", 1.0), refit=True)
    replay = load_replay(replay_path(card))
    save_replay(replay_path(card), replay | {"point#1": replay["point#0"]})
    [entry] = verify(with_replay(card, lambda chunks: chunks)).levels.values()
    assert entry.level == "self-reported" and "other episodes than the lock file" in entry.reason


@pytest.mark.slow
def test_nothing_is_played_twice_and_main_trusts_no_pull_request(caplog):
    start_lab()
    card = scored(own("Noisy"), "mine")
    assert pending(base="main") == [card.absolute()] and pending(runtime="libero-sim") == []
    verify(base="main")
    assert pending(base="main") == [] and pending() == [card.absolute()]
    first = verify(out="first")
    with caplog.at_level(logging.INFO, "hylo"):
        assert verify(out="second") == first
    assert "Verifying" not in caplog.text
    assert Report.load("second").motion(card).read_text() == Report.load("first").motion(card).read_text()

    commit()
    assert verify(base="main", out="preview").levels == {}
    assert Report.load("preview").entry(card).level == "replayed"
    edit(card, put("notes", "new"))
    assert pending() == [card.absolute()]


@pytest.mark.slow
def test_a_simulator_of_another_version_plays_a_card_again():
    start_lab()
    card = scored(ik(0.3), "mine")
    verify(cache="cache")
    [entry] = Path("cache/trusted").glob("*.json")
    edit(entry, put("simulator", "packages", "mujoco", "0.1"))
    assert pending(cache="cache") == [card.absolute()]
    entry.write_text("{")
    assert levels(verify(cache="cache")) == {"mine": "re-run"}


@pytest.mark.slow
def test_a_runtime_that_is_not_set_up_is_no_mismatch():
    set_runtime("arm", python=sys.executable)
    start_lab(small_reach(env={"type": "mujoco.planar_reach", "remote": {"runtime": "arm"}}))
    known, fresh = scored(own("Noisy"), "known"), scored(ik(0.3), "fresh")
    assert levels(verify(known, runtime="arm")) == {"known": "replayed"}
    remove_runtime("arm")
    assert pending(runtime="arm") == [fresh.absolute()]
    result = verify()
    assert result.passed and levels(result) == {"fresh": "self-reported", "known": "replayed"}
    assert "cannot be verified here" in result.levels[fresh.absolute()].reason


@pytest.mark.parametrize("limit", [{"time_limit": 0.2}, {"memory_limit": 0.01}])
def test_a_card_is_stopped_at_a_limit(limit):
    start_lab()
    heavy = {"type": "steered", "params": {"sampler": "policy.mpc", "steering": {"n_samples": 256}}}
    card = edit(scored(ik(0.3), "heavy", replay=False), lambda data: _claim(data, "policy.mpc"))
    edit(card, put("agent", heavy))
    before = set(psutil.Process().children())
    [entry] = verify(**limit).levels.values()
    assert entry.level == "self-reported" and next(iter(limit)).replace("_", "-") in entry.reason
    assert set(psutil.Process().children()) <= before and pending() == [card.absolute()]


def test_a_retired_board_is_still_verified():
    start_lab()
    honest = scored(own("RepeatedIK", kp=0.005), "honest")
    edit(renamed(honest, "drifted"), put("episodes", FIRST, 1.0), refit=True)
    Path("protocols/small.yaml").unlink()
    lock_protocols()
    result = verify()
    assert result.passed and levels(result) == {"drifted": "self-reported", "honest": "replayed"}


@pytest.mark.slow
def test_the_report_holds_the_motion_of_both_scenes():
    benchmark = {"type": "mujoco/table-v0", "split": "heldout", "params": {"heldout": 2}}
    table = changed("mujoco-table", name="table", benchmark=benchmark, trace={"record_privileged": False})
    start_lab(table, small_reach(timing=REALTIME))
    cards = scored("composable.object_reach", "a", "table"), scored(own("RepeatedIK", kp=0.1, chunk=6), "b")
    verify(out="report")
    for path, targets, flag in zip(cards, (3, 1), ("intervened", "held"), strict=True):
        card, motion = Scorecard.load(path), json.loads(Report.load("report").motion(path).read_text())
        assert motion["schema_version"] == "hylo.motion/v0.4"
        assert list(motion["episodes"]) == list(card.episodes) and 1 in card.episodes.values()
        assert any(episode[flag] for episode in motion["episodes"].values())
        for key, episode in motion["episodes"].items():
            goals = [shape for shape in episode["shapes"] if shape["rgb"]]
            assert (episode["steps"], len(goals), episode["hz"]) == (card.evidence.steps[key], targets, 20)
            assert len(episode["intervened"]) == card.evidence.interventions.get(key, 0)
            [goal] = [shape for shape in goals if shape["goal"]]
            [tip] = [shape["points"][-1][-1] for shape in episode["shapes"] if shape["trail"]]
            assert not card.episodes[key] or math.dist(tip, goal["points"][0][0]) < goal["radius"] + 0.002
