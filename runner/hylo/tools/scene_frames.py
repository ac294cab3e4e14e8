"""A scene's drawing as the frames of a video. It needs no OpenGL."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hylo.core.scene import Drawing

_SIZE = 384  # pixels of the longer side
_SMOOTHING = 2  # Pillow does not smooth lines, so we draw larger and then shrink
_FLOOR, _ROBOT = (244, 243, 239), (55, 62, 76)


def pictures(drawing: Drawing, frames: int, shown: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
    drawing = drawing.upright()
    left, bottom, right, top = drawing.bounds
    scale = _SIZE * _SMOOTHING / max(right - left, top - bottom)
    width, height = (max(round(side * scale), _SMOOTHING) for side in (right - left, top - bottom))
    moving = [(shape, *shape.over_time(frames)) for shape in drawing.shapes]
    for frame in shown:
        image = Image.new("RGB", (width, height), _FLOOR)
        pen = ImageDraw.Draw(image)
        for shape, points, filled in moving:
            pixels = (points[frame] - (left, top)) * (scale, -scale)
            colour = _ROBOT if shape.rgb is None else tuple(int(255 * part) for part in shape.rgb)
            if shape.polygon:
                pen.polygon(pixels.ravel().tolist(), colour)
                continue
            radius = shape.radius * scale
            if len(pixels) > 1:
                pen.line(pixels.ravel().tolist(), colour, round(2 * radius))
            for x, y in pixels.tolist():
                box = x - radius, y - radius, x + radius, y + radius
                pen.ellipse(box, colour if filled[frame] else None, colour, 3 * _SMOOTHING)
        yield np.asarray(image.reduce(_SMOOTHING))
