"""Boxes, spheres and their kin as triangles. It may run in a runtime: import only NumPy."""

import numpy as np

from hylo.core.environment import Floats, Ints

Mesh = tuple[Floats, Ints]

_AROUND, _DOWN = 24, 12


def box(half: Floats) -> Mesh:
    corners = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners * half, _triangles(np.array(sides))


def ellipsoid(radii: Floats) -> Mesh:
    angles = np.linspace(0, np.pi, _DOWN + 1)
    vertices, faces = _turned(np.sin(angles), np.cos(angles))
    return vertices * radii, faces


def capsule(radius: float, half: float) -> Mesh:
    angles = np.linspace(0, np.pi / 2, _DOWN // 2 + 1)
    radii, heights = radius * np.sin(angles), half + radius * np.cos(angles)
    return _turned(np.r_[radii, radii[::-1]], np.r_[heights, -heights[::-1]])


def cylinder(radius: float, half: float) -> Mesh:
    return _turned(np.array([0, radius, radius, 0]), np.array([half, half, -half, -half]))


def terrain(heights: Floats, half_x: float, half_y: float) -> Mesh:
    """`heights` has a row for each y."""
    rows, columns = heights.shape
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    vertices, faces = _grid(np.stack([x, y, heights], axis=2))
    return vertices, faces[:, ::-1]


def _turned(radii: Floats, heights: Floats) -> Mesh:
    """A profile, from the top down, turned about z."""
    circle = radii[:, None] * np.exp(2j * np.pi * np.arange(_AROUND + 1) / _AROUND)
    return _grid(np.stack([circle.real, circle.imag, heights[:, None].repeat(_AROUND + 1, 1)], axis=2))


def _grid(points: Floats) -> Mesh:
    at = np.arange(points.size // 3).reshape(points.shape[:2])
    squares = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], axis=2)
    return points.reshape(-1, 3), _triangles(squares.reshape(-1, 4))


def _triangles(squares: Ints) -> Ints:
    return squares[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
