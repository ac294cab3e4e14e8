import sys

import numpy as np
import pytest

from hylo.bench import (
    Protocol,
    diagnose,
    list_episodes,
    load_protocol,
    read_episode,
    run_protocol,
    set_runtime,
)
from hylo.core.errors import BadInput, RunFailed
from hylo.store.runfolder import RunFolder
from support import ROOT, changed, double
from support.gym_doubles import Rover
from support.peers import gym_protocol, peer_python, played


def steady(*action):
    return double("Script", chunks=[list(action)])


def test_success_failure_and_the_step_limit():
    tasks = [
        "Slider-v0",
        {"id": "Slider-v0", "name": "far", "kwargs": {"goal": 50}, "max_steps": 5, "instruction": "go far"},
    ]
    protocol = gym_protocol(tasks=tasks, heldout=[3])
    card, _ = run_protocol(protocol, steady(1, 0), "right")
    assert card.episodes == {"gymnasium/Slider-v0#3": 1.0, "far#3": 0.0}
    assert list(card.evidence.steps.values()) == [3, 5]  # past the limit of 2 that it is registered with
    assert "gymnasium" in card.code["packages"]
    record, trace = RunFolder.open(card.run_dir).trace("far#3")
    assert record.instruction == "go far"
    assert trace["state.arm.x"][:, 0].tolist() == [0, 1, 2, 3, 4, 5]
    assert trace["state.arm.x"][0, 1] == pytest.approx(0.031, abs=1e-4)

    card, _ = run_protocol(protocol, steady(-1, 0), "left")
    assert list(card.episodes.values()) == [0.0, 0.0] and list(card.evidence.steps.values()) == [2, 2]


def test_a_stock_environment_in_and_out_of_process():
    class Swing:
        def act(self, obs):
            return [1.0 if obs.state["observation"][1] >= 0 else -1.0]

    env = {"module": None, "seed_kwarg": None, "success_key": "terminated"}
    here = gym_protocol(env, tasks=["MountainCarContinuous-v0"], max_steps=200)
    there = changed(here, env=here.env.model_dump() | {"remote": {}})
    near, far = (run_protocol(protocol, Swing(), "swing")[0] for protocol in (here, there))
    assert played(near) == played(far) and near.metrics["success_mean"] == 1


@pytest.mark.parametrize(
    ("env", "benchmark", "said"),
    [
        ({"success_key": "success"}, {}, "it has is_success, distance"),
        ({"success_key": "distance"}, {}, "holds true or false"),
        ({"score": "reward"}, {}, "give max_reward, return or"),
        ({"score": {"info": "distance", "at": "end"}}, {}, "give max_reward, return or"),
        ({"score": {"info": "gap"}}, {}, "it has is_success, distance. Set env.params.score.info"),
        ({"success_at": "last"}, {}, "'any' or 'end'"),
        ({"position": "arm.x"}, {}, "add `absolute: true`"),
        ({"absolute": True, "position": "arm.y"}, {}, "did you mean 'arm.x'"),
        ({"block_size": 0}, {}, "between 1 and"),
        ({"reuse": True}, {}, "leave it or `reuse` out"),
        ({"reuse": True, "seed_kwarg": None}, {}, "differs when the environment is reused"),
        ({"module": "no_such_module"}, {}, "no module named"),
        ({"gripper": [2]}, {}, "from 0 to 1"),
        ({}, {"tasks": ["Slyder-v0"]}, "env.params.module"),
        ({"seed_kwarg": None}, {"tasks": ["CartPole-v1"]}, "only a Box"),
        ({}, {"tasks": [{"id": "Slider-v0", "kwargs": {"gaol": 1}}]}, "gaol"),
        ({}, {"tasks": [{"id": "Slider-v0", "kwarg": {}}]}, "did you mean 'kwargs'"),
        ({}, {"tasks": [{"id": "Slider-v0", "max_steps": "9"}]}, "a whole number"),
        ({}, {"tasks": [{"name": "a"}]}, "`id`"),
        ({}, {"tasks": ["Slider-v0"] * 2}, "a `name` of its own"),
        ({}, {"tasks": []}, "give 1 to"),
        ({}, {"max_steps": None}, "no step limit"),
        ({}, {"heldout": [10_001]}, "validation and heldout share a seed"),
        ({}, {"heldout": [-1]}, "between 0 and"),
        ({}, {"heldout": [1], "protocol": "rsi"}, "its own seeds"),
        ({}, {"heldout": 10**9, "train": [1]}, "a protocol needs 1 to"),
    ],
)
def test_bad_protocols_are_refused_before_the_run(env, benchmark, said):
    with pytest.raises(BadInput, match=said):
        run_protocol(gym_protocol(env, **benchmark), steady(1, 0), "p")


