"""How far an episode of Meta-World got: its milestones, and its distance to the goal."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hylo.core.environment import Bools, Floats, Measure

NEAR = 0.05  # metres from the fingertips' middle to the object's observed point
MOVED = 0.02  # metres from where the object lay when the robot first touched it

_LEVER = 0.2  # its length, which turns the angle that it is judged by into an arc
_WITHOUT_OBJECT = ("reach-v3", "reach-wall-v3")


def by_task(groups: dict[Any, str]) -> dict[str, Any]:
    """A value for each task, from the tasks of each value."""
    return {f"{task}-v3": value for value, tasks in groups.items() for task in tasks.split()}


# The distance at which each task counts as solved. Most take 7 cm.
_THRESHOLDS = by_task(
    {
        0.0: "disassemble",
        0.01: "hammer",
        0.02: "assembly button-press coffee-button door-lock door-unlock handle-press handle-press-side",
        0.024: "button-press-topdown button-press-topdown-wall",
        round(_LEVER * math.pi / 24, 5): "lever-pull",
        0.03: "button-press-wall drawer-open",
        0.05: "bin-picking hand-insert handle-pull push reach reach-wall sweep sweep-into window-close "
        "window-open",
        0.065: "drawer-close",
        0.08: "basketball box-close door-close door-open handle-pull-side",
        0.12: "stick-pull stick-push",
    }
)


def _nut_to_peg(env: Any, seen: Floats) -> float:
    """It must be within 2 cm of the peg's axis, and below its top."""
    x, y, z = env._get_site_pos("RoundNut") - env._target_pos
    return max(math.hypot(x, y), float(z) + 0.02)


# The tasks whose `obj_to_target` is not what their success goes by.
_DISTANCES: dict[str, Callable[[Any, Floats], float]] = {
    "assembly-v3": _nut_to_peg,
    "box-close-v3": lambda env, seen: math.dist(seen[4:7], env._target_pos),
    "disassemble-v3": lambda env, seen: max(env._target_pos[2] - seen[6], 0.0),
    "door-open-v3": lambda env, seen: abs(seen[4] - env._target_pos[0]),
    "hammer-v3": lambda env, _: max(0.1 - env.data.joint("NailSlideJoint").qpos[0], 0.0),
    "lever-pull-v3": lambda env, _: _LEVER * abs(env.data.joint("LeverAxis").qpos[0] + math.pi / 2),
}


def measures_of(task: str) -> dict[str, Measure]:
    distance = {"goal_distance": Measure("m", higher_is_better=False, threshold=_THRESHOLDS.get(task, 0.07))}
    if task in _WITHOUT_OBJECT:
        return distance
    return {
        "reached": Measure(milestone="reached the object"),
        "moved": Measure(milestone="moved the object"),
    } | distance


def touching_pairs(model: Any, body: int) -> Bools:
    """For any two geoms, whether one is the robot's and the other a moving part of the object on `body`."""
    roots = model.body_rootid[model.geom_bodyid]
    moving = (roots == body) & (model.body_weldid[model.geom_bodyid] != 0)
    pairs: Bools = np.outer(roots == model.body("hand").rootid[0], moving)
    return pairs | pairs.T


class Progress:
    """One episode's measures so far, as attributes. Without `pairs`, its task has no object."""

    def __init__(self, task: str, env: Any, pairs: Bools | None) -> None:
        self._env, self._pairs, self._distance = env, pairs, _DISTANCES.get(task)
        self._tips = [env.data.site(f"{side}EndEffector").xpos for side in ("left", "right")]
        self._touched = self.reached = self.moved = False
        self.goal_distance = math.nan

    def start(self, seen: Floats) -> None:
        """Where the hand starts close to the object, it must still come half of the way."""
        self._origin = self._env._get_pos_objects()[:3].tolist()
        self._near = min(NEAR, math.dist(self._fingers(), self._origin) / 2)
        self._home: list[list[float]] | None = self._hand()
        self.judge(np.concatenate([seen[:4], self._origin, seen[7:]]), np.zeros(4, np.float32))

    def judge(self, seen: Floats, action: Any) -> bool:
        """Whether the task is solved, by its own rule."""
        info = self._env.evaluate_state(seen, action)[1]
        self.goal_distance = self._distance(self._env, seen) if self._distance else info["obj_to_target"]
        return bool(info["success"])

    def follow(self, place: list[float], solved: bool) -> None:
        """After a step. Objects drop and settle by themselves, so only motion after a touch counts."""
        if self.moved or self._pairs is None:
            return
        # In some tasks the hand starts against the object. Nothing counts until the policy has moved it.
        if self._home and min(map(math.dist, self._home, self._hand())) >= MOVED:
            self._home = None
        if not (self._touched or self._home):
            geoms = self._env.data.contact.geom
            self._touched = bool(np.count_nonzero(self._pairs[geoms[:, 0], geoms[:, 1]]))
        if not self._touched:
            self._origin = place
        self.moved = solved or math.dist(place, self._origin) >= MOVED
        self.reached = self.reached or self.moved or self._touched
        if not (self.reached or self._home):
            self.reached = math.dist(self._fingers(), place) <= self._near

    def nudged(self, shift: Floats) -> None:
        """The policy gets no credit for this motion."""
        self._origin = (self._origin + shift).tolist()

    def _fingers(self) -> list[float]:
        return [(left + right) / 2 for left, right in zip(*(tip.tolist() for tip in self._tips), strict=True)]

    def _hand(self) -> list[list[float]]:
        """Where it is, and where it is told to be."""
        return [self._fingers(), self._env.data.mocap_pos[0].tolist()]
