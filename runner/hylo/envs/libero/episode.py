"""One episode of LIBERO in robosuite. Importing this imports the simulator."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from libero.libero.envs import OffScreenRenderEnv  # type: ignore[import-not-found]
from robosuite.environments import base  # type: ignore[import-not-found]
from robosuite.utils.errors import RandomizationError  # type: ignore[import-not-found]
from robosuite.utils.transform_utils import quat2axisangle  # type: ignore[import-not-found]

from hylo.core.environment import DIVERGED, RUNNING, SUCCESS, Arrays, Floats, Frame
from hylo.core.errors import InfraFault
from hylo.core.stage import Stage
from hylo.envs.libero.canvas import Canvas
from hylo.envs.libero.lean import LeanStep
from hylo.envs.libero.measures import Progress
from hylo.envs.libero.shared_model import SharedModel
from hylo.envs.libero.tasks import CAMERAS, HZ, IMAGE_SIZE
from hylo.envs.mujoco_physics import VariedPhysics
from hylo.envs.mujoco_variation import Hand
from hylo.envs.variation import Variation

PLACEMENT_DEADLINE_S = 90.0

_SETTLING_STEPS = 10
_OPEN_AND_STILL = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0])
_SENSORS = ("eef_pos", "eef_quat", "gripper_qpos", "joint_pos")
_BAD_NUMBERS = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)


class Episode:
    """One of LIBERO's environments, which shares its model and canvas. Its frames' arrays have no rows."""

    def __init__(self, problem: Path, model: SharedModel, canvas: Canvas) -> None:
        self._model, self._canvas = model, canvas
        build = partial(
            OffScreenRenderEnv,
            bddl_file_name=str(problem),
            camera_names=list(CAMERAS.values()),
            camera_heights=IMAGE_SIZE,
            camera_widths=IMAGE_SIZE,
            control_freq=HZ,
        )
        self._wrapper = self._placing(build, seed=0)
        self._env = env = self._wrapper.env
        self._state = {name: env._observables[f"robot0_{name}"] for name in _SENSORS}
        self._cameras = {name: env._observables[f"{camera}_image"] for name, camera in CAMERAS.items()}

    def reset(self, seed: int, start: Floats, variation: Variation | None, render: bool) -> Frame:
        """LIBERO's own hard reset, so that nothing but the compiled model outlasts an episode."""
        env, self._variation = self._env, variation
        # Each reset adds to this list and draws for all of it. That would shift the draws which place the
        # fixtures, and a stored start does not put those back.
        env.object_property_initializers.clear()
        env.visualization_sites_list.clear()  # it grows too, and each step goes through it
        env.sim = None  # or robosuite collects garbage, which takes longer than the rest
        # The wrapper's own reset swallows every exception and tries again for ever.
        self._placing(env.reset, seed)
        self._wrapper.set_init_state(start)
        for distance, rng in variation.starts if variation else ():
            move_hand(env, distance, rng)
        self._edits = self._model.edits()
        self._lean = LeanStep(env, [*self._state.values(), *self._cameras.values()])
        for step in range(1, _SETTLING_STEPS + 1):
            outcome = self._advance(_OPEN_AND_STILL, render and step == _SETTLING_STEPS)
        if outcome == DIVERGED:
            raise InfraFault(f"LIBERO diverged while the start of seed {seed} settled")
        self._progress = Progress(env)
        self._physics: AbstractContextManager[None] = nullcontext()
        if variation:
            self._physics = VariedPhysics(env.sim.model._model, [env.sim.data._data], variation)
        return self._frame(RUNNING, render)

    def step(self, action: Floats, render: bool) -> Frame:
        with self._physics:
            return self._frame(self._advance(action, render), render)

    def stage(self, task: str) -> Stage:
        from hylo.envs.libero.scene import stage

        self._model.restore(self._edits)
        return stage(self._env, task)

    def _advance(self, action: Floats, render: bool) -> int:
        self._model.restore(self._edits)
        with self._canvas.showing(self._env.sim, self._variation) if render else nullcontext():
            solved = self._lean.step(action)
        self._edits = self._model.edits()
        # MuJoCo resets a diverged simulation and only counts a warning.
        diverged = self._env.sim.data.warning.number[_BAD_NUMBERS].any()
        return DIVERGED if diverged else SUCCESS if solved else RUNNING

    def _frame(self, outcome: int, render: bool) -> Frame:
        state = {name: sensor.obs for name, sensor in self._state.items()}
        state["eef_axis_angle"] = quat2axisangle(state["eef_quat"].copy())
        images = {name: camera.obs[::-1, ::-1] for name, camera in self._cameras.items() if render}
        measures = self._progress.measures()
        return Frame(state, np.array(outcome, np.int8), hidden_state(self._env), images, measures=measures)

    def _placing(self, place: Callable[[], Any], seed: int) -> Any:
        """Call `place`, which places the objects at random, until they fit."""
        np.random.seed(seed)
        deadline = time.monotonic() + PLACEMENT_DEADLINE_S
        stock = base.MjSim, base.MjRenderContextOffscreen
        while True:
            base.MjSim, base.MjRenderContextOffscreen = self._model, self._canvas.attach
            try:
                return place()
            except RandomizationError as error:
                if time.monotonic() > deadline:
                    raise InfraFault(
                        f"LIBERO could not place its objects in {PLACEMENT_DEADLINE_S:g} s: {error}"
                    ) from error
            finally:
                base.MjSim, base.MjRenderContextOffscreen = stock


def move_hand(env: Any, distance: float, rng: np.random.Generator) -> None:
    """Sideways or up, in any direction."""
    directions = rng.normal(size=(20, 3))
    directions[:, 2] = np.abs(directions[:, 2])
    shifts = distance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    robot, sim = env.robots[0], env.sim
    Hand(sim.model._model, robot.robot_model.eef_name, robot.robot_joints).shift(sim.data._data, shifts)
    robot.controller.update(force=True)  # or it would steer back to where it last saw the hand


def hidden_state(env: Any) -> Arrays:
    data = env.sim.data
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
