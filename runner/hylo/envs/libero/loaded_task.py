"""One LIBERO task in robosuite. Importing this imports the simulator."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from libero.libero.envs import OffScreenRenderEnv  # type: ignore[import-not-found]
from robosuite.utils.errors import RandomizationError  # type: ignore[import-not-found]
from robosuite.utils.transform_utils import quat2axisangle  # type: ignore[import-not-found]

from hylo.core.environment import DIVERGED, RUNNING, SUCCESS, Arrays, Floats, Frame
from hylo.core.errors import InfraFault
from hylo.core.stage import Stage
from hylo.envs.libero.canvas import Canvas
from hylo.envs.libero.measures import Progress
from hylo.envs.libero.starts import read_starts
from hylo.envs.libero.tasks import CAMERAS, HZ, IMAGE_SIZE, N_STARTS
from hylo.envs.mujoco_variation import Hand
from hylo.envs.variation import Variation

PLACEMENT_DEADLINE_S = 90.0

_SETTLING_STEPS = 10
_OPEN_AND_STILL = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0])
_SENSORS = ("eef_pos", "eef_quat", "gripper_qpos", "joint_pos")
_DIVERGENCE = (
    mujoco.mjtWarning.mjWARN_BADQPOS,
    mujoco.mjtWarning.mjWARN_BADQVEL,
    mujoco.mjtWarning.mjWARN_BADQACC,
)


class LoadedTask:
    """Runs one task's episodes. It is no longer `sound` once a call has raised: then build another."""

    def __init__(self, problem: Path, starts: Path) -> None:
        # By default MuJoCo leaves a log file in the current folder.
        mujoco.set_mju_user_warning(partial(print, "MuJoCo:", file=sys.stderr))
        self._starts = read_starts(starts, N_STARTS)
        self._canvas = Canvas()
        build = partial(
            OffScreenRenderEnv,
            bddl_file_name=str(problem),
            camera_names=list(CAMERAS.values()),
            camera_heights=IMAGE_SIZE,
            camera_widths=IMAGE_SIZE,
            control_freq=HZ,
            ignore_done=True,
        )
        self._wrapper = self._placing(build, seed=0)
        self._env = self._wrapper.env
        self.sound = True

    def reset(self, seed: int, variation: Variation | None, render: bool) -> Frame:
        self.sound, self._canvas.variation = False, variation
        # Each reset adds to this list and draws for all of it. That would shift the draws which place the
        # fixtures, and a stored start does not put those back.
        self._env.object_property_initializers.clear()
        # The wrapper's own reset swallows every exception and tries again for ever.
        self._placing(self._env.reset, seed)
        self._wrapper.set_init_state(self._starts[seed % N_STARTS])
        for distance, rng in variation.starts if variation else ():
            self._move_hand(distance, rng)
        for _ in range(_SETTLING_STEPS - 1):
            self._env.step(_OPEN_AND_STILL.copy())
        frame = self._advance(_OPEN_AND_STILL, render)
        if frame.outcome[0] == DIVERGED:
            raise InfraFault(f"LIBERO diverged while start {seed % N_STARTS} settled")
        frame.outcome[0] = RUNNING
        self._progress = Progress(self._env)
        frame.measures = self._progress.measures()
        return frame

    def step(self, action: Floats, render: bool) -> Frame:
        frame = self._advance(action, render)
        frame.measures = self._progress.measures()
        return frame

    def _advance(self, action: Floats, render: bool) -> Frame:
        self.sound = False
        self._canvas.wanted = render
        sensed, _, solved, _ = self._env.step(action.copy())
        self._canvas.wanted = False
        self.sound = True
        # MuJoCo resets a diverged simulation and only counts a warning.
        diverged = any(self._env.sim.data.warning[kind].number for kind in _DIVERGENCE)
        state = {name: sensed[f"robot0_{name}"] for name in _SENSORS}
        state["eef_axis_angle"] = quat2axisangle(state["eef_quat"].copy())
        images = {name: sensed[f"{camera}_image"][::-1, ::-1] for name, camera in CAMERAS.items() if render}
        outcome = DIVERGED if diverged else SUCCESS if solved else RUNNING
        return Frame(_row(state), np.array([outcome], np.int8), _row(self._hidden()), _row(images))

    def stage(self, task: str) -> Stage:
        from hylo.envs.libero.scene import stage

        return stage(self._env, task)

    def close(self) -> None:
        self._canvas.close()
        # A reset that failed leaves a simulation half freed, and robosuite cannot close that.
        if self.sound:
            self._wrapper.close()

    def _move_hand(self, distance: float, rng: np.random.Generator) -> None:
        """Sideways or up, in any direction."""
        directions = rng.normal(size=(20, 3))
        directions[:, 2] = np.abs(directions[:, 2])
        shifts = distance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        robot, sim = self._env.robots[0], self._env.sim
        Hand(sim.model._model, robot.robot_model.eef_name, robot.robot_joints).shift(sim.data._data, shifts)
        robot.controller.update(force=True)  # or it would steer back to where it last saw the hand

    def _placing(self, place: Callable[[], Any], seed: int) -> Any:
        """Call `place`, which places the objects at random, until they fit."""
        np.random.seed(seed)
        deadline = time.monotonic() + PLACEMENT_DEADLINE_S
        while True:
            try:
                with self._canvas.installed():
                    return place()
            except RandomizationError as error:
                if time.monotonic() > deadline:
                    raise InfraFault(
                        f"LIBERO could not place its objects in {PLACEMENT_DEADLINE_S:g} s: {error}"
                    ) from error

    def _hidden(self) -> Arrays:
        env, data = self._env, self._env.sim.data
        hidden = {}
        for name, body in env.obj_body_id.items():
            hidden[f"{name}_pos"] = data.body_xpos[body]
            hidden[f"{name}_quat"] = data.body_xquat[body][[1, 2, 3, 0]]
        for name in env.object_sites_dict:
            hidden[f"{name}_pos"] = data.get_site_xpos(name)
        for fixture in env.fixtures:
            for joint in fixture.joints:
                hidden[f"{joint}_qpos"] = np.atleast_1d(data.get_joint_qpos(joint))
        return hidden


def _row(arrays: Arrays) -> Arrays:
    return {name: array[np.newaxis].copy() for name, array in arrays.items()}
