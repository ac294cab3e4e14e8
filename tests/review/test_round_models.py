"""Rounds with strangers' models, through real branches and the workflow, and on the other simulators."""

import json
import sys
from pathlib import Path

import onnx
import pytest

from hylo.bench import (
    RunFailed,
    Scorecard,
    check,
    draw_round,
    init,
    play_round,
    run_protocol,
    seal_round,
    submit,
    verify,
)
from hylo.catalogue.round import read_round
from hylo.runtimes import sandbox
from hylo.scoring import round as playing
from support import RUNTIMES, changed, git, hylo, ik, require, small_reach
from support.labs import claiming_model, commit, errors, renamed, scored, start_lab
from support.meta_world import small_metaworld, use_metaworld
from support.models import INT64, endless, greedy, node, reacher, save, tensor
from support.rounds import DUE, at, beacon, drand_server, two_link
from support.workflows import run_workflow

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _sandbox(tmp_path_factory, monkeypatch):
    require(sandbox.why_no_sandbox() is None, "bubblewrap")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def merge(branch):
    git("switch", "-q", "main", cwd=".")
    git("merge", "-q", "--no-ff", "--no-edit", branch, cwd=".")


def levels(result):
    return [entry.standing for entry in result.levels.values()] if result.passed else errors(result)


def test_a_model_with_its_own_order_of_tasks_keeps_it_on_a_variant_and_in_a_round():
    start_lab(small_reach(5))
    model = onnx.load(two_link("m.onnx"))
    model.graph.node[-1].output[0] = "free"  # it moves only on its own second task
    model.graph.node.extend(
        [node("CastLike", ["task", "free"], ["on"]), node("Mul", ["on", "free"], ["actions"])]
    )
    model.graph.input.append(tensor("task", "N", 1, kind=INT64))
    onnx.save(model, "m.onnx")
    tasks = ["mujoco/planar_reach_random", "mujoco/planar_reach_fixed"]
    spec = {"type": "onnx", "params": {"path": "m.onnx", "tasks": tasks}}
    merge(submit(run_protocol("small", spec, "m")[1]).branch)
    run_protocol("small+action-noise", spec, "m")
    commit()
    file = seal_round("small", local=True)
    commit()
    draw_round(file)
    play_round(file)
    cards = list(map(Scorecard.load, Path().glob("scorecards/*/m.json")))
    assert [[card.per_task[task]["success"] > 0 for task in tasks] for card in cards] == [[False, True]] * 3


def test_a_model_that_knows_only_the_public_episodes_is_marked_and_an_honest_one_is_not(
    tmp_path, monkeypatch
):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    with at(DUE - 3600, monkeypatch):
        start_lab(small_reach(20))
        Path("scorecards/.gitkeep").touch()
        commit()
    public, _ = run_protocol("small", ik(0.3), "ik", tmp_path / "lab" / "runs")
    public = public.model_copy(update={"run_dir": f"runs/{public.run_dir}"})
    for name, model in (("honest", two_link("../a.onnx")), ("by-heart", two_link("../b.onnx", public, 12))):
        card, path = run_protocol("small", model, name)
        assert card.metrics["success_mean"] >= 0.95
        with at(DUE - 3600, monkeypatch):
            branch = submit(path).branch
        assert check(base="main").passed and levels(verify(base="main")) == ["re-run"]
        with at(DUE - 3600, monkeypatch):
            merge(branch)
        Path(model).unlink()

    with at(DUE - 3600, monkeypatch):
        git("switch", "-qc", "seal", cwd=".")
        path = seal_round("small")
        commit()
        assert check(base="main").passed
        merge("seal")
    git("switch", "-qc", "play", cwd=".")
    with drand_server(beacon(), monkeypatch) as (server, _):
        hylo("bench", "round", "draw", path, "--server", server)
    printed = hylo("bench", "round", "play", f"../{path}", "--workers", 2, cwd="scorecards").stdout
    entries = {entry.pop("policy"): entry for entry in json.loads(printed)["entries"]}
    assert entries["by-heart"]["dropped"] and entries["by-heart"]["fresh"] < 0.6
    assert not entries["honest"]["dropped"] and entries["honest"]["fresh"] >= 0.95
    commit()
    assert check(base="main").passed and levels(verify(base="main")) == ["re-run"] * 2
    assert not any(str(tmp_path) in file.read_text() for file in Path("scorecards").rglob("*.json"))
    merge("play")

    for file in (*Path("scorecards/small").glob("by-heart.*"), read_round(path).entries[0].model):
        Path(file).unlink()
    assert "the model of by-heart" in errors(check(base="main"))[0]


