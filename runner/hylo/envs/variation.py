"""The perturbations that Meta-World and LIBERO carry out themselves. Import only NumPy here.

The order of their random draws is part of what a protocol measures, and must never change.
"""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from hylo.core.environment import Description, Task
from hylo.core.errors import BadInput
from hylo.core.perturbation import Perturbation

Rng: TypeAlias = np.random.Generator


@dataclass
class Variation:
    """How one episode's world differs from the clean one."""

    orbit: float = 0.0  # degrees
    light: float = 1.0
    friction: float = 1.0
    tints: list[tuple[float, int]] = field(default_factory=list)  # a share, and the seed of the colours
    starts: list[tuple[float, Rng]] = field(default_factory=list)  # a distance, and what draws its direction
    nudges: list[tuple[int, float, int]] = field(default_factory=list)  # a step, a distance and a side


class TakesVariations:
    """A simulator that takes variations for its next reset. None can last into the reset after that."""

    can_orbit = True

    def variation(self, row: int) -> Variation:
        found: Variation = vars(self).setdefault("_variations", {}).setdefault(row, Variation())
        return found

    def take_variations(self, size: int) -> list[Variation | None]:
        return list(map(vars(self).pop("_variations", {}).get, range(size)))


class _Varying(Perturbation):
    always_acts = True

    def __init__(self, levels: list[float]) -> None:
        super().__init__(levels)

    def before_reset(self) -> None:
        for row, (level, rng) in enumerate(zip(self.level.tolist(), self.rngs, strict=True)):
            if level != self.neutral:
                self._vary(self.simulator.variation(row), level, rng)

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        raise NotImplementedError


class _Visual(_Varying):
    def check(self, task: Task, description: Description) -> None:
        if not description.cameras:
            raise ValueError("it changes what a camera sees, and this protocol has no camera")


class CameraOrbit(_Visual):
    limits, neutral, unit = (0, 180), 0, "degrees"

    def check(self, task: Task, description: Description) -> None:
        super().check(task, description)
        if not self.simulator.can_orbit:
            raise ValueError("this camera is on the hand, so it cannot orbit the workspace")

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.orbit += level * _side(rng)


class Light(_Visual):
    limits, neutral, unit = (0, 10), 1, "times the usual"

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.light *= level


class Colours(_Visual):
    limits, neutral, unit = (0, 1), 0, "share of a random colour"

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.tints.append((level, int(rng.integers(2**63))))


class Friction(_Varying):
    limits, neutral, unit = (0.001, 100), 1, "times the usual"

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.friction *= level


class Start(_Varying):
    limits, neutral, unit = (0, 0.2), 0, "metres"

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.starts.append((level, rng))


class FarStart(Start):
    limits = (0, 0.45)


class Nudge(_Varying):
    limits, neutral, unit = (0, 0.2), 0, "metres"

    def __init__(self, levels: list[float], step: int = 20) -> None:
        super().__init__(levels)
        if step < 1:
            raise BadInput(f"params.step must be 1 or more, not {step}")
        self._when = step

    def check(self, task: Task, description: Description) -> None:
        if self._when >= task.max_steps:
            raise ValueError(f"params.step is {self._when}, and an episode ends after {task.max_steps} steps")

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.nudges.append((self._when, level, _side(rng)))


def _side(rng: Rng) -> int:
    return 2 * int(rng.integers(2)) - 1
