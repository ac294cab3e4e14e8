"""Carries out a `Variation`'s looks and starts in MuJoCo. Importing this imports the simulator."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, ClassVar

import mujoco
import numpy as np

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault
from hylo.envs.variation import Variation

_CLOSE = 1e-4  # metres and radians
_MAX_TURN = 0.3  # radians a joint turns in one step of the search
_DEEPER = 1e-3  # metres


@contextmanager
def looking(
    model: Any, data: Any, variation: Variation | None, camera: str | int, middle: tuple[float, float]
) -> Iterator[None]:
    """The scene has an episode's looks only while it is drawn, so they reach no other, nor the physics."""
    with ExitStack() as undo:

        def put(array: Any, values: Any) -> None:
            undo.callback(np.copyto, array, array.copy())
            array[:] = values

        if variation and variation.orbit:
            view, centre = data.camera(camera), np.array([*middle, 0.0])
            cos, sin = math.cos(math.radians(variation.orbit)), math.sin(math.radians(variation.orbit))
            turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            put(view.xpos, centre + turn @ (view.xpos - centre))
            put(view.xmat, (turn @ view.xmat.reshape(3, 3)).ravel())
        if variation and variation.light != 1:
            for part in ("ambient", "diffuse", "specular"):
                for light in (getattr(model.vis.headlight, part), getattr(model, f"light_{part}")):
                    put(light, light * variation.light)
        for share, seed in variation.tints if variation else ():
            rng = np.random.default_rng(seed)
            # A geom of the default colour shows its material's, and must go on doing so.
            own = (model.geom_matid < 0) | (model.geom_rgba != (0.5, 0.5, 0.5, 1)).any(axis=1)
            for rgb, shares in (
                (model.mat_rgba[:, :3], share),
                (model.geom_rgba[:, :3], share * own[:, None]),
            ):
                put(rgb, rgb + shares * (rng.uniform(size=rgb.shape) - rgb))
        yield


class VariedLooks:
    """Within `with`, whatever MuJoCo draws has an episode's looks.

    A simulator may build its model and draw it within one reset, so this stands in for the function through
    which every renderer reads a model.
    """

    _shown: ClassVar["VariedLooks | None"] = None  # a renderer that keeps the stand-in then draws as usual
    _update_scene = staticmethod(mujoco.mjv_updateScene)

    def __init__(self, variation: Variation) -> None:
        self._variation = variation
        self._centre: tuple[Any, Floats] = None, np.zeros(3)  # a model, and the middle of what moves in it

    def __enter__(self) -> None:
        VariedLooks._shown = self
        mujoco.mjv_updateScene = mujoco._functions.mjv_updateScene = self._stand_in

    def __exit__(self, *_: object) -> None:
        VariedLooks._shown = None
        mujoco.mjv_updateScene = mujoco._functions.mjv_updateScene = self._update_scene

    @classmethod
    def _stand_in(cls, m: Any, d: Any, opt: Any, pert: Any, cam: Any, catmask: int, scn: Any) -> None:
        with cls._shown._looking(m, d, cam) if cls._shown else nullcontext():
            cls._update_scene(m, d, opt, pert, cam, catmask, scn)

    @contextmanager
    def _looking(self, model: Any, data: Any, view: Any) -> Iterator[None]:
        variation, azimuth, middle = self._variation, view.azimuth, None
        if view.type != int(mujoco.mjtCamera.mjCAMERA_FIXED):
            view.azimuth += variation.orbit
        elif variation.orbit:
            middle = self._middle(model, data, view.fixedcamid)
        x, y = (0.0, 0.0) if middle is None else middle[:2]
        try:
            with looking(
                model,
                data,
                replace(variation, orbit=0) if middle is None else variation,
                view.fixedcamid,
                (x, y),
            ):
                yield
        finally:
            view.azimuth = azimuth

    def _middle(self, model: Any, data: Any, camera: int) -> Any:
        """The point on a camera's line of sight about which it orbits. None for one on the robot."""
        body, mode = model.cam_bodyid[camera], mujoco.mjtCamLight(int(model.cam_mode[camera])).name
        if "TRACK" in mode:
            subject = (data.subtree_com if mode.endswith("COM") else data.xpos)[body]
        elif model.body_treeid[body] >= 0:
            return None
        elif "TARGET" in mode:
            subject = data.xpos[model.cam_targetbodyid[camera]]
        else:
            if self._centre[0] is not model:  # in the model's own pose, so that the camera stands still
                mujoco.mj_kinematics(model, posed := mujoco.MjData(model))
                moving = posed.xipos[model.body_treeid >= 0]
                self._centre = model, moving.mean(axis=0) if len(moving) else model.stat.center
            subject = self._centre[1]
        eye, sight = data.cam_xpos[camera], -data.cam_xmat[camera, 2::3]
        return eye + sight * max(0.0, (subject - eye) @ sight)


def overlap(model: Any, data: Any) -> float:
    """How deep the deepest contact is at `data.qpos`, in metres."""
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    return -float(data.contact.dist.min(initial=0))


class Hand:
    """A robot's hand: a body, and the arm's joints that move it."""

    def __init__(self, model: Any, body: str, joints: Sequence[str]) -> None:
        self._model, self._body, self._trial = model, model.body(body).id, mujoco.MjData(model)
        numbers = [model.joint(name).id for name in joints]
        self._places, self._dofs = model.jnt_qposadr[numbers], model.jnt_dofadr[numbers]
        self._low, self._high = model.jnt_range[numbers].T

    def shift(self, data: Any, shifts: Floats) -> Floats:
        """Put the hand, turned as it is, at the first of `shifts` that is in reach and free. Returns that."""
        model, trial = self._model, self._trial
        trial.qpos[:] = data.qpos
        depth = overlap(model, trial)
        place, turn = trial.xpos[self._body].copy(), trial.xmat[self._body].reshape(3, 3).copy()
        for shift in shifts:
            trial.qpos[:] = data.qpos
            if self._reach(place + shift, turn) and overlap(model, trial) <= depth + _DEEPER:
                data.qpos[self._places] = trial.qpos[self._places]
                mujoco.mj_forward(model, data)
                found: Floats = shift
                return found
        raise InfraFault("the hand has no free start that far away; lower the levels of `start`")

    def _reach(self, place: Floats, turn: Floats) -> bool:
        """Damped least squares."""
        model, trial = self._model, self._trial
        jacobian = np.empty((6, model.nv))
        for _ in range(50):
            mujoco.mj_kinematics(model, trial)
            twist = turn @ trial.xmat[self._body].reshape(3, 3).T
            error = np.concatenate(
                [place - trial.xpos[self._body], (twist - twist.T)[(2, 0, 1), (1, 2, 0)] / 2]
            )
            if np.abs(error).max() < _CLOSE:
                return True
            mujoco.mj_comPos(model, trial)
            mujoco.mj_jacBody(model, trial, jacobian[:3], jacobian[3:], self._body)
            arm = jacobian[:, self._dofs]
            move = arm.T @ np.linalg.solve(arm @ arm.T + 1e-4 * np.eye(6), error)
            move /= max(1.0, np.abs(move).max() / _MAX_TURN)
            trial.qpos[self._places] = (trial.qpos[self._places] + move).clip(self._low, self._high)
        return False
