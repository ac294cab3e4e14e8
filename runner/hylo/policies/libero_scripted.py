"""A pick-and-place script for LIBERO that reads the objects' true poses. Tuned on init states 0-19 only."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadInput
from hylo.core.policy import Episode, Observation

_OPEN, _CLOSED = -1.0, 1.0
_CARRY_HEIGHT = 0.69
_HOLD_STEPS = 50
_GRIP_STEPS = 8
_PATIENCE_STEPS = 60

# The arm's response, for a pose of three lengths and three angles: the motion in one step at full
# command, and how much of the last step's motion carries over.
_REACH = np.array([0.0125] * 3 + [0.115] * 3)
_INERTIA = 0.5
_GAIN = 0.35


@dataclass(frozen=True)
class _Transfer:
    """Take `item` at `grasp` from its origin, and let go when that origin is at `drop` from `place`."""

    item: str
    grasp: tuple[float, float, float]
    place: str
    drop: tuple[float, float, float]


@dataclass(frozen=True)
class _Waypoint:
    """Done once the hand has been within `tolerance` of `position` for `dwell` steps."""

    position: Floats
    grip: float
    tolerance: float
    dwell: int = 1


def _into_basket(first: str, second: str) -> tuple[_Transfer, ...]:
    grasps = {"alphabet_soup_1": 0.012, "tomato_sauce_1": 0.012, "cream_cheese_1": 0.0, "butter_1": 0.0}
    return tuple(
        _Transfer(item, (0.0, 0.0, grasps[item]), "basket_1", (side, 0.0, 0.14))
        for item, side in ((first, 0.028), (second, -0.028))
    )


# A mug is wider than the hand, so the fingers pinch its rim, opposite the handle.
_WHITE_MUG = _Transfer("porcelain_mug_1", (0.0, -0.052, 0.085), "plate_1", (0.0, 0.01, 0.012))
_YELLOW_MUG = _Transfer("white_yellow_mug_1", (0.0, 0.06, 0.08), "plate_2", (0.0, -0.01, 0.012))
_PUDDING = _Transfer(
    "chocolate_pudding_1", (0.0, 0.0, 0.0), "living_room_table_plate_right_region", (0.0, 0.02, 0.045)
)

_SCRIPTS = {
    "put both the alphabet soup and the tomato sauce in the basket": _into_basket(
        "alphabet_soup_1", "tomato_sauce_1"
    ),
    "put both the cream cheese box and the butter in the basket": _into_basket("cream_cheese_1", "butter_1"),
    "put both the alphabet soup and the cream cheese box in the basket": _into_basket(
        "alphabet_soup_1", "cream_cheese_1"
    ),
    "put the white mug on the left plate and put the yellow and white mug on the right plate": (
        _WHITE_MUG,
        _YELLOW_MUG,
    ),
    "put the white mug on the plate and put the chocolate pudding to the right of the plate": (
        _WHITE_MUG,
        _PUDDING,
    ),
}


class LiberoScripted:
    """Solves five tasks of `libero_10` by steering through waypoints, and holds still on all others.

    In sync timing it steers one step at a time. In realtime it learns the latency from the gap between its
    calls, and plans that far ahead with a linear model of the arm.
    """

    privileged = True
    needs_images = False

    def reset(self, episode: Episode) -> None:
        if not episode.task.startswith("libero/"):
            raise BadInput(
                f"baseline.libero_scripted runs only on LIBERO, and {episode.task} is not its task"
            )
        self._script = _SCRIPTS.get(episode.instruction, ())
        self._waypoints: deque[_Waypoint] = deque()
        self._sent: dict[int, Floats] = {}
        self._gap = 0
        self._spent = self._near = 0

    def act(self, obs: Observation) -> Floats:
        if obs.step == 0:
            self._waypoints.extend(
                point for move in self._script for point in _waypoints(move, obs.privileged)
            )
        if not self._waypoints:
            return np.tile(_still(_OPEN), (max(_HOLD_STEPS, 2 * self._gap), 1))
        if obs.step == 0:
            return _still(_OPEN)
        self._gap = self._gap or obs.step

        motion = np.zeros(6)
        for step in range(obs.step - 6, obs.step):
            motion = _next_motion(motion, self._action_at(step))
        pose = _pose(obs.state)
        stale = self._gap - 1
        steps = range(obs.step, obs.step + stale + self._gap)
        for step in steps:
            if step >= obs.step + stale:
                self._sent[step] = self._steer(pose, motion)
            motion = _next_motion(motion, self._action_at(step))
            pose = pose + motion
        return np.array([self._action_at(step) for step in steps])

    def _action_at(self, step: int) -> Floats:
        return self._sent.get(step, _still(_OPEN))

    def _steer(self, pose: Floats, motion: Floats) -> Floats:
        if not self._waypoints:
            return _still(_OPEN)
        point = self._waypoints[0]
        error = np.concatenate([point.position, np.zeros(3)]) - pose
        command = _GAIN * (error - motion) / _REACH
        command[:3] /= max(1.0, np.abs(command[:3]).max())  # keeps the path straight
        self._spent += 1
        self._near += bool(np.linalg.norm(error[:3]) < point.tolerance)
        if self._near >= point.dwell or self._spent >= _PATIENCE_STEPS:
            self._waypoints.popleft()
            self._spent = self._near = 0
        return np.append(np.clip(command, -1.0, 1.0), point.grip)


def _waypoints(move: _Transfer, hidden: Arrays) -> Iterator[_Waypoint]:
    take = hidden[f"{move.item}_pos"] + move.grasp
    leave = hidden[f"{move.place}_pos"] + move.drop + move.grasp
    above_take, above_leave = (np.append(position[:2], _CARRY_HEIGHT) for position in (take, leave))
    yield _Waypoint(above_take, _OPEN, 0.01)
    yield _Waypoint(take + np.array([0.0, 0.0, 0.05]), _OPEN, 0.006)
    yield _Waypoint(take, _OPEN, 0.007)
    yield _Waypoint(take, _CLOSED, np.inf, _GRIP_STEPS)
    yield _Waypoint(above_take, _CLOSED, 0.02)
    yield _Waypoint(above_leave, _CLOSED, 0.012)
    yield _Waypoint(leave, _CLOSED, 0.01)
    yield _Waypoint(leave, _OPEN, np.inf, _GRIP_STEPS)
    yield _Waypoint(above_leave, _OPEN, 0.02)


def _pose(state: Arrays) -> Floats:
    """The hand's position, and its small turn away from straight down: the quaternion (1, 0, 0, 0)."""
    x, y, z, w = state["eef_quat"]
    return np.concatenate([state["eef_pos"], 2 * np.sign(x) * np.array([-w, -z, y])])


def _next_motion(motion: Floats, action: Floats) -> Floats:
    commanded: Floats = _REACH * action[:6]
    return _INERTIA * motion + (1 - _INERTIA) * commanded


def _still(grip: float) -> Floats:
    return np.append(np.zeros(6), grip)