def entered(name, file, like):
    """A card that claims this model, as a maintainer might merge it."""
    claiming_model(renamed(like, name), file)


def test_a_model_that_hangs_or_crashes_loses_its_episodes_and_stops_nobody(monkeypatch, caplog):
    start_lab()
    like = scored(two_link("a.onnx"), "z-honest")
    entered("z-honest", "a.onnx", like)
    entered("endless", endless("m.onnx"), like)
    entered("greedy", greedy("m.onnx"), like)
    entered("misfit", save("m.onnx", [node("Neg", ["x"], ["actions"])], [tensor("x", "N", 2)]), like)
    scored(ik(0.3), "zz-ik", replay=False)
    draw_round(path := seal_round("small", local=True))

    with monkeypatch.context() as patch:
        patch.setattr(playing, "why_no_sandbox", lambda: "bubblewrap is not installed")
        assert [entry["fresh"] for entry in play_round(path)["entries"]] == [None] * 4 + [1.0]
    assert "z-honest is not played: there is no sandbox" in caplog.text

    (model := Path(read_round(path).entries[0].model)).rename("aside")
    assert [entry["fresh"] is None for entry in play_round(path)["entries"]] == [True] + [False] * 4
    Path("aside").rename(model)
    entries = play_round(path, time_limit=2)["entries"]
    assert [(entry["fresh"], entry["dropped"]) for entry in entries[:3]] == [(0.0, True)] * 3
    assert entries[3]["fresh"] > 0.5 and not entries[3]["dropped"] and check().passed
    failures = {name: result.failure for name, result in read_round(path).results.items()}
    assert "no result within 2 s" in failures["endless"] and "'x'" in failures["misfit"]
    assert str(Path.cwd()) not in path.read_text()


def test_a_model_that_hung_three_times_is_not_asked_again(monkeypatch):
    monkeypatch.setattr(sandbox, "CALL_SECONDS", 0.3)
    spec = {"type": "onnx", "params": {"path": endless("m.onnx", batch=1), "sandbox": True}}
    with pytest.raises(RunFailed):
        run_protocol(small_reach(2), spec, "endless")
    [log] = Path("runs").glob("*/evallog.json")
    assert ["3 times" in one["error"] for one in json.loads(log.read_text())["episodes"]] == [
        0,
        0,
        0,
        1,
    ]


def test_play_goes_on_where_it_stopped_and_a_slow_model_keeps_what_it_finished(monkeypatch):
    start_lab()
    entered("one", "a.onnx", scored(reacher("a.onnx", 40, batch=1), "one"))
    draw_round(path := seal_round("small", local=True))
    seen, clock = [], [0.0]

    def progress(done, total):
        seen.append(done)
        if seen == [0, 1, 2]:
            raise KeyboardInterrupt
        clock[0] += 1e6 * (done == 4)

    monkeypatch.setattr(playing, "time", type("Clock", (), {"monotonic": lambda: 1 + clock[0], "time": int}))
    with pytest.raises(KeyboardInterrupt):
        play_round(path, progress=progress)
    play_round(path, progress=progress)
    card = Scorecard.load("scorecards/small-round-1/one.json")
    assert seen == [0, 1, 2, 2, 3, 4] and list(card.evidence.status.values()) == ["error"] * 2
    assert levels(verify("scorecards/small-round-1")) == ["re-run"]


