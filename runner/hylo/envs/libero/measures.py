"""How far an episode of LIBERO got, and what else it moved."""

import math
from typing import Any

import numpy as np

from hylo.core.environment import Arrays, Measure

MEASURES = {
    "moved": Measure(milestone="moved an object of the task"),
    "goal_share": Measure(threshold=1.0),
    "moved_other": Measure(higher_is_better=False),
}

_MOVED, _TURNED = 0.02, 0.1  # metres, and radians
_HINGE = 3  # MuJoCo's mjJNT_HINGE


class Progress:
    """Made once an episode's objects have settled."""

    def __init__(self, env: Any) -> None:
        self._env, self._goal = env, env.parsed_problem["goal_state"]
        self._places = {name: self._place(name) for name in env.objects_dict}
        # A condition names an object or one of its regions, as in (In soup_1 basket_1_contain_region).
        named = [part for _, *parts in self._goal for part in parts]
        self._others = [name for name in self._places if not _is_among(name, named)]
        to_change = [condition[1] for condition in self._goal if not env._eval_predicate(condition)]
        self._own = [name for name in self._places if _is_among(name, to_change)]
        fixtures = (fixture for name, fixture in env.fixtures_dict.items() if _is_among(name, to_change))
        self._joints = {joint: self._angle(joint) for fixture in fixtures for joint in fixture.joints}
        self._moved = self._moved_other = False

    def measures(self) -> Arrays:
        """Their values after a step."""
        share = np.mean([bool(self._env._eval_predicate(condition)) for condition in self._goal])
        changed = (*map(self._has_moved, self._own), *map(self._has_turned, self._joints))
        self._moved |= bool(share == 1) or any(changed)
        self._moved_other |= any(map(self._has_moved, self._others))
        values = zip(MEASURES, (self._moved, share, self._moved_other), strict=True)
        return {name: np.array(value, np.float64) for name, value in values}

    def _place(self, name: str) -> list[float]:
        return list(self._env.sim.data.body_xpos[self._env.obj_body_id[name]])

    def _angle(self, joint: str) -> float:
        return float(self._env.sim.data.get_joint_qpos(joint))

    def _has_moved(self, name: str) -> bool:
        return math.dist(self._place(name), self._places[name]) >= _MOVED

    def _has_turned(self, joint: str) -> bool:
        model = self._env.sim.model
        least = _TURNED if model.jnt_type[model.joint_name2id(joint)] == _HINGE else _MOVED
        return abs(self._angle(joint) - self._joints[joint]) >= least


def _is_among(name: str, parts: list[str]) -> bool:
    return any(part == name or part.startswith(f"{name}_") for part in parts)
