"""What the PushT benchmark and environment declare, and how they look from above."""

import numpy as np

from hylo.core.environment import Arrays, Floats
from hylo.core.scene import Drawing, Shape
from hylo.core.traits import Traits
from hylo.envs.pusht.simulator import SIDE

_RADIUS = 15.0  # of the pusher, and half the width of the block's bars
_MIDLINE = np.array([-45 + 15j, 45 + 15j, 15j, 105j])  # of those bars, in the block's own frame
_GOAL = np.array([256, 256, np.pi / 4])


def _scene(state: Arrays, hidden: Arrays) -> Drawing:
    shapes = [Shape(_tee(_GOAL), _RADIUS, (0.56, 0.85, 0.56), goal=True, label="the target")]
    if "block_pose" in hidden:
        shapes.append(Shape(_tee(hidden["block_pose"]), _RADIUS, (0.55, 0.61, 0.68), label="the block"))
    x, y = state["agent_pos"].T
    pusher = Shape(_upright((x + 1j * y)[:, None]), _RADIUS, trail=True, label="the pusher")
    return Drawing((0, 0, SIDE, SIDE), [*shapes, pusher])


def _tee(pose: Floats) -> Floats:
    x, y, angle = pose.T[..., None]
    return _upright(x + 1j * y + np.exp(1j * angle) * _MIDLINE)


def _upright(points: np.ndarray) -> Floats:
    """PushT's y points down, as in its image."""
    return np.stack([points.real, SIDE - points.imag], axis=-1)


PUSHT = Traits(runtime="pusht-sim", scene=_scene, self_contained=True)
