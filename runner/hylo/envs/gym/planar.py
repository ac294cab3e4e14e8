"""A whole block's step of HalfCheetah, Hopper or Walker2d. It may run in a runtime: import only NumPy.

Gymnasium's own step takes half as long again as the physics. A test holds this one to it, bit for bit.
"""

import sys
from collections.abc import Sequence

import numpy as np

from hylo.core.environment import FAILURE, RUNNING, Floats, Frame, Ints, Task
from hylo.envs.gym.rollout import EpisodeRules, Rollout, stock_frame

_IDS = ("HalfCheetah-v4", "Hopper-v4", "Walker2d-v4")


def is_planar(task: Task, rules: EpisodeRules, rollouts: Sequence[Rollout]) -> bool:
    """Whether these are such episodes as the test has, under its versions."""
    gymnasium = sys.modules["gymnasium"]
    if gymnasium.__version__ != "1.4.0" or np.__version__ < "2" or task.params["id"] not in _IDS:
        return False
    bare = all(type(one.env) is gymnasium.wrappers.TimeLimit for one in rollouts)
    unchanged = not (task.params["kwargs"] or gymnasium.spec(task.params["id"]).kwargs or rules.measures)
    return bare and unchanged and (rules.success_key, rules.score) == (None, "return")


class PlanarBlock:
    def __init__(self, rollouts: Sequence[Rollout], max_steps: int) -> None:
        self._rollouts, self._max_steps, self._env = rollouts, max_steps, rollouts[0].env.unwrapped
        envs = [one.env.unwrapped for one in rollouts]
        self._physics = [(env.model, env.data, env.data.ctrl, env.data.qpos, env.data.qvel) for env in envs]

    def step(self, rows: Ints, actions: Floats) -> Frame:
        env, controls, mj_step = self._env, actions.astype(np.float32), sys.modules["mujoco"].mj_step
        rollouts, physics = (
            [every[row] for row in rows.tolist()] for every in (self._rollouts, self._physics)
        )
        before = np.array([one[3][0] for one in physics])
        for (model, data, ctrl, _, _), control in zip(physics, controls, strict=True):
            ctrl[:] = control
            mj_step(model, data, env.frame_skip)
        qpos, qvel = np.array([one[3] for one in physics]), np.array([one[4] for one in physics])
        rewards, fallen = (qpos[:, 0] - before) / env.dt, np.zeros(len(rows), bool)
        if hasattr(env, "_healthy_z_range"):
            limits = [(qpos[:, 1:2], env._healthy_z_range), (qpos[:, 2:3], env._healthy_angle_range)]
            if hasattr(env, "_healthy_state_range"):
                limits.append((np.hstack([qpos[:, 2:], qvel]), env._healthy_state_range))
            for values, (low, high) in limits:
                fallen |= ~((low < values) & (values < high)).all(axis=1)
            rewards, qvel = rewards + env._healthy_reward, qvel.clip(-10, 10)
        rewards -= env._ctrl_cost_weight * np.square(controls).sum(axis=1)
        for one, reward, fell in zip(rollouts, rewards.tolist(), fallen.tolist(), strict=True):
            one.steps, one.score = one.steps + 1, one.score + reward
            one.truncated = one.steps == self._max_steps
            one.over = fell or one.truncated
            one.outcome = FAILURE if one.over else RUNNING
        return stock_frame(rollouts, np.hstack([qpos[:, 1:], qvel]))
