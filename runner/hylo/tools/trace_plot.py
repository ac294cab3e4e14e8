"""A picture of one episode: the path from above, and the actions over time."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadArgument
from hylo.core.files import replacing
from hylo.core.record import Record
from hylo.core.scene import Scene, Shape, draw_trace
from hylo.core.text import printable
from hylo.tools.drawing import colour_of

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".pdf": "PDF"}
_PATHS = ("state.tip_pos", "state.eef_pos")  # the usual names of the hand, for a simulator without a scene
_MAX_ACTION_DIMENSIONS = 16
_TICK_SPACINGS = [first * 10**power for power in range(9) for first in (1, 2, 5)]

# In pixels of the file. Pillow does not smooth lines, so we draw larger and then shrink.
_WIDTH, _HEIGHT, _TOP, _SIDE, _MARGIN, _ZOOM = 1120, 640, 84, 480, 40, 2
INK, FAINT, GREY = "#1f2933", "#dde2e8", "#8a96a3"
PATH, HOLD, INTERVENTION = "#0072b2", "#e69f00", "#cc00aa"


def save_plot(record: Record, trace: Arrays, scene: Scene | None, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS or path.is_dir():
        raise BadArgument(f"path {path}: name a file that ends in one of {', '.join(_FORMATS)}", "--plot")
    pen = _Pen()
    pen.text((_MARGIN, 28), f"{record.key}: {record.status} after {record.steps} steps", size=17)
    pen.text((_MARGIN, 54), record.instruction)
    left = _MARGIN
    if shapes := _shapes(trace, scene):
        _from_above(pen, trace, shapes)
        left += _SIDE + _MARGIN
    _over_time(pen, trace, left + 35)
    _legend(pen, record)
    with replacing(path) as stream:
        pen.image.reduce(_ZOOM).save(stream, _FORMATS[path.suffix.lower()])


class _Pen:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (_WIDTH * _ZOOM, _HEIGHT * _ZOOM), "white")
        self._draw = ImageDraw.Draw(self.image)

    def line(self, points: Any, colour: Any, width: float = 1) -> None:
        self._draw.line(_zoomed(points), colour, round(width * _ZOOM), joint="curve")

    def box(self, corners: Any, fill: str | None = None, outline: str | None = None) -> None:
        self._draw.rectangle(_zoomed(corners), fill, outline, _ZOOM)

    def disc(self, centre: Any, radius: float, fill: Any, outline: str | None = None) -> None:
        self._draw.ellipse(_zoomed(np.add(centre, [[-radius], [radius]])), fill, outline, 2 * _ZOOM)

    def cross(self, centre: Any) -> None:
        for stroke in ((5, 5), (5, -5)):
            self.line([np.subtract(centre, stroke), np.add(centre, stroke)], INTERVENTION, 2.5)

    def text(self, at: tuple[float, float], text: str, anchor: str = "lm", size: int = 14) -> None:
        font = ImageFont.load_default(size * _ZOOM)
        self._draw.text((at[0] * _ZOOM, at[1] * _ZOOM), printable(text[:150]), INK, font, anchor)


def _zoomed(points: Any) -> list[float]:
    flat: list[float] = (np.asarray(points, float).ravel() * _ZOOM).tolist()
    return flat


def _shapes(trace: Arrays, scene: Scene | None) -> Sequence[Shape]:
    if scene:
        # An episode may have ended before its first frame, and a trace need not keep the hidden state.
        with suppress(KeyError, ValueError):
            shapes = draw_trace(scene, trace).shapes
            for shape in shapes:
                shape.over_time(len(trace["step"]))
            return shapes
    hand = next((trace[name] for name in _PATHS if name in trace and trace[name].ndim == 2), None)
    if hand is None or hand.shape[1] < 2 or not np.isfinite(hand).all():
        return []
    return [Shape(hand[:, None, :2], 0.001, trail=True)]


def _from_above(pen: _Pen, trace: Arrays, shapes: Sequence[Shape]) -> None:
    """Each shape where it began and where it ended, and then the trails."""
    moving = [(shape, shape.over_time(len(trace["step"]))[0]) for shape in shapes]
    trails = [points[:, -1] for shape, points in moving if shape.trail]
    ends = [
        points[[0, -1]].reshape(-1, 2) + side * shape.radius for shape, points in moving for side in (-1, 1)
    ]
    low, high = (extreme(np.vstack([*trails, *ends]), axis=0) for extreme in (np.min, np.max))
    span = 1.15 * float((high - low).max())

    def place(points: Any) -> Floats:
        centred = (points - (low + high) / 2) * (_SIDE / span, -_SIDE / span)
        return np.asarray(centred + np.array([_MARGIN, _TOP]) + _SIDE / 2)

    pen.box([(_MARGIN, _TOP), (_MARGIN + _SIDE, _TOP + _SIDE)], outline=FAINT)
    pen.text((_MARGIN, _TOP + _SIDE + 16), f"From above, {span:.3g} units across; x points right and y up")
    for frame in (0, -1):
        # The robot goes behind, so that it hides no goal.
        for shape, points in sorted(moving, key=lambda pair: pair[0].rgb is not None):
            colour, radius = (colour_of(shape) or GREY) if frame else FAINT, shape.radius * _SIDE / span
            pixels = place(points[frame])
            if len(pixels) > 1:
                pen.line(pixels, colour, 2 * radius)
            for pixel in pixels:
                pen.disc(pixel, radius, colour, INK if shape.goal and frame else None)
    for path in map(place, trails):
        pen.line(path, PATH, 2.5)
        pen.disc(path[0], 7, "white", PATH)
        pen.disc(path[-1], 4, PATH)
        for point in path[trace["held"]]:
            pen.disc(point, 4, HOLD)
        for point in path[trace["intervened"]]:
            pen.cross(point)


def _over_time(pen: _Pen, trace: Arrays, left: int) -> None:
    actions = trace["executed"][:-1, :_MAX_ACTION_DIMENSIONS]
    actions = actions[np.isfinite(actions).all(axis=1)]
    right, bottom, steps = _WIDTH - _MARGIN, _TOP + _SIDE, len(trace["step"]) - 1
    edges = np.linspace(left, right, steps + 1) if steps else np.array([left])
    for step in trace["held"][:-1].nonzero()[0].tolist():
        pen.box([(edges[step], _TOP), (edges[step + 1], bottom)], "#fbeccb")
    height = _SIDE / actions.shape[1]
    for dimension, values in enumerate(actions.T):
        top, limit = _TOP + dimension * height, float(np.abs(values).max(initial=1.0))
        middle, reach = top + height / 2, 0.4 * height
        pen.box([(left, top), (right, top + height)], outline=FAINT)
        pen.line([(left, middle), (right, middle)], FAINT)
        for sign in (1, -1) if height > 50 else ():
            pen.text((left - 5, middle - sign * reach), f"{sign * limit:.2g}", "rm", 11)
        stairs = np.repeat(edges[: len(values) + 1], 2)[1:-1], np.repeat(middle - reach * values / limit, 2)
        pen.line(np.column_stack(stairs), PATH, 2)
        pen.text((left - 5, middle), f"action {dimension}", "rm", 12)
    for edge in edges[trace["intervened"]]:
        pen.line([(edge, _TOP), (edge, bottom)], INTERVENTION)
        pen.cross((edge, _TOP))
    for step in range(0, steps + 1, next(n for n in _TICK_SPACINGS if steps <= 12 * n)):
        pen.text((edges[step], bottom + 12), str(step), "mm", 11)
    pen.text(((left + right) / 2, bottom + 30), "step", "mm")


def _legend(pen: _Pen, record: Record) -> None:
    y = _HEIGHT - 22
    places = [(_MARGIN + 8 + offset, y) for offset in (0, 80, 160, 280)]
    pen.disc(places[0], 7, "white", PATH)
    pen.disc(places[1], 4, PATH)
    pen.disc(places[2], 4, HOLD)
    pen.cross(places[3])
    labels = "start", "end", f"holds: {record.holds}", f"interventions: {record.interventions}"
    for (x, _), label in zip(places, labels, strict=True):
        pen.text((x + 13, y), label)
