"""One of RL Zoo's agents in a plain loop, without hylo-bench, on the episodes of its protocol.

python examples/rl_zoo_plain.py tqc Hopper
"""

import sys
from pathlib import Path

import gymnasium
import numpy as np
from sb3_contrib import ARS, TQC, TRPO
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import A2C, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

ALGORITHMS = {kind.__name__.lower(): kind for kind in (A2C, ARS, PPO, SAC, TQC, TRPO)}
SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "delta_std", "delta_std_schedule")


def returns(algorithm, task, seeds=range(20000, 20030)):
    folder = Path("rl-trained-agents", algorithm, f"{task}-v3_1", f"{task}-v3")
    replaced = dict.fromkeys(SCHEDULES, 0.1) | {"buffer_size": 1}  # the schedules are another Python's code
    model = ALGORITHMS[algorithm].load(f"{folder}.zip", device="cpu", custom_objects=replaced)
    env, statistics = gymnasium.make(f"{task}-v4"), folder / "vecnormalize.pkl"
    if "TimeFeatureWrapper" in (folder / "config.yml").read_text():
        env = TimeFeatureWrapper(env)
    normalise = np.asarray
    if statistics.exists():
        normalise = VecNormalize.load(statistics, DummyVecEnv([lambda: env])).normalize_obs
    for seed in seeds:
        (observation, _), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            action, _ = model.predict(normalise(observation), deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, over = total + float(reward), terminated or truncated
        yield total


if __name__ == "__main__":
    found = list(returns(*sys.argv[1:]))
    print(f"{np.mean(found):.1f} (standard deviation {np.std(found, ddof=1):.1f})")
