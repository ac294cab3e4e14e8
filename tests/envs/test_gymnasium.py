import sys

import pytest

from hylo.bench import load_protocol, run_protocol, set_runtime
from hylo.core.errors import BadInput
from hylo.store.runfolder import RunFolder
from support import ROOT, changed, double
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


@pytest.mark.slow
def test_metaworlds_experts_solve_the_examples(tmp_path):
    set_runtime("metaworld", peer_python("metaworld"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    reach, mt10 = (load_protocol(f"examples/metaworld-{name}.yaml") for name in ("reach", "mt10"))
    assert [len(protocol.episode_keys()) for protocol in (reach, mt10)] == [10, 200]
    benchmark = mt10.benchmark.model_dump()
    benchmark["params"] |= {"tasks": benchmark["params"]["tasks"][2:3], "heldout": 2}
    card, _ = run_protocol(changed(mt10, benchmark=benchmark), "examples/metaworld-expert.yaml", "expert")
    assert card.episodes == {"metaworld/pick-place-v3#20000": 1.0, "metaworld/pick-place-v3#20001": 1.0}
    assert len({record.start for record in RunFolder.open(card.run_dir).records()}) == 2
    assert {"metaworld", "mujoco", "gymnasium"} <= card.code["packages"].keys()