@pytest.mark.parametrize("simulator", ["metaworld", "pusht"])
def test_simulators_in_runtimes_get_new_starts(simulator, monkeypatch):
    if simulator == "metaworld":
        use_metaworld(monkeypatch)
        protocol, policy = small_metaworld(), "baseline.metaworld_expert"
    else:
        require((profile := RUNTIMES / "pusht" / "profile.yaml").exists(), "PushT")
        monkeypatch.setenv("HYLO_PROFILE", str(profile))
        benchmark = {"type": "pusht", "split": "heldout", "params": {"heldout": 1}}
        protocol, policy = changed("pusht", name="small", benchmark=benchmark), "baseline.random"
    start_lab(protocol)
    public = scored(policy, "p", replay=False)
    draw_round(path := seal_round("small", local=True))
    assert play_round(path)["entries"][0]["fresh"] is not None
    cards = [Scorecard.load(file) for file in (public, "scorecards/small-round-1/p.json")]
    logs = [json.loads(Path(card.run_dir, "evallog.json").read_text())["episodes"] for card in cards]
    assert len({one["start"] for log in logs for one in log}) == 2 * len(cards[0].episodes)
    assert levels(verify("scorecards/small-round-1")) == ["re-run"]


def test_the_workflow_does_a_round_through_pull_requests_to_a_protected_main(tmp_path, monkeypatch):
    init(lab := tmp_path / "lab", source="hylo-bench")
    monkeypatch.chdir(lab)
    like = run_protocol("lab-reach", two_link("../a.onnx"), "model")[1]
    entered("model", "../a.onnx", like)
    with at(DUE - 7200, monkeypatch):
        commit()
    (hook := lab / ".git/hooks/update").write_text('#!/bin/sh\ntest "$1" != refs/heads/main\n')
    hook.chmod(0o755)
    git("clone", "-q", "lab", "runner", cwd=tmp_path)
    runner, tools = tmp_path / "runner", tmp_path / "temp" / "tools"
    tools.mkdir(parents=True)

    def workflow(name, now, **inputs):
        """At the time `now`, with the stand-in for drand."""
        (tools / "hylo").write_text(
            f"#!{sys.executable}\nimport sys, time\nfrom hylo.cli.start import main\n"
            f"if 'play' not in sys.argv: time.time = lambda: {now}\n"
            f"if 'draw' in sys.argv: sys.argv += ['--server', '{server}']\nmain()\n"
        )
        (tools / "hylo").chmod(0o755)
        given = {f"inputs.{key}": value for key, value in inputs.items()} | {"github.ref": "refs/heads/main"}
        with at(now, monkeypatch):
            return run_workflow(name, runner, tools.parent, **given)

    def pull_request(branch, now):
        assert workflow("submissions.yml", now) == {}  # the runner still has that branch's files
        with at(now, monkeypatch):
            merge(branch)
        git("fetch", "-q", cwd=runner)

    file = "rounds/lab-reach-1.yaml"
    with drand_server(beacon(), monkeypatch) as (server, asked):
        assert workflow("round.yml", DUE - 7200, protocol="lab-reach", episodes="4", hours="2") == {}
        assert "main...round/seal-7-1" in (tools.parent / "seal.md").read_text() and not Path(file).exists()
        pull_request("round/seal-7-1", DUE - 3000)
        assert "drand publishes" in workflow("round.yml", DUE - 60, protocol=file)["play"]
        assert workflow("round.yml", DUE + 60, protocol=file) == {}
        pull_request("round/results-7-1", DUE + 120)
    assert len(asked) == 1 and read_round(Path(file)).results["model"].solved > 0
    assert check().faults == [] and levels(verify("scorecards/lab-reach-round-1")) == ["re-run"]
