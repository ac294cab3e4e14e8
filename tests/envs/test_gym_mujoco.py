"""Gymnasium's MuJoCo tasks: their protocols, and the quick way in which they are stepped."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from hylo.bench import Perturbation, RunFailed, load_protocol, read_episode, run_protocol, table
from support import RUNTIMES, changed, require

TASKS = ("HalfCheetah", "Hopper", "Walker2d", "Ant", "Humanoid")
PROFILE = RUNTIMES / "gym-mujoco" / "profile.yaml"

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")


class Leans:
    def __init__(self, gain=1.0):
        self.gain = gain

    def reset_batch(self, episodes):
        self.dim = episodes[0].action_space.dim

    def act_batch(self, obs):
        return np.clip(self.gain * obs.state["observation"][:, 1 : 1 + self.dim], -0.4, 0.4)


def shortened(name, here=True, **task):
    protocol = load_protocol(name).model_dump()
    params = protocol["benchmark"]["params"]
    params |= {"heldout": 3, "max_steps": 60, "tasks": [{"id": params["tasks"][0]} | task]}
    env = protocol["env"] | ({"remote": None} if here else {})
    return changed(name, name=f"short-{name}", benchmark=protocol["benchmark"], env=env)


def plain_episode(task, seed):
    env = gymnasium.make(f"{task}-v4", max_episode_steps=60)
    (seen, _), total, over, dim = env.reset(seed=seed), 0.0, False, env.action_space.shape[0]
    observations = [seen]
    while not over:
        seen, reward, *ends, _ = env.step(np.clip(seen[1 : 1 + dim], -0.4, 0.4).astype(np.float32))
        total, over = total + float(reward), any(ends)
        observations.append(seen)
    return total, observations


@pytest.mark.parametrize("task", TASKS)
def test_the_protocols_have_the_usual_episodes(task):
    protocol = load_protocol(task.lower())
    assert protocol.episode_keys() == [f"gymnasium/{task}-v4#{seed}" for seed in range(20000, 20030)]
    assert (protocol.runtime, protocol.rank_by) == ("gym-mujoco", "score")


@pytest.mark.parametrize("task", ["HalfCheetah", "Hopper", "Walker2d", "Ant"])
def test_a_block_has_the_observations_and_returns_of_a_plain_loop_bit_for_bit(task):
    card, path = run_protocol(shortened(task.lower()), Leans(), "p")
    for row, key in enumerate(card.episodes):
        total, observations = plain_episode(task, 20000 + row)
        assert card.evidence.scores[key] == total
        assert np.array_equal(read_episode(path, key).arrays["state.observation"], observations)


class Costly(Perturbation):
    def after_reset(self, frame):
        for env in self.simulator.envs:
            env.unwrapped.control_cost = lambda action: 1000.0


def test_a_perturbation_can_change_a_tasks_own_code():
    perturb = [{"type": f"{__file__}:Costly", "params": {"levels": [1]}}]
    protocol = shortened("halfcheetah")
    env = {"type": "gymnasium", "params": protocol.env.params | {"reuse": False}}
    card, _ = run_protocol(changed(protocol, name="costly", env=env, perturb=perturb), Leans(), "p")
    assert card.metrics["score_mean"] == pytest.approx(-60_000, rel=0.01)


def test_a_simulation_that_diverges_is_not_scored():
    protocol = shortened("halfcheetah", kwargs={"reset_noise_scale": 1e12})
    with pytest.raises(RunFailed, match="the simulation diverged"):
        run_protocol(protocol, Leans(), "p")


def test_returns_of_different_tasks_have_no_mean_even_in_a_suite():
    for name in ("hopper", "walker2d"):
        for gain in (1, -1):
            run_protocol(shortened(name), Leans(gain), f"gain{gain}")
    suite = (
        "{schema_version: hylo.suite/v0.1, name: both, version: '1', boards: [short-hopper, short-walker2d]}"
    )
    Path("both.yaml").write_text(suite)
    for found in (table(), table(suite="both.yaml")):
        assert [(row["mean"], row["rank"], len(row["cells"])) for row in found["rows"]] == [
            (None, None, 2)
        ] * 2
        assert not found["pairs"] and any("differ in scale" in note for note in found["notes"])
    assert [row["rank"] for row in table("scorecards/short-hopper")["rows"]] == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_the_runtime_plays_each_task_as_a_plain_loop_does(task, monkeypatch):
    require(PROFILE.exists(), "the runtime gym-mujoco")
    monkeypatch.setenv("HYLO_PROFILE", str(PROFILE))
    card, _ = run_protocol(shortened(task.lower(), here=False), Leans(), "p")
    assert list(card.evidence.scores.values()) == pytest.approx(
        [plain_episode(task, 20000 + i)[0] for i in range(3)]
    )
