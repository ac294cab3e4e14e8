"""Gives each episode of a batch its own noise, wherever in a model it is drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode


class EpisodeNoise(TorchFunctionMode):  # type: ignore[misc]
    """While it is entered, row i of what PyTorch draws comes from `generators[i]`, on any device.

    Other kinds of draws come from the global generator, which is seeded from these.
    """

    def __init__(self, generators: Sequence[np.random.Generator]) -> None:
        super().__init__()
        self._generators = generators
        torch.manual_seed(sum(int(generator.integers(2**32)) for generator in generators))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        drawn = func(*args, **(kwargs or {}))
        if func not in _DRAWS or not drawn.ndim or len(drawn) % len(self._generators):
            return drawn
        names, draw = _DRAWS[func]
        given = dict(zip(names, args, strict=False)) | (kwargs or {})
        return drawn.copy_(draw(self, drawn, given))

    def _rows(self, method: str, like: Any) -> Any:
        shape = (len(like) // len(self._generators), *like.shape[1:])
        rows = [getattr(generator, method)(shape) for generator in self._generators]
        return torch.from_numpy(np.concatenate(rows).astype(np.float32)).to(like.device)

    def _normal(self, drawn: Any, given: dict[str, Any]) -> Any:
        return given.get("mean", 0.0) + given.get("std", 1.0) * self._rows("standard_normal", drawn)

    def _uniform(self, drawn: Any, given: dict[str, Any]) -> Any:
        return self._rows("random", drawn)

    def _choice(self, drawn: Any, given: dict[str, Any]) -> Any:
        """One choice a row, as the winner of a race of exponential clocks."""
        if drawn.shape[1:] != (1,):
            return drawn
        return (given["input"] / self._rows("standard_exponential", given["input"])).argmax(1, keepdim=True)


# The names of the positional arguments that matter, and what draws instead.
_DRAWS: dict[Any, tuple[tuple[str, ...], Any]] = {
    torch.randn: ((), EpisodeNoise._normal),
    torch.randn_like: ((), EpisodeNoise._normal),
    torch.normal: (("mean", "std"), EpisodeNoise._normal),
    torch.rand: ((), EpisodeNoise._uniform),
    torch.rand_like: ((), EpisodeNoise._uniform),
    torch.multinomial: (("input",), EpisodeNoise._choice),
}
