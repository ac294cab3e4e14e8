"""The action bounds that a model was trained for, against a simulator's."""

from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Description
from hylo.core.errors import listed


def check_bounds(low: Sequence[float], high: Sequence[float], description: Description) -> None:
    space = description.action_space
    if len(low) != space.dim or not np.allclose([low, high], [space.low, space.high]):
        raise ValueError(
            f"the agent has {_told(low, high)}, but {description.task} has {_told(space.low, space.high)}. "
            "It was trained on another task, or behind a wrapper that scales its actions"
        )


def _told(low: Sequence[float], high: Sequence[float]) -> str:
    spans = dict.fromkeys(f"{one:g} to {other:g}" for one, other in zip(low, high, strict=True))
    return f"{len(low)} action(s) from {listed(spans)}"
