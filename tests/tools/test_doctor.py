import os
import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import ContractError, Drawing, Shape, Task, check_environment, diagnose
from hylo.core.plugins import is_builtin, registered
from hylo.core.refs import import_ref
from support import RUNTIMES, changed, double, hylo, require
from support.doubles import Point
from support.meta_world import small_metaworld
from support.peers import FAR_DOUBLES, gym_protocol, point


def _set_up(name, monkeypatch):
    profile = RUNTIMES / name / "profile.yaml"
    require(profile.exists(), f"the test runtime {name}")
    monkeypatch.setenv("HYLO_PROFILE", str(profile))


ONE_TASK = {"type": "libero", "params": {"suite": "libero_goal", "task_indices": [0], "n_validation": 2}}
# For each built-in environment, a protocol and the checks that apply to it besides the usual.
BUILT_IN = {
    "mujoco.planar_reach": (lambda: "mujoco-reach", {"blocks"}),
    "mujoco.table_reach": (lambda: "mujoco-table", {"blocks"}),
    "gymnasium": (lambda: gym_protocol({"camera": True}), {"rendering", "blocks"}),
    "remote": (
        lambda: changed("mujoco-reach", env={"type": "mujoco.planar_reach", "remote": {}}),
        {"blocks"},
    ),
    "libero": (lambda: changed("libero-10", benchmark=ONE_TASK), {"rendering", "blocks"}),
    "metaworld": (
        lambda: small_metaworld(env={"camera": "corner4", "image_size": 32}),
        {"rendering", "blocks"},
    ),
    "pusht": (lambda: "pusht", {"rendering", "blocks"}),
}
IN_RUNTIMES = ("libero", "metaworld", "pusht")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow if name in (*IN_RUNTIMES, "remote") else ())
        for name in registered("environment")
        if is_builtin("environment", name)
    ],
)
def test_every_built_in_environment_keeps_the_contract(name, monkeypatch):
    protocol, extra = BUILT_IN[name]
    if name in IN_RUNTIMES:
        _set_up(name, monkeypatch)
    findings = list(diagnose(protocol(), seconds=0 if name in IN_RUNTIMES else 600))
    assert [finding for finding in findings if finding.level != "ok"] == []
    assert {finding.check for finding in findings} == {"protocol", "simulator", "shapes", "history", *extra}


@pytest.mark.parametrize(
    ("flaw", "check", "said"),
    [
        ("history", "history", "after another episode: state.position, from step 1 on"),
        ("process", "history", "in a new simulator"),
        ("rendering", "rendering", "from step 5 on"),
        ("blocks", "blocks", "in a block"),
        ("shape", "shapes", "should be {'position': (2,)}, not {'position': (1,)}"),
        ("eager", "shapes", "its images should be empty"),
        ("buffer", "shapes", "overwrites state.position"),
        ("actions", "shapes", "changes the actions"),
        ("hidden", "shapes", "privileged state changes"),
        ("raises", "simulator", "my simulator's bug"),
    ],
)
def test_each_flaw_of_a_simulator_is_found(flaw, check, said):
    protocol = point({"type": f"{FAR_DOUBLES}:FlawedPoint", "params": {"flaw": flaw}}, steps=20)
    *_, last = diagnose(protocol)
    assert last[:2] == ("failed", check) and said in last.message


def test_seeds_that_change_nothing_are_a_warning():
    findings = diagnose(point({"type": f"{FAR_DOUBLES}:FlawedPoint", "params": {"flaw": "seeds"}}))
    assert [finding[:2] for finding in findings if finding.level != "ok"] == [("warning", "seeds")]


@pytest.mark.parametrize(
    ("env", "start", "said"),
    [
        (
            {"absolute": True, "position": "observation"},
            (4.8, 5.2),
            "10 of the 10 episode(s) tried on rover, 10 at",
        ),
        ({"absolute": True, "position": "observation"}, (4, 6), "solves 5 of the 10"),
        ({"absolute": True, "success_at": "end"}, (1, 4), "10 of the 10 episode(s) tried on rover; check"),
    ],
)
def test_a_task_that_needs_no_motion_is_a_warning(env, start, said):
    task = {"id": "Rover-v0", "name": "rover", "kwargs": {"start": list(start)}}
    findings = diagnose(gym_protocol(env | {"seed_kwarg": None}, tasks=[task], heldout=12))
    [(level, check, message)] = [finding for finding in findings if finding.level != "ok"]
    assert (level, check) == ("warning", "idle") and said in message


