"""How a simulator shows an episode in videos, in plots and on the site. Imports only NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hylo.core.environment import Arrays, Bools, Floats


@dataclass(frozen=True)
class Shape:
    """A disc around one point, or a thick line through several, or a polygon.

    Args:
        points: (K, 2) for a shape that stays put, or (frames, K, 2) for one that moves.
        radius: the disc's radius, or half the line's width.
        rgb: its colour, from 0 to 1. None marks a part of the robot, which takes the policy's colour.
        goal: true for the place to reach, which gets an outline.
        trail: true to draw the path of its last point.
        filled: false draws a disc as a ring, say once the policy cannot see it. One flag, or one a frame.
        label: what the site's legend calls it.
        polygon: true fills the outline through the points, and ignores `radius`.
    """

    points: ArrayLike
    radius: float
    rgb: tuple[float, float, float] | None = None
    goal: bool = False
    trail: bool = False
    filled: ArrayLike = True
    label: str = ""
    polygon: bool = False

    def over_time(self, frames: int) -> tuple[Floats, Bools]:
        """`points` and `filled` with a row for each frame, or a ValueError that says what is wrong.

        Args:
            frames: the episode's steps, plus one.
        """
        points = np.asarray(self.points, np.float64)
        if (
            points.ndim < 2
            or points.shape[:-2] not in ((), (frames,))
            or points.shape[-1] != 2
            or not points.size
        ):
            raise ValueError(f"a shape's points must be (K, 2) or ({frames}, K, 2), not {points.shape}")
        if not (np.isfinite(points).all() and 0 < self.radius < np.inf):
            raise ValueError("a shape needs finite points and a radius above 0")
        if self.rgb is not None and not (len(self.rgb) == 3 and all(0 <= part <= 1 for part in self.rgb)):
            raise ValueError(f"a shape's rgb must be three numbers from 0 to 1, not {self.rgb}")
        filled = np.broadcast_to(np.asarray(self.filled, bool), frames)
        return np.broadcast_to(points, (frames, *points.shape[-2:])), filled


@dataclass(frozen=True)
class Drawing:
    """One episode seen from above, with x to the right and y up.

    Args:
        bounds: the part of the plane to show, as (left, bottom, right, top), in the units of the shapes.
        shapes: what to draw, from the back to the front.
        reach: true if the task is to bring the robot's tip, the last point of the shape with a trail, inside
            the goal's disc, in metres. The site then shows the distance left, and a close-up of the goal.
        y_down: true if y points down instead, as in an image.
    """

    bounds: tuple[float, float, float, float]
    shapes: Sequence[Shape]
    reach: bool = False
    y_down: bool = False

    def __post_init__(self) -> None:
        left, bottom, right, top = self.bounds
        if not (0 < right - left < np.inf and 0 < top - bottom < np.inf):
            raise ValueError(f"a drawing's bounds must be (left, bottom, right, top), not {self.bounds}")

    def upright(self) -> "Drawing":
        """The same picture, with y up."""
        if not self.y_down:
            return self
        left, bottom, right, top = self.bounds
        shapes = [replace(shape, points=np.multiply(shape.points, (1, -1))) for shape in self.shapes]
        return Drawing((left, -top, right, -bottom), shapes, self.reach)


# Takes an episode's state and its hidden state, each array with a row for each frame.
Scene = Callable[[Arrays, Arrays], Drawing]


def draw_trace(scene: Scene, trace: Arrays) -> Drawing:
    """What `scene` makes of an episode's trace."""

    def part(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in trace.items() if name.startswith(prefix)}

    return scene(part("state."), part("privileged."))
