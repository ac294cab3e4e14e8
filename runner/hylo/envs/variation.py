"""How an episode's MuJoCo world differs from the clean one, and who takes that. Import only NumPy here."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from hylo.core.errors import BadInput

Rng: TypeAlias = np.random.Generator


class CannotVary(BadInput):
    """This simulator offers a variation nothing to act on."""


@dataclass
class Variation:
    """How one episode's world differs from the clean one."""

    orbit: float = 0.0  # degrees
    light: float = 1.0
    tints: list[tuple[float, int]] = field(default_factory=list)  # a share, and the seed of the colours
    mass: float = 1.0
    friction: float = 1.0  # sliding
    rolling_friction: float = 1.0  # and torsional
    strength: float = 1.0
    pushes: list[tuple[int, float, float]] = field(default_factory=list)  # a step, a speed and a heading
    starts: list[tuple[float, Rng]] = field(default_factory=list)  # a distance, and what draws its direction
    nudges: list[tuple[int, float, int]] = field(default_factory=list)  # a step, a distance and a side

    @property
    def changes_looks(self) -> bool:
        return bool(self.orbit or self.light != 1 or self.tints)

    @property
    def changes_physics(self) -> bool:
        return bool(self.pushes) or {self.mass, self.friction, self.rolling_friction, self.strength} != {1}


class TakesVariations:
    """A simulator that takes variations for its next reset. None can last into the reset after that."""

    can_orbit = True
    proven_axes: tuple[str, ...] = ()  # they act on every task, so none need be loaded to check them

    def variation(self, row: int) -> Variation:
        found: Variation = vars(self).setdefault("_variations", {}).setdefault(row, Variation())
        return found

    def take_variations(self, size: int) -> list[Variation | None]:
        return list(map(vars(self).pop("_variations", {}).get, range(size)))