@pytest.mark.parametrize(
    ("score", "said"),
    [
        (lambda calls: None if calls == 0 else np.zeros(1), "in every frame, or in none"),
        (lambda calls: np.full(1, np.nan), "one finite number"),
        (lambda calls: np.full(1, calls), "after another episode: score"),
    ],
)
def test_a_flawed_score_is_found(score, said):
    class Scored(Point):
        calls = -1

        def reset(self, *args):
            frame, instructions = super().reset(*args)
            return self.scored(frame), instructions

        def step(self, *args):
            return self.scored(super().step(*args))

        def scored(self, frame):
            self.calls += 1
            return replace(frame, score=score(self.calls))

    with pytest.raises(ContractError, match=said):
        check_environment(Scored, [Task("point", 5)])


class Meddler:
    """Changes its process when it is loaded, and relies on that later."""

    def check(self, description):
        os.environ["MEDDLED"] = "yes"
        sys.path.append("meddled")
        os.chdir("/")

    def act(self, obs):
        return [0, 0]

    def close(self):
        self.found = os.environ.get("MEDDLED"), sys.path[-1], Path.cwd()


@pytest.mark.parametrize("stops_at", [None, "policy"])
def test_the_caller_and_the_checks_keep_their_own_process(stops_at):
    def process():
        return random.getstate(), np.random.get_state()[1].tobytes(), Path.cwd(), [*sys.path], {**os.environ}

    policy, before = Meddler(), process()
    findings = diagnose(gym_protocol(), policy)
    for finding in findings:
        assert process() == before
        random.random()
        before = process()
        if finding.check == stops_at:
            findings.close()
    assert process() == before
    assert policy.found == ("yes", "meddled", Path("/"))
    check_environment(lambda: random.seed(0) or Point(), [Task("point", 2)])
    assert process() == before


class Forgetful:
    calls = 0

    def act(self, obs):
        self.calls += 1
        return [1 / self.calls, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "policy", "level", "said"),
    [
        ("mujoco-reach", double("Noisy"), "ok", "gives up to 4 action(s)"),
        ("mujoco-reach-realtime", double("RepeatedIK", chunk=11), "ok", "gives up to 11"),
        ("mujoco-reach-realtime", double("RepeatedIK", chunk=10), "failed", "every action would go stale"),
        ("mujoco-table", "baseline.planar_ik", "failed", "needs the state target_pos"),
        ("mujoco-reach", double("Script", chunks=[[0, 0, 0]]), "failed", "the shape (3,)"),
        ("mujoco-reach", double("Script", chunks=[]), "failed", "IndexError"),
        ("mujoco-reach", double("Script", chunks=[[9, 0]]), "warning", "the shield changed"),
        ("mujoco-reach", Forgetful(), "failed", "depend on earlier ones"),
    ],
)
def test_policies(protocol, policy, level, said):
    findings = [
        finding for finding in diagnose(protocol, policy, seconds=0) if "home folder" not in finding.message
    ]
    assert findings[-1][:2] == (level, "policy") and said in findings[-1].message


@pytest.mark.slow
def test_the_command_answers_by_its_exit_status_and_writes_nothing():
    done = hylo("bench", "doctor", "mujoco-reach", "--policy", "baseline.planar_ik", "--seconds", 0)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 6
    assert "on 1 of 2 task(s)" in done.stdout
    done = hylo("bench", "doctor", "mujoco-reach", "--set", "env.remote.runtime=gpu", status=1)
    assert "hylo profile set-runtime gpu" in done.stdout
    assert not list(Path().iterdir())


def test_the_checks_are_a_function_for_a_simulators_own_tests():
    tasks, flawed = [Task("point", 20)], import_ref(f"{FAR_DOUBLES}:FlawedPoint")[0]

    def scene(state, hidden):
        return Drawing((-9, -9, 9, 9), [Shape(state["position"][:, None], 0.1)])

    findings = check_environment(lambda: Point(block_size=2), tasks, scene=scene)
    assert [finding[:2] for finding in findings if finding.level != "ok"] == []
    assert {finding.check for finding in findings} >= {"shapes", "rendering", "blocks", "history"}
    with pytest.raises(ContractError, match="after another episode") as caught:
        check_environment(lambda: flawed("history"), tasks)
    assert caught.value.check == "history"
    with pytest.raises(ContractError, match=r"(?s)cannot be drawn.*must be \(K, 2\) or \(21, K, 2\)"):
        check_environment(Point, tasks, scene=lambda *_: Drawing((0, 0, 1, 1), [Shape([0, 0], 1)]))
