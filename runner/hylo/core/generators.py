"""The random generators that a policy or a simulator draws from on its own. Imports only NumPy."""

import pickle
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hylo.core.reachable import reachable


class GeneratorStates:
    """The state of Python's, NumPy's and PyTorch's global generators, and of the given ones."""

    def __init__(self, generators: Iterable[Any] = ()) -> None:
        kind, key, *rest = np.random.get_state()
        # NumPy reads a list ten times as fast as an array.
        self._numpy: Any = (kind, np.asarray(key).tolist(), *rest)
        self._python, self._torch = random.getstate(), torch_state()
        self._own = [(one, pickle.dumps(one.__getstate__())) for one in generators]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GeneratorStates) and self._states() == other._states()

    def restore(self) -> None:
        np.random.set_state(self._numpy)
        random.setstate(self._python)
        if self._torch:
            torch = sys.modules["torch"]
            torch.set_rng_state(torch.frombuffer(self._torch, dtype=torch.uint8))
        for one, state in self._own:
            one.__setstate__(pickle.loads(state))

    @contextmanager
    def again(self) -> Iterator[None]:
        """The same numbers are drawn once more, and afterwards the generators go on where they were."""
        now = GeneratorStates(one for one, _ in self._own)
        self.restore()
        try:
            yield
        finally:
            now.restore()

    def _states(self) -> list[Any]:
        return [self._numpy, self._python, self._torch, *(state for _, state in self._own)]


def generators_of(policy: Any) -> list[Any]:
    kinds = np.random.BitGenerator, np.random.RandomState
    return [one for one in reachable(policy) if issubclass(type(one), kinds) or type(one) is random.Random]


def torch_state() -> bytearray | None:
    torch = sys.modules.get("torch")
    return bytearray(torch.get_rng_state().numpy()) if torch else None
