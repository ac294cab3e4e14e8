"""Runs in the Meta-World runtime: plays episodes in Meta-World's own plain loop and in our simulator.

Arguments: a suite and its tasks. It prints, as JSON, what the original did and where ours differs.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import metaworld
import numpy as np
from metaworld.policies import ENV_POLICY_MAP

sys.path.insert(0, str(Path(__file__).parents[2] / "runner"))
from hylo.core.environment import SUCCESS, Task
from hylo.envs.metaworld import loaded_task
from hylo.envs.metaworld.simulator import MetaWorld

warnings.simplefilter("ignore")


def original(name, goal, noise):
    """The observations, actions and successes of a new environment under its expert."""
    kind = metaworld.ALL_V3_ENVIRONMENTS[name]
    env, expert, rng = kind(), ENV_POLICY_MAP[name](), np.random.default_rng(0)
    data = {"env_cls": kind, "rand_vec": goal, "partially_observable": False}
    env.set_task(metaworld.Task(name, pickle.dumps(data)))
    seen, actions, solved = [env.reset()[0]], [], [False]
    while not solved[-1] and len(actions) < 500:
        action = expert.get_action(seen[-1].copy()) + rng.normal(0, noise, 4).astype(np.float32)
        actions.append(action.clip(-1, 1))
        observation, _, _, _, info = env.step(actions[-1])
        seen.append(observation)
        solved.append(bool(info["success"]))
    return seen, actions, solved


def compare(suite, name, seed=7, noise=0.1):
    """The original plays alone. Ours plays second in a block, beside another goal, in a used simulator."""
    seen, actions, solved = original(name, np.load(loaded_task._GOALS)[f"{suite}/{name}"][seed], noise)
    ours, task = MetaWorld(), Task(name, 500, {"suite": suite, "name": name})
    ours.reset(task, [3, 1000], False)
    frames = [ours.reset(task, [2**31 - 1, seed], False)[0]]
    for step, action in enumerate(actions):
        rows = np.arange(0 if step < 5 else 1, 2)
        frames.append(ours.step(rows, np.tile(action.astype(float), (len(rows), 1)), False))
    differs = [
        step
        for step, frame in enumerate(frames)
        if frame.state["observation"][-1].tobytes() != seen[step].tobytes()
        or (frame.outcome[-1] == SUCCESS) != solved[step]
    ]
    return {"solved": solved[-1], "steps": len(actions), "first_difference": min(differs, default=None)}


if __name__ == "__main__":
    print(json.dumps({name: compare(sys.argv[1], name) for name in sys.argv[2:]}))
