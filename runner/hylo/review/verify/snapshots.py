"""Keeps a few of the images that an episode's policy is given, for the site."""

from collections.abc import Collection, Sequence

from hylo.core.environment import Arrays
from hylo.core.policy import Batch

MAX_IMAGES = 40


class Snapshots:
    """For one block. `taken` gives each episode's images by step, evenly thinned, with the last one."""

    def __init__(self, keys: Sequence[str], wanted: Collection[str]) -> None:
        self._keys = keys
        self.taken: dict[str, list[tuple[int, Arrays]]] = {key: [] for key in keys if key in wanted}
        self._calls, self._strides = dict.fromkeys(self.taken, 0), dict.fromkeys(self.taken, 1)

    def take(self, obs: Batch) -> None:
        """Before each call of the policy, which may change its images."""
        for place, row in enumerate(obs.rows.tolist() if obs.images and self.taken else ()):
            if (kept := self.taken.get(key := self._keys[row])) is None:
                continue
            if len(kept) == MAX_IMAGES and not (self._calls[key] - 1) % self._strides[key]:
                kept[:] = [*kept[:-1:2], kept[-1]]
                self._strides[key] *= 2
            if kept and (self._calls[key] - 1) % self._strides[key]:
                kept.pop()  # it was kept only in case it was the last
            kept.append((obs.step, {name: images[place].copy() for name, images in obs.images.items()}))
            self._calls[key] += 1
