"""PushT's splits, and real episodes in the runtime that .ci/install/pusht.sh builds."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

from hylo.bench import BadInput, list_protocols, load_protocol, read_episode, run_protocol
from hylo.envs.pusht.tasks import PushTBenchmark
from hylo.envs.pusht.traits import PUSHT
from support import RUNTIMES, SUPPORT, changed, double, require

PROFILE = RUNTIMES / "pusht" / "profile.yaml"
NEARLY_SOLVED = 235020  # this seed starts with 94% of the goal covered


def test_the_protocol_has_the_seeds_of_the_papers_and_no_other_split_does():
    assert load_protocol("pusht").episode_keys() == [f"pusht/PushT-v0#{seed}" for seed in range(1000, 1500)]
    most, rsi = PushTBenchmark(train=1000, validation=10_000, heldout=9000), PushTBenchmark("rsi")
    splits = [
        *map(most.seeds, ("train", "validation", "heldout")),
        *map(rsi.seeds, ("search", "gate", "gate_r2")),
    ]
    assert len(set().union(*splits)) == sum(map(len, splits))
    with pytest.raises(BadInput, match="between 0 and 1,000"):
        PushTBenchmark(train=1001)


def test_a_missing_runtime_gives_the_command_that_builds_it():
    needing = [protocol for protocol in list_protocols() if protocol.runtime]
    assert {protocol.env.type for protocol in needing} >= {"libero", "pusht"}
    for protocol in needing:
        recipe = protocol.runtime.removesuffix("-sim")
        with pytest.raises(BadInput, match=f"To add it, run `hylo bench setup {recipe}`"):
            run_protocol(protocol, "baseline.random", "p", workers=1)
    with pytest.raises(BadInput, match="To add it, run `hylo bench setup lerobot`"):
        run_protocol("mujoco-reach", {"type": "lerobot", "params": {"path": "."}}, "p", workers=1)
    with pytest.raises(BadInput, match="hylo bench setup pusht"):
        run_protocol(changed("pusht", env={"type": "pusht"}), "baseline.random", "p", workers=1)


@pytest.fixture
def python(monkeypatch):
    require(PROFILE.exists(), "PushT")
    monkeypatch.setenv("HYLO_PROFILE", str(PROFILE))
    return yaml.safe_load(PROFILE.read_text())["runtimes"]["pusht-sim"]["python"]


def on_seeds(seeds, steps, **fields):
    source = (
        "from hylo.bench import Task\n"
        "class Tasks:\n"
        f"    def tasks(self): return [Task('pusht/PushT-v0', {steps})]\n"
        f"    def seeds(self, split): return {seeds}\n"
    )
    Path("chosen.py").write_text(source)
    return changed("pusht", name="chosen", benchmark={"type": "chosen.py:Tasks"}, **fields)


class Shove:
    """Heads for the block, but first for the place that finishes a start that is nearly solved."""

    privileged = True

    def act_batch(self, obs):
        block = obs.privileged["block_pose"][:, :2]
        return block.clip(0, 512) if obs.step else np.full_like(block, (286, 304))


@pytest.mark.slow
def test_episodes_are_those_of_stock_pusht(python):
    protocol = on_seeds([10000, 10001, NEARLY_SOLVED, 2**31 - 1], 40, trace={"image_every": 1})
    card, path = run_protocol(protocol, Shove(), "shove", workers=1)
    traces = {key.rpartition("#")[2]: (key, read_episode(path, key).arrays) for key in card.episodes}
    actions = {seed: trace["executed"][:-1].tolist() for seed, (_, trace) in traces.items()}
    Path("actions.json").write_text(json.dumps(actions))
    subprocess.run([python, SUPPORT / "pusht_probe.py", "actions.json"], check=True, timeout=120)
    for seed, (key, trace) in traces.items():
        stock = np.load(f"stock-{seed}.npz")
        assert np.array_equal(trace["state.agent_pos"], stock["agent_pos"])
        assert np.array_equal(trace["images.pixels"], stock["pixels"])
        assert trace["score"][1:] == pytest.approx(np.maximum.accumulate(stock["rewards"]), abs=1e-12)
        assert card.code["evidence"]["scores"][key] == pytest.approx(stock["rewards"].max())
        assert trace["measures.coverage"][1:].clip(max=0.95) / 0.95 == pytest.approx(stock["rewards"])
        shifted = np.linalg.norm(
            trace["privileged.block_pose"][:, :2] - trace["privileged.block_pose"][0, :2], axis=1
        )
        assert not trace["measures.moved"][0] and trace["measures.moved"][shifted >= 10].all()
        assert not stock["ended"][:-1].any() and card.episodes[key] == stock["ended"][-1]
        # The scene draws each shape where the image has its colour.
        parts = ({"agent_pos": trace["state.agent_pos"]}, {"block_pose": trace["privileged.block_pose"]})
        _, block, pusher = PUSHT.scene(*parts).shapes
        for shape, grey in ((block, True), (pusher, False)):
            points = shape.points[0]
            if shape.polygon:  # inside the bar and the stem
                points = (points[[0, 1, 3, 4]] + points[[6, 3, 5, 6]]) / 2
            x, y = (points * 96 / 512).T
            red, _, blue = trace["images.pixels"][0, y.astype(int), x.astype(int)].astype(int).T
            assert ((red < 160) & (blue > 150) & ((blue < 200) == grey)).all()
    assert sorted(card.episodes.values()) == [0, 0, 0, 1]


@pytest.mark.slow
def test_a_hold_keeps_the_pusher_where_it_is(python):
    timing = {"mode": "realtime", "latency_s": 0.3, "adaptive_refill": False, "refill_steps": 0}
    script = double("Script", chunks=[[[0, 0]] * 3 + [[100, 400]]] * 2)
    _, path = run_protocol(on_seeds([10000], 7, timing=timing), script, "late", workers=1)
    trace = read_episode(path, "10000").arrays
    assert trace["held"].tolist() == [True] * 3 + [False] + [True] * 3 + [False]
    assert (trace["state.agent_pos"][:4] == trace["state.agent_pos"][0]).all()
    assert (trace["executed"][3:7] == (100, 400)).all()
    assert trace["state.agent_pos"][-1] == pytest.approx((100, 400), abs=15)
