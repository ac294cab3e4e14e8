"""Meta-World's splits, and our simulator against the original."""

import json
import os
import subprocess
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest

from hylo.bench import load_protocol, run_protocol
from hylo.core.errors import BadInput
from hylo.engine.simulator import LoadedEnvironment
from hylo.envs.metaworld.simulator import MetaWorld
from hylo.envs.metaworld.tasks import SUITES, MetaWorldBenchmark
from support import SUPPORT, double, require
from support.meta_world import PYTHON, small_metaworld, use_metaworld


def original(function, *arguments, **variables):
    require(PYTHON.exists(), "Meta-World")
    command = [PYTHON, SUPPORT / "metaworld_original.py", function, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


@pytest.mark.parametrize(
    ("name", "digest", "count", "first"),
    [
        ("metaworld-10", "0632e03eb06a0869", 500, "reach"),
        ("metaworld-50", "01f9798885d1a90e", 2500, "assembly"),
    ],
)
def test_the_protocols_are_known_without_the_simulator(name, digest, count, first):
    protocol = load_protocol(name)
    keys = protocol.episode_keys()
    assert (protocol.digest, len(keys)) == (digest, count)
    assert (keys[0], keys[-1]) == (f"metaworld/{first}-v3#0", "metaworld/window-close-v3#49")


def test_only_the_held_out_split_has_the_stored_goals():
    standard, rsi = MetaWorldBenchmark(train=10_000, validation=10_000), MetaWorldBenchmark(protocol="rsi")
    splits = [standard.seeds(name) for name in ("heldout", "train", "validation")]
    splits += [rsi.seeds(name) for name in ("search", "search_val", "gate", "gate_r1", "heldout")]
    assert splits[0] == range(50)
    assert not any(set(one) & set(other) for one, other in combinations(splits, 2))


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        (MetaWorldBenchmark, {"suite": "MT10"}, "params.suite"),
        (MetaWorldBenchmark, {"tasks": ["reach-v2"]}, "did you mean 'reach-v3'"),
        (MetaWorldBenchmark, {"tasks": ["hammer-v3"]}, "task of mt10"),
        (MetaWorldBenchmark, {"tasks": []}, "params.tasks is empty"),
        (MetaWorldBenchmark, {"heldout": 51}, "between 0 and 50"),
        (MetaWorld, {"camera": "topveiw"}, "did you mean 'topview'"),
        (MetaWorld, {"camera": True}, "env.params.camera"),
        (MetaWorld, {"image_size": 5000}, "from 16 to 1024"),
        (MetaWorld, {"shadows": "no"}, "true or false"),
        (MetaWorld, {"coarse": 1}, "coarse must be true or false"),
        (MetaWorld, {"camera": ["corner", "corner"]}, "names corner twice"),
        (MetaWorld, {"states": ["hand", "gaol"]}, "did you mean 'goal'"),
        (MetaWorld, {"states": []}, "states is empty"),
        (MetaWorldBenchmark, {"max_steps": 501}, "from 1 to 500"),
    ],
)
def test_bad_params_are_refused(kind, params, message):
    with pytest.raises(BadInput, match=message):
        kind(**params)


def test_a_missing_runtime_names_the_command_that_builds_it():
    with pytest.raises(BadInput, match="hylo bench setup metaworld"):
        run_protocol("metaworld-10", "baseline.metaworld_expert", "expert")


@pytest.mark.slow
def test_the_shipped_goals_are_those_that_metaworld_draws():
    expected = [(f"{suite}/{name}", True) for suite, names in SUITES.items() for name in names]
    assert list(original("goals").items()) == expected


@pytest.mark.slow
def test_every_task_equals_the_original_bit_for_bit_up_to_its_success():
    assert original("differences", "mt50", SUITES["mt50"], 8) == {name: [True, []] for name in SUITES["mt50"]}


@pytest.mark.slow
def test_the_experts_card_equals_metaworlds_plain_loop(monkeypatch):
    use_metaworld(monkeypatch)
    card, _ = run_protocol(small_metaworld(SUITES["mt10"], 3), "baseline.metaworld_expert", "expert")
    ours = {key: [outcome, card.evidence.steps[key]] for key, outcome in card.episodes.items()}
    assert ours == original("plain_loop", "mt10", SUITES["mt10"], 3)
    assert (card.code["packages"]["metaworld"], card.code["packages"]["mujoco"]) == ("3.1.2", "3.3.0")


@pytest.mark.slow
def test_any_other_seed_draws_a_new_goal_and_always_the_same(monkeypatch):
    use_metaworld(monkeypatch)
    job, seeds = small_metaworld(["push-v3", "door-open-v3"]).job(), [0, 49, 50, 51, 30000, 2**31 - 1]
    with closing(LoadedEnvironment(job)) as simulator:
        push, door = (simulator.env.reset(task, seeds, False)[0] for task in job.tasks)
        again = simulator.env.reset(job.tasks[0], seeds[::-1], False)[0]
    seen = push.state["observation"]
    np.testing.assert_array_equal(again.state["observation"][::-1], seen)
    assert len(np.unique(seen[:, 36:], axis=0)) == len(seeds)
    assert np.linalg.norm(seen[:, 4:6] - seen[:, 36:38], axis=1).min() >= 0.15  # the task's own rule
    np.testing.assert_allclose(seen[2, 36:38], [-0.009024, 0.864175], atol=1e-6)  # cards depend on the draw
    # What a viewer needs to rebuild the scene.
    assert door.privileged.keys() == {"qpos", "mocap_pos", "body_pos.door", "site_pos.goal"}
    np.testing.assert_array_equal(door.privileged["site_pos.goal"], door.state["observation"][:, 36:])


@pytest.mark.slow
def test_the_camera_shows_what_metaworld_draws():
    with_shadows, without = original("image_differences", "door-open-v3", "corner4", MUJOCO_GL="osmesa")
    assert with_shadows == 0
    assert 0 < without < 15


@pytest.mark.slow
def test_milestones_and_distances_fit_every_task():
    for name, (plays, distance_tells) in original("progress_of", *SUITES["mt50"]).items():
        assert distance_tells or name.startswith("stick-"), name  # those also need the stick in its place
        assert plays["still"] == plays["still, nudged"] == plays["still, started"] == {}, name
        for steps in (plays["expert"], plays["expert, nudged"]):
            if name.startswith("reach-"):
                assert list(steps) == ["solved"]
            elif "solved" in steps and name != "coffee-button-v3":  # its button travels 1 cm
                assert 1 < steps["reached"] < steps["moved"] < steps["solved"], name


@pytest.mark.slow
@pytest.mark.parametrize("states", ["observation", "hand"])
def test_a_card_keeps_how_far_each_episode_got(monkeypatch, states):
    use_metaworld(monkeypatch)
    protocol = small_metaworld(["reach-v3", "push-v3"], seeds=1, env={"states": states})
    evidence = run_protocol(protocol, double("Returns", action=[0, 0, 1, 0]), "up")[0].evidence
    assert [info.name for info in evidence.measure_info] == list(evidence.measures)
    assert list(evidence.measures) == ["reached", "moved", "goal_distance", "action_change"]
    assert evidence.measures["reached"] == evidence.measures["moved"] == {"metaworld/push-v3#0": 0}
    distance = evidence.info("goal_distance")
    assert (distance.unit, distance.higher_is_better) == ("m", False)
    assert distance.thresholds == {"metaworld/reach-v3": 0.05, "metaworld/push-v3": 0.05}
    assert min(evidence.measures["goal_distance"].values()) > 0.1 and evidence.endings == {}
