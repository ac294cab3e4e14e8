"""What the arm's two environments declare, and how they look from above."""

import numpy as np

from hylo.core.environment import Arrays
from hylo.core.scene import Drawing, Shape
from hylo.core.traits import Traits
from hylo.core.variant import axis, rungs, without
from hylo.envs.arm.geometry import PAD_RADIUS, TARGET_RADIUS, UPPER

_BOUNDS = (-0.62, -0.62, 0.62, 0.62)
_RED = (0.85, 0.1, 0.1)
_PAD = "a pad, hollow once the policy cannot see it"


def _reach(state: Arrays, hidden: Arrays) -> Drawing:
    target = Shape(state["target_pos"][:1], TARGET_RADIUS, _RED, goal=True)
    return Drawing(_BOUNDS, [target, *_arm(state)], reach=True)


def _table(state: Arrays, hidden: Arrays) -> Drawing:
    """The pads come from the first frame, where the policy sees them. Later they are rings."""
    goal, seen = hidden.get("target_pad", [None])[0], state["objects_visible"][:, 0] > 0
    pads = [
        Shape([place], PAD_RADIUS, tuple(rgb), goal=bool(i == goal), filled=seen, label=_PAD)
        for i, (place, rgb) in enumerate(zip(state["obj_pos"][0], state["obj_rgb"][0], strict=True))
    ]
    return Drawing(_BOUNDS, [*pads, *_arm(state)], reach=True)


def _arm(state: Arrays) -> list[Shape]:
    shoulder, tip = state["qpos"][:, 0], state["tip_pos"]
    elbow = UPPER * np.column_stack([np.cos(shoulder), np.sin(shoulder)])
    joints = np.stack([np.zeros_like(tip), elbow, tip], axis=1)
    return [Shape(joints, 0.011, trail=True), Shape([(0.0, 0.0)], 0.024)]


_AXES = (
    axis("delay", (2, 4, 8)),
    axis("action-noise", (0.5, 1.0, 2.0), rungs(8)),
    axis("state-noise", (0.03, 0.1, 0.3), rungs(2), inputs=["qpos", "qvel", "tip_pos"]),
)
_REACH_VARIANTS = *_AXES, without("no-goal", "target_pos")
_TABLE_VARIANTS = *_AXES, without("no-colours", "obj_rgb")

REACH = Traits(
    scene=_reach, variants=lambda _: _REACH_VARIANTS, self_contained=True, fast=True, portable=True
)
TABLE = Traits(
    scene=_table, variants=lambda _: _TABLE_VARIANTS, self_contained=True, fast=True, portable=True
)
