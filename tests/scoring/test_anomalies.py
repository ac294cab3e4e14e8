"""What a run or a check knows besides the success rate, it says."""

import json
from importlib.metadata import requires
from pathlib import Path

import pytest

from hylo.bench import Protocol, RunFailed, check, compare, run_protocol, run_suite
from support import double, hylo, ik, small_reach, write_protocol
from support.labs import scored, start_lab, warnings
from support.methods import write_record, write_suite
from support.models import reacher

WORLD = """
import gymnasium as gym
import numpy as np

class World(gym.Env):
    action_space = gym.spaces.Box(-1, 1, (1,), np.float32)
    observation_space = gym.spaces.Dict(x=action_space, eye=gym.spaces.Box(0, 255, (2, 2, 3), np.uint8))

    def __init__(self, starts, shown="x"):
        self.starts, self.shown = starts, shown

    def reset(self, seed=None, options=None):
        self.seen, self.t = {"x": np.zeros(1, np.float32), "eye": np.zeros((2, 2, 3), np.uint8)}, 0
        self.seen[self.shown] += seed % self.starts * (0.01 if self.shown == "x" else 1)
        return self.seen, {}

    def step(self, action):
        self.t += 1
        return self.seen, 1.0, False, False, {"success": bool(self.t > 1 and action[0] > 0)}

gym.register("World-v0", entry_point=World)
"""

FROM_FILE = """
class Policy:
    def __init__(self, checkpoint):
        self.action = float(open(checkpoint).read())

    def act(self, obs):
        return [self.action] * 2
"""


class Coin:
    def reset(self, episode):
        self.action = episode.rng.choice([-1.0, 1.0])

    def act(self, obs):
        return [self.action]


def world(starts, shown="x", **env):
    Path("world.py").write_text(WORLD)
    tasks = [{"id": "World-v0", "kwargs": {"starts": starts, "shown": shown}}]
    benchmark = {
        "type": "gymnasium",
        "split": "heldout",
        "params": {"tasks": tasks, "max_steps": 5, "heldout": 8},
    }
    env = {"type": "gymnasium", "params": {"module": "world.py", "hz": 10, **env}}
    return Protocol(name="world", version="1", benchmark=benchmark, env=env)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("starts", "shown", "found"), [(1, "x", 1), (4, "eye", 4), (8, "x", 0), (8, "eye", 0)]
)
def test_repeated_starts_are_counted_and_told_to_every_reader(starts, shown, found, caplog):
    card, path = run_protocol(world(starts, shown), Coin(), "coin")
    assert card.evidence.distinct_starts == ({"gymnasium/World-v0": found} if found else {})
    compare(card, card)
    said = f"World-v0 has {found} in 8 episodes"
    assert (caplog.text.count(said), said in "".join(warnings(check(path)))) == (2 * bool(found), bool(found))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("success_at", "warned"), [("any", True), ("end", False)])
def test_a_return_that_rewards_failing_is_named(success_at, warned, caplog):
    run_protocol(world(8, score="return", success_at=success_at), Coin(), "coin")
    assert ("scored higher than solved" in caplog.text) == warned


def test_run_prints_the_boards_rate_beside_the_cards():
    protocol = write_protocol(Path("small.yaml"), small_reach(6))
    words = ["run", protocol, "--policy", json.dumps(double("Faulty")), "--name", "f", "--in-process"]
    printed = json.loads(hylo("bench", *words, status=1).stdout)
    (row,) = json.loads(hylo("bench", "leaderboard", "--format", "json").stdout)[0]["rows"]
    assert printed["board_success_mean"] == row["success_mean"] < printed["success_mean"]
    assert printed["board_success_ci95"] == row["success_ci95"]


@pytest.mark.parametrize("changed", ["last.txt", "policy.py"])
def test_one_row_is_one_policy(changed):
    for name in ("first", "second"):
        write_protocol(Path("protocols", f"{name}.yaml"), small_reach(1, name=name))
    write_suite("pair", "[first, second]")
    Path("policy.py").write_text(FROM_FILE)
    Path("last.txt").write_text("0.1")
    spec = {"type": "policy.py:Policy", "params": {"checkpoint": "last.txt"}}

    def overwrite(done, total):
        if done == 2:
            Path(changed).write_text("0.25" if changed == "last.txt" else f"{FROM_FILE}# edited")

    with pytest.raises(RunFailed, match=f"{changed} changed on disk after first was scored"):
        run_suite("pair", spec, "mine", progress=overwrite)
    assert len(list(Path().glob("scorecards/*/*.json"))) == 1 and warnings(check()) == []
    run_protocol("second", spec, "mine")  # as two commands, it is for `check` to notice
    (warning,) = warnings(check())
    assert f"{changed} changed between this card and scorecards/first/mine.json" in warning


def test_check_doubts_that_weights_were_not_trained():
    start_lab(small_reach(1))
    policies = {"script": ik(0.3), "family": "policy.bc", "model": reacher("m.onnx")}
    for method, policy in policies.items():
        scored(policy, method, replay=False, method=method)
        write_record(method, "trained: false")
    found = warnings(check())
    assert [text.partition(":")[0] for text in found] == ["methods/family.yaml", "methods/model.yaml"]
    assert "trained: it is false, but scorecards/small/model.json has weights (m.onnx)" in found[1]


def test_a_card_names_the_build_that_made_it():
    card, _ = run_protocol(small_reach(1), ik(0.3), "ik")
    done = hylo("--version")
    assert done.stdout.split() == ["hylo-bench", card.code["packages"]["hylo-bench"]]
    assert done.stderr.split() == ["build", card.code["build"]]


def test_a_plain_install_can_plot():
    assert [need for need in requires("hylo-bench") if need.startswith("matplotlib") and "extra" not in need]


def test_a_setting_without_effect_is_named():
    words = ["select", "mujoco-reach", "--policy", "baseline.planar_ik", "baseline.random"]
    assert "--set output_dir has no effect" in hylo("bench", *words, "--set", "output_dir=out").stderr
