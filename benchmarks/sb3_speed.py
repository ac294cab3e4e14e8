"""A whole call of `evaluate` on walker2d, against Stable-Baselines3's `evaluate_policy` and bare physics.

It needs what examples/rl_zoo.sh does, and MuJoCo of the runtime's version.
Times are the CPU's, of all processes.
"""

import sys
import time
from functools import partial
from statistics import median

import gymnasium
import mujoco
import numpy as np
import psutil
import torch
from sb3_contrib import TQC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import report

from hylo.bench import evaluate

AGENT = "rl-trained-agents/tqc/Walker2d-v3_1/Walker2d-v3.zip"
FIRST_SEED, EPISODES, ROUNDS = 10_000, 30, 3


def timed(function):
    def now():
        children = psutil.Process().children(recursive=True)
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)

    began, result = now(), function()
    return now() - began, result


def ours(model):
    result = evaluate("walker2d", model)
    return result.score_mean, result.metrics["steps_mean"] * EPISODES


def theirs(model, envs):
    """As many episodes at a time as there are environments, since only a first episode can be seeded."""
    returns, lengths = [], []
    for first in range(FIRST_SEED, FIRST_SEED + EPISODES, envs.num_envs):
        envs.seed(first)
        more = evaluate_policy(model, envs, envs.num_envs, return_episode_rewards=True, warn=False)
        returns, lengths = returns + more[0], lengths + more[1]
    return np.mean(returns), sum(lengths)


def recorded(model, env):
    """Some episodes' seeds and actions."""
    for seed in range(FIRST_SEED, FIRST_SEED + 10):
        (observation, _), actions, over = env.reset(seed=seed), [], False
        while not over:
            actions.append(model.predict(observation, deterministic=True)[0])
            observation, _, terminated, truncated, _ = env.step(actions[-1])
            over = terminated or truncated
        yield seed, actions


def physics(env, episodes):
    for seed, actions in episodes:
        env.reset(seed=seed)
        for action in actions:
            env.data.ctrl[:] = action
            mujoco.mj_step(env.model, env.data, env.frame_skip)
    return None, sum(len(actions) for _, actions in episodes)


if __name__ == "__main__":
    torch.set_num_threads(1)  # which suits evaluate_policy best
    schedules = dict.fromkeys(("learning_rate", "lr_schedule"), 0.1)
    model = TQC.load(sys.argv[1] if sys.argv[1:] else AGENT, custom_objects=schedules | {"buffer_size": 1})
    make = partial(gymnasium.make, "Walker2d-v4")
    sides = {
        "evaluate": partial(ours, model),
        "physics": partial(physics, make().unwrapped, list(recorded(model, make()))),
    }
    sides |= {
        f"evaluate_policy, {n} environments": partial(theirs, model, DummyVecEnv([make] * n))
        for n in (15, 30)
    }
    print(f"a first call, which starts the simulator: {timed(sides['evaluate'])[0]:.2f} s")
    rounds = [{name: timed(side) for name, side in sides.items()} for _ in range(ROUNDS)]
    costs = [{name: seconds / steps for name, (seconds, (_, steps)) in one.items()} for one in rounds]
    for name, (seconds, (mean, steps)) in rounds[-1].items():
        each = 1e6 * median(one[name] for one in costs)
        print(f"{name}: {each:.0f} µs a step; {seconds:.2f} s for {steps:.0f} steps, mean return {mean}")
    best = (one["evaluate"] / min(cost for name, cost in one.items() if "policy" in name) for one in costs)
    report(
        ("evaluate / evaluate_policy at its best", median(best), "<=", 1),
        ("evaluate / bare physics", median(one["evaluate"] / one["physics"] for one in costs), "<=", 1.4),
    )
