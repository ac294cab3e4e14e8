"""The built-in guards. Each works on a block: actions are (N, A), and states have a row an episode."""

import math
from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Arrays, Bools, Description, Floats
from hylo.core.errors import BadInput, unknown


class DeltaLimit:
    def __init__(self, max_delta: float | list[float]) -> None:
        self._limit = np.asarray(max_delta, np.float64)
        if (self._limit < 0).any():
            raise BadInput("max_delta cannot be negative")

    def check(self, description: Description) -> None:
        dim = description.action_space.dim
        if self._limit.shape not in ((), (dim,)):
            raise BadInput(f"max_delta has {self._limit.size} numbers; give one, or one for each of {dim}")

    def apply(self, actions: Floats, state: Arrays, last: Floats | None) -> Floats:
        if last is None:
            return actions
        return np.minimum(np.maximum(actions, last - self._limit), last + self._limit)


class NormLimit:
    def __init__(self, max_norm: float, dims: list[int] | None = None) -> None:
        if max_norm <= 0:
            raise BadInput("max_norm must be above 0")
        self._limit, self._dims = max_norm, dims

    def check(self, description: Description) -> None:
        _check_dims("dims", self._dims or (), description)

    def apply(self, actions: Floats, state: Arrays, last: Floats | None) -> Floats:
        dims = slice(None) if self._dims is None else self._dims
        norm = np.linalg.norm(actions[:, dims], axis=1, keepdims=True)
        limited = actions.copy()
        limited[:, dims] *= self._limit / np.maximum(norm, self._limit)
        return limited


class _Box:
    """A box over the first axes of one state, where axis i is moved by `action_dims[i]`."""

    def __init__(self, state_key: str, low: list[float], high: list[float], action_dims: list[int]) -> None:
        if not len(low) == len(high) == len(action_dims) > 0:
            raise BadInput("low, high and action_dims must each have one entry for each axis")
        self._key, self._dims = state_key, action_dims
        self._low, self._high = np.array(low), np.array(high)
        if (self._low > self._high).any():
            raise BadInput("low lies above high; swap them")

    def check(self, description: Description) -> None:
        if self._key not in description.state:
            raise BadInput(unknown("state_key", self._key, description.state))
        if (size := math.prod(description.state[self._key])) < len(self._dims):
            raise BadInput(f"the box has {len(self._dims)} axes, but {self._key} has only {size} numbers")
        _check_dims("action_dims", self._dims, description)

    def _position(self, state: Arrays) -> Floats:
        return state[self._key].reshape(len(state[self._key]), -1)[:, : len(self._dims)]

    def _zeroed(self, actions: Floats, where: Bools) -> Floats:
        guarded = actions.copy()
        guarded[:, self._dims] = np.where(where, 0.0, actions[:, self._dims])
        return guarded


class Workspace(_Box):
    def apply(self, actions: Floats, state: Arrays, last: Floats | None) -> Floats:
        position, motion = self._position(state), actions[:, self._dims]
        outward = ((position < self._low) & (motion < 0)) | ((position > self._high) & (motion > 0))
        return self._zeroed(actions, outward)


class KeepOut(_Box):
    def __init__(
        self, state_key: str, low: list[float], high: list[float], action_dims: list[int], margin: float = 0.0
    ) -> None:
        super().__init__(state_key, low, high, action_dims)
        self._low, self._high = self._low - margin, self._high + margin

    def apply(self, actions: Floats, state: Arrays, last: Floats | None) -> Floats:
        goal = self._position(state) + actions[:, self._dims]
        inside = np.all((goal >= self._low) & (goal <= self._high), axis=1, keepdims=True)
        return self._zeroed(actions, inside)


def _check_dims(name: str, dims: Sequence[int], description: Description) -> None:
    size = description.action_space.dim
    if len(set(dims)) < len(dims) or not all(0 <= dim < size for dim in dims):
        raise BadInput(f"{name} must be different action dimensions from 0 to {size - 1}, not {list(dims)}")
