"""Which of a policy's inputs are pictures, and how to look at one. Imports only NumPy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MIN_SIDE = 16


def looks_like_image(shape: Sequence[int]) -> bool:
    """Two long axes side by side, as in a depth map or an image that was scaled to floats."""
    return any(min(sides) >= _MIN_SIDE for sides in pairwise(shape))


def as_picture(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Height × width × 3, of the newest frame of a stack. Channels may come first, or be one."""
    image = np.atleast_3d(image[(-1,) * max(image.ndim - 3, 0)])
    if image.shape[2] > 4:
        image = np.moveaxis(image[-3:] if len(image) % 3 == 0 else image[-1:], 0, 2)
    return np.ascontiguousarray(
        np.broadcast_to(image[..., : 3 if image.shape[2] >= 3 else 1], (*image.shape[:2], 3))
    )
