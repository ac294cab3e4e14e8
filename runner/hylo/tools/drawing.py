"""The arm scenes from straight above. Drawn from their state, so no OpenGL is needed."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hylo.core.arm import PAD_RADIUS, TARGET_RADIUS, UPPER
from hylo.core.environment import Frame

_SIZE, _SMOOTHING = 384, 2
_HALF_WIDTH = 0.62  # metres
_SCALE = _SIZE * _SMOOTHING / (2 * _HALF_WIDTH)
_LINK_RADIUS = 0.018
_FLOOR, _LINK, _JOINT, _RED = (244, 243, 239), (110, 122, 138), (45, 52, 64), (217, 26, 26)


def draw_arm(frame: Frame) -> NDArray[np.uint8]:
    """The first episode of `frame`. A pad that the policy can no longer see is a ring."""
    image = Image.new("RGB", (_SIZE * _SMOOTHING,) * 2, _FLOOR)
    pen = ImageDraw.Draw(image)
    state = {name: array[0] for name, array in (frame.privileged | frame.state).items()}
    if "target_pos" in state:
        pen.ellipse(_box(state["target_pos"], TARGET_RADIUS), _RED)
    for place, rgb in zip(state.get("pad_pos", ()), state.get("pad_rgb", ()), strict=True):
        colour = tuple(round(255 * part) for part in rgb)
        pen.ellipse(_box(place, PAD_RADIUS), colour if state["objects_visible"][0] else None, colour, 6)
    shoulder = state["qpos"][0]
    joints = [(0.0, 0.0), (UPPER * math.cos(shoulder), UPPER * math.sin(shoulder))]
    pen.line([_pixel(place) for place in (*joints, state["tip_pos"])], _LINK, round(_LINK_RADIUS * _SCALE))
    for place in joints:
        pen.ellipse(_box(place, _LINK_RADIUS), _JOINT)
    pen.ellipse(_box(state["tip_pos"], 0.6 * _LINK_RADIUS), _JOINT)
    return np.asarray(image.reduce(_SMOOTHING))


def _pixel(place: Sequence[float]) -> tuple[float, float]:
    return (_HALF_WIDTH + place[0]) * _SCALE, (_HALF_WIDTH - place[1]) * _SCALE


def _box(place: Sequence[float], radius: float) -> tuple[float, float, float, float]:
    (x, y), reach = _pixel(place), radius * _SCALE
    return x - reach, y - reach, x + reach, y + reach
