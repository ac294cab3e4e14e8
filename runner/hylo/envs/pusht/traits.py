"""What the PushT benchmark and environment declare, and how they look from above."""

import numpy as np

from hylo.core.environment import Arrays, Floats
from hylo.core.scene import Drawing, Shape
from hylo.core.traits import Traits
from hylo.core.variant import IMAGE_NOISE, axis, rungs, without
from hylo.envs.pusht.simulator import SIDE

_PUSHER_RADIUS = 15.0
# The corners of the block, in its own frame.
_OUTLINE = np.array([-60, 60, 60 + 30j, 15 + 30j, 15 + 120j, -15 + 120j, -15 + 30j, -60 + 30j])
_GOAL = np.array([256, 256, np.pi / 4])


def _scene(state: Arrays, hidden: Arrays) -> Drawing:
    shapes = [Shape(_tee(_GOAL), 1, (0.56, 0.85, 0.56), goal=True, label="the target", polygon=True)]
    if "block_pose" in hidden:
        shapes.append(
            Shape(_tee(hidden["block_pose"]), 1, (0.55, 0.61, 0.68), label="the block", polygon=True)
        )
    pusher = Shape(state["agent_pos"][:, None], _PUSHER_RADIUS, trail=True, label="the pusher")
    return Drawing((0, 0, SIDE, SIDE), [*shapes, pusher], y_down=True)


def _tee(pose: Floats) -> Floats:
    x, y, angle = pose.T[..., None]
    corners = x + 1j * y + np.exp(1j * angle) * _OUTLINE
    return np.stack([corners.real, corners.imag], axis=-1)


_VARIANTS = (
    axis("delay", (1, 2, 4)),
    axis("action-noise", (0.02, 0.05, 0.15), rungs(1)),
    axis("state-noise", (3, 10, 30), rungs(128)),
    IMAGE_NOISE,
    without("no-state", "agent_pos"),
)

PUSHT = Traits(runtime="pusht-sim", scene=_scene, variants=lambda _: _VARIANTS, self_contained=True)