def test_listing_episodes_imports_nothing_that_the_params_name(tmp_path, monkeypatch):
    (tmp_path / "strangers.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    protocol = gym_protocol({"module": "strangers"}, tasks=["strangers:Env-v0"])
    assert protocol.episode_keys() == [f"gymnasium/strangers:Env-v0#{seed}" for seed in (20000, 20001)]
    assert "strangers" not in sys.modules


def rover(env=None, steps=4, heldout=(0,), **kwargs):
    task = {"id": "Rover-v0", "name": "rover", "kwargs": kwargs}
    return gym_protocol(
        {"seed_kwarg": None} | (env or {}), tasks=[task], max_steps=steps, heldout=list(heldout)
    )


def route(*places):
    return double("Script", chunks=[[[place] for place in places]])


@pytest.mark.parametrize(
    ("success_at", "places", "outcome", "steps"),
    [
        ("any", (3, 5, 7, 8), 1.0, 2),
        ("end", (3, 5, 7, 8), 0.0, 4),
        ("end", (5, 7, 8, 5), 1.0, 4),
        ("end", (5, 0, 5, 5), 0.0, 2),  # the environment ends it
    ],
)
def test_success_at(success_at, places, outcome, steps):
    card, _ = run_protocol(rover({"success_at": success_at}), route(*places), "p")
    assert (card.episodes, card.evidence.steps) == ({"rover#0": outcome}, {"rover#0": steps})
    assert "score_mean" not in card.metrics


@pytest.mark.parametrize(
    ("score", "by_step"),
    [
        ("max_reward", [0, -3, -1, -1, -1]),
        ("return", [0, -3, -4, -6, -10]),
        ({"info": "gap"}, [0, 3, 1, 2, 4]),
    ],
)
def test_scores_reach_the_trace_and_the_card(score, by_step):
    card, path = run_protocol(
        rover({"score": score, "success_at": "any"}, heldout=(0, 1)), route(2, 4, 7, 9), "p"
    )
    assert card.code["evidence"]["scores"] == {"rover#0": by_step[-1], "rover#1": by_step[-1]}
    assert card.metrics["score_mean"] == by_step[-1]
    assert read_episode(path, "rover#1").arrays["score"].tolist() == by_step


@pytest.mark.parametrize(
    ("env", "first", "later"),
    [
        ({}, 1.0, 1.0),
        ({"absolute": True}, 5.5, 8.0),
        ({"absolute": True, "position": "observation"}, None, 8.0),
    ],
)
def test_a_hold_repeats_an_absolute_action(env, first, later):
    timing = {"mode": "realtime", "latency_s": 0.2, "adaptive_refill": False, "refill_steps": 0}
    protocol = changed(rover(env | {"success_at": "end"}, steps=6, low=1.0), timing=timing)
    _, path = run_protocol(protocol, double("Script", chunks=[[[6], [7], [8]]] * 2), "p")
    trace = read_episode(path, "rover#0").arrays
    first = first or trace["state.observation"][0, 0]
    assert trace["held"].tolist() == [True, True, False, True, True, False, False]
    assert trace["executed"][:6, 0].tolist() == [first, first, 8, later, later, 8]


class Homing:
    """Its noise from the global generator must not reach the episodes of a block."""

    def __init__(self, block_size):
        self.block_size, self.sizes = block_size, set()

    def act_batch(self, obs):
        self.sizes.add(len(obs.rows))
        if self.block_size != 1:
            np.random.normal()
        return obs.state["observation"] + 0.6


@pytest.mark.parametrize("env", [{}, {"reuse": True}])
def test_a_block_gives_the_episodes_that_run_alone(env):
    made, seeds, scoring = Rover.made, range(6), {"score": "return", "success_at": "any"}
    alone, _ = run_protocol(rover(scoring, 12, seeds, wind=0.2), Homing(1), "alone")
    assert Rover.made - made == 7 + 3 and len(set(alone.evidence.steps.values())) > 2
    made, policy = Rover.made, Homing(3)
    together, _ = run_protocol(rover(scoring | env, 12, seeds, wind=0.2), policy, "together")
    assert policy.sizes == {1, 2, 3}
    assert played(together)[1:] == played(alone)[1:] and together.metrics == alone.metrics
    assert Rover.made - made == (5 if env else 16)  # with those of the trial and the audit


def test_copies_that_disturb_each_other_never_give_a_score():
    protocol = rover(heldout=(0, 1), shared=True)
    with pytest.raises(RunFailed, match="disturb each other"):
        run_protocol(protocol, Homing(None), "p")
    assert "give the policy `block_size = 1`" in list(diagnose(protocol))[-1].message.lower()
    assert run_protocol(rover({"block_size": 1}, shared=True), Homing(None), "p")[0].metrics["n_scored"] == 1


def test_doctor_finds_a_late_flaw_of_reuse():
    def worst(**kwargs):
        findings = diagnose(rover({"reuse": True, "success_at": "end"}, 20, (0, 1), low=1.0, **kwargs))
        return [finding[:2] for finding in findings if finding.level != "ok"]

    assert worst() == []
    assert worst(tires_after=15) == [("failed", "history")]


@pytest.mark.slow
def test_fetch_is_scored_at_its_last_step(tmp_path):
    set_runtime("fetch", peer_python("fetch"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    example = load_protocol("examples/fetch-reach.yaml")
    card, _ = run_protocol(example, "examples/fetch_reach.py:StraightLine", "line", workers=1)
    assert card.metrics["success_mean"] == 1 and card.metrics["steps_mean"] == 50

    card, path = run_protocol(example, "baseline.random", "random", workers=1)
    near = {}
    for key, outcome in card.episodes.items():
        trace = read_episode(path, key).arrays
        near[key] = (
            np.linalg.norm(trace["state.achieved_goal"] - trace["state.desired_goal"], axis=1)[1:] < 0.05
        )
        assert (outcome, card.code["evidence"]["scores"][key]) == (near[key][-1], near[key].sum() - 50)
    assert sum(steps.any() for steps in near.values()) > sum(card.episodes.values()) + 5


@pytest.mark.slow
def test_gymnasiums_mujoco_environments_need_only_our_extra():
    tasks = {"tasks": ["InvertedPendulum-v5"], "heldout": 1, "max_steps": 3}
    protocol = {
        "name": "pendulum",
        "version": "1",
        "benchmark": {"type": "gymnasium", "split": "heldout", "params": tasks},
        "env": {"type": "gymnasium", "params": {"score": "return", "success_key": "terminated"}},
    }
    card, _ = run_protocol(Protocol.model_validate(protocol), "baseline.random", "random")
    assert 0 < card.metrics["score_mean"] <= 3


INFO_MEASURES = {
    "arrived": {"info": "is_success", "milestone": "passed the goal"},
    "gap": {"info": "gap", "unit": "m", "higher_is_better": False, "threshold": 0.4},
}


def test_info_keys_become_measures_and_leave_the_digest_alone():
    plain = rover({"success_at": "end"})
    protocol = changed(plain, measures=INFO_MEASURES)
    card, path = run_protocol(protocol, route(3, 5, 7, 8), "p")
    assert card.protocol_digest == plain.digest
    assert card.evidence.measures == {
        "arrived": {"rover#0": 1},
        "gap": {"rover#0": 3},
        "action_change": {"rover#0": 1.6667},
    }
    assert card.evidence.info("gap").thresholds == {"rover": 0.4}
    assert list_episodes(path)[0]["reason"] == "passed the goal but never solved the task"


def test_an_early_end_is_told_from_the_step_limit():
    fell, slow = (run_protocol(rover(), route(*places), "p")[0] for places in ((1, 0), (1, 1, 1, 1)))
    assert fell.evidence.endings == {"rover#0": "failed by the simulator's own rule"}
    assert slow.evidence.endings == {}


@pytest.mark.parametrize(
    ("measures", "said"),
    [
        (
            {"gap": {"info": "gaps"}},
            "no step's info has a single number under 'gaps'; it has is_success, gap",
        ),
        ({"gap": {"info": "gap", "units": "m"}}, "did you mean 'unit'"),
        ({"score": {"info": "gap"}}, "'score' cannot name one"),
    ],
)
def test_bad_measures_are_refused_before_the_run(measures, said):
    with pytest.raises(ValueError, match=said):
        run_protocol(changed(rover(), measures=measures), route(1), "p")
