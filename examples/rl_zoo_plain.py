"""One of RL Zoo's agents in a plain loop, without hylo-bench, on the episodes of its protocol.

python examples/rl_zoo_plain.py tqc Hopper [--old-masses]
"""

import sys
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
from sb3_contrib import ARS, TQC, TRPO
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import A2C, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

ALGORITHMS = {kind.__name__.lower(): kind for kind in (A2C, ARS, PPO, SAC, TQC, TRPO)}
SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "delta_std", "delta_std_schedule")


def lighten(model, data):
    """Under mujoco-py, each capsule of Hopper and Walker2d weighed what a cylinder one radius longer does."""
    for body in range(1, model.nbody):
        radius, half, _ = model.geom_size[model.body_geomadr[body]]
        length = 2 * half + radius
        model.body_mass[body] = mass = 1000 * np.pi * radius**2 * length
        model.body_inertia[body] = mass * np.array([*[(3 * radius**2 + length**2) / 12] * 2, radius**2 / 2])
    mujoco.mj_setConst(model, data)


def returns(algorithm, task, old_masses=False):
    folder = Path("rl-trained-agents", algorithm, f"{task}-v3_1", f"{task}-v3")
    replaced = dict.fromkeys(SCHEDULES, 0.1) | {"buffer_size": 1}  # the schedules are another Python's code
    model = ALGORITHMS[algorithm].load(f"{folder}.zip", device="cpu", custom_objects=replaced)
    env, statistics = gymnasium.make(f"{task}-v4"), folder / "vecnormalize.pkl"
    if old_masses:
        lighten(env.unwrapped.model, env.unwrapped.data)
    if "TimeFeatureWrapper" in (folder / "config.yml").read_text():
        env = TimeFeatureWrapper(env)
    normalise = np.asarray
    if statistics.exists():
        normalise = VecNormalize.load(statistics, DummyVecEnv([lambda: env])).normalize_obs
    for seed in range(20000, 20030):
        (observation, _), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            action, _ = model.predict(normalise(observation), deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, over = total + float(reward), terminated or truncated
        yield total


if __name__ == "__main__":
    found = list(returns(*sys.argv[1:3], "--old-masses" in sys.argv))
    print(f"{np.mean(found):.1f} (standard deviation {np.std(found, ddof=1):.1f})")
