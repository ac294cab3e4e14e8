"""Moves a Meta-World task's object in the middle of an episode. Importing this imports the simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np

from hylo.core.environment import Floats
from hylo.envs.mujoco_variation import overlap

_DEEPER = 2e-3  # metres
# Where the tasks keep the places that their success is judged by.
_ANCHORS = ("_target_pos", "obj_init_pos", "_lever_pos_init")


class Nudger:
    """A loose object moves across the line to its goal, as that lies at the episode's start.

    A fixture, such as a drawer, moves sideways with its goal, so that it is as far from solved as it was.
    """

    def __init__(self, model: Any) -> None:
        self._model, self._trial = model, mujoco.MjData(model)
        self._body: int | None = None

    def body(self, env: Any) -> int:
        """The body that carries the first object of the observation."""
        if self._body is None:
            with self.tried(env):
                self._body = self._find_body(env)
        return self._body

    def plan(self, env: Any, distance: float) -> Floats:
        """The shift, from the episode's start alone. It takes the other side, or less, where a wall is."""
        body = self.body(env)
        with self.tried(env):
            across = np.array([1.0, 0.0, 0.0])
            way = (env._target_pos - env._get_pos_objects()[:3])[:2]
            if not self._is_fixture and way.any():
                across[:2] = np.array([way[1], -way[0]]) / np.linalg.norm(way)
            depth = overlap(self._model, self._trial)
        for share in (1, -1, 0.5, -0.5, 0.25, -0.25, 0.1, -0.1):
            shift: Floats = share * distance * across
            with self.tried(env):
                self._shift(self._trial, body, shift)
                if overlap(self._model, self._trial) <= depth + _DEEPER:
                    break
        return shift

    def move(self, env: Any, shift: Floats) -> None:
        assert self._body
        self._shift(env.data, self._body, shift)
        if self._is_fixture:
            for name in _ANCHORS:
                if (place := getattr(env, name, None)) is not None:
                    setattr(env, name, place + shift)
            for site, _ in env._target_site_config:
                if self._model.body_rootid[self._model.site(site).bodyid[0]] != self._body:
                    self._model.site(site).pos += shift

    @property
    def _is_fixture(self) -> bool:
        return int(self._model.body_dofnum[self._model.body_rootid == self._body].sum()) == 1

    def _find_body(self, env: Any) -> int:
        before = env._get_pos_objects()[:3].copy()
        for body in np.unique(self._model.body_rootid[self._model.dof_bodyid]).tolist():
            self._shift(self._trial, body, np.array([1.0, 0.0, 0.0]))
            mujoco.mj_kinematics(self._model, self._trial)
            mujoco.mj_comPos(self._model, self._trial)
            if env._get_pos_objects()[0] - before[0] > 0.5:
                return int(body)
        raise RuntimeError("no body moves this task's object")

    def _shift(self, data: Any, body: int, shift: Floats) -> None:
        model, joint = self._model, self._model.body_jntadr[body]
        if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            data.qpos[model.jnt_qposadr[joint] :][:3] += shift
        else:
            model.body_pos[body] += shift

    @contextmanager
    def tried(self, env: Any) -> Iterator[None]:
        """Within this, the task reads a copy of its episode, and what is moved is put back."""
        data, places = env.data, self._model.body_pos.copy()
        self._trial.qpos[:], self._trial.mocap_pos[:] = data.qpos, data.mocap_pos
        mujoco.mj_kinematics(self._model, self._trial)
        mujoco.mj_comPos(self._model, self._trial)
        env.data = self._trial
        try:
            yield
        finally:
            env.data, self._model.body_pos[:] = data, places
