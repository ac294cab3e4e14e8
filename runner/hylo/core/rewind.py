"""Putting a policy's plain attributes back for a moment, as they were before its first episode."""

import pickle
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hylo.core.reachable import reachable
from hylo.core.sources import is_users

_MAX_ITEMS, _MAX_NUMBERS, _MAX_DEPTH = 1000, 100_000, 4


class Attributes:
    """Those of the user's own objects that hold numbers, text, small arrays or containers of these."""

    def __init__(self, policy: Any) -> None:
        own = (one for one in reachable(policy) if is_users(sys.modules.get(type(one).__module__)))
        places = (vars(one) for one in own if type(getattr(one, "__dict__", None)) is dict)
        self._first = [(place, set(place), _plain(place)) for place in places]

    def changed(self) -> bool:
        return any(_plain(place) != plain for place, _, plain in self._first)

    @contextmanager
    def rewound(self) -> Iterator[None]:
        """What holds something else by now, such as a model that was loaded late, stays as it is."""
        saved = [dict(place) for place, _, _ in self._first]
        try:
            for place, names, plain in self._first:
                for name, now in _plain(place).items():
                    if name not in names:
                        del place[name]
                    elif plain.get(name, now) != now:
                        place[name] = pickle.loads(plain[name])
            yield
        finally:
            for (place, _, _), values in zip(self._first, saved, strict=True):
                place.clear()
                place.update(values)


def _plain(place: dict[str, Any]) -> dict[str, bytes]:
    # A network's mode is ours to set.
    return {k: pickle.dumps(v) for k, v in place.items() if k != "training" and _is_plain(v, _MAX_DEPTH)}


def _is_plain(value: Any, depth: int) -> bool:
    kind = type(value)
    if kind in (list, tuple, set, deque, dict):
        items = [*value, *value.values()] if kind is dict else value
        return depth > 0 and len(value) <= _MAX_ITEMS and all(_is_plain(one, depth - 1) for one in items)
    if kind is np.ndarray:
        return bool(value.size <= _MAX_NUMBERS and not value.dtype.hasobject)
    if kind is getattr(sys.modules.get("torch"), "Tensor", None):
        return bool(value.numel() <= _MAX_NUMBERS)
    return value is None or kind in (bool, int, float, str) or issubclass(kind, np.number | np.bool_)
