"""The perturbations of a MuJoCo simulator, which each fill in a `Variation`. Import only NumPy here.

The order of their random draws is part of what a protocol measures, and must never change.
"""

import math
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from hylo.core.environment import RUNNING, Description, Environment, Frame, Task
from hylo.core.errors import BadInput
from hylo.core.perturbation import Perturbation
from hylo.core.refs import user_traceback
from hylo.envs.any_mujoco import VariedSimulator
from hylo.envs.variation import Rng, TakesVariations, Variation

_PUSH_AFTER_S = 0.5  # early, since a success or a fall may end an episode long before its limit


class _Varying(Perturbation):
    always_acts = True
    _draws: ClassVar[bool] = True  # random numbers, so that episodes of one level differ too

    def __init__(self, levels: list[float]) -> None:
        super().__init__(levels)

    def before_reset(self) -> None:
        for row, (level, rng) in enumerate(zip(self.level.tolist(), self.rngs, strict=True)):
            if level != self.neutral:
                self._vary(self._taker.variation(row), level, rng)

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        raise NotImplementedError

    def _driving(self, simulator: Environment) -> Environment:
        self._taker: Any = simulator if isinstance(simulator, TakesVariations) else VariedSimulator(simulator)
        if isinstance(self._taker, VariedSimulator) and (self._draws or len(set(self.levels)) > 1):
            self._taker.keeps_blocks = False
        driven: Environment = self._taker
        return driven


class _Axis(_Varying):
    """One that any MuJoCo simulator may have. Whether this one does shows in a short episode."""

    _name: ClassVar[str]
    _sample: ClassVar[dict[str, Any]]  # the variation of that episode
    _idle: ClassVar[str] = ""  # the fault if it looks like the clean one, where it cannot

    def check(self, task: Task, description: Description) -> None:
        if self._name in self._taker.proven_axes:
            return
        try:
            clean = self._tried(task, description, {}) if self._idle else []
            varied = self._tried(task, description, self._sample)
            if clean:
                self._judge(clean, varied)
        except ValueError as error:
            raise ValueError(f"it cannot act on {task.id}: {error}") from None
        except Exception as error:
            raise ValueError(f"{task.id} raised when it was tried:\n{user_traceback(error)}") from None

    def _judge(self, clean: list[Frame], varied: list[Frame]) -> None:
        if len(clean) == len(varied) and all(map(_alike, _arrays(clean), _arrays(varied))):
            raise ValueError(self._idle)

    def _tried(self, task: Task, description: Description, sample: dict[str, Any]) -> list[Frame]:
        vars(self._taker.variation(0)).update(sample)
        render = bool(self._idle and description.cameras)
        frames = [deepcopy(self._taker.reset(task, [0], render)[0])]
        middle = np.mean(description.action_space.finite_bounds(), axis=0)
        while len(frames) < 3 and frames[-1].outcome[0] == RUNNING:
            frames.append(deepcopy(self._taker.step(np.zeros(1, np.intp), middle[np.newaxis], render)))
        return frames


class _Visual(_Axis):
    _idle = "its images stay as they are. It must draw them by calling `mujoco.mjv_updateScene`"

    def check(self, task: Task, description: Description) -> None:
        if not description.cameras:
            raise ValueError("it changes what a camera sees, and this protocol has no camera")
        super().check(task, description)

    def _judge(self, clean: list[Frame], varied: list[Frame]) -> None:
        super()._judge(clean, varied)
        ours, theirs = (
            [(one.outcome.tolist(), repr(one.score)) for one in frames] for frames in (clean, varied)
        )
        if ours != theirs:
            raise ValueError("its success or its score goes by its own images, so the rules would change too")


class CameraOrbit(_Visual):
    limits, neutral, unit = (0, 180), 0, "degrees"
    _name, _sample = "camera", {"orbit": 30}
    _idle = f"{_Visual._idle}, from a camera that is not on the robot"

    def check(self, task: Task, description: Description) -> None:
        super().check(task, description)
        if not self._taker.can_orbit:
            raise ValueError("this camera is on the hand, so it cannot orbit the workspace")

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.orbit += level * _side(rng)


class Light(_Visual):
    limits, neutral, unit = (0, 10), 1, "times the usual"
    _name, _sample, _draws = "light", {"light": 0.5}, False

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.light *= level


class Colours(_Visual):
    limits, neutral, unit = (0, 1), 0, "share of a random colour"
    _name, _sample = "colours", {"tints": [(0.5, 0)]}

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.tints.append((level, int(rng.integers(2**63))))


class Mass(_Axis):
    limits, neutral, unit = (0.01, 100), 1, "times the usual"
    _name, _sample, _draws = "mass", {"mass": 2}, False

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.mass *= level


class Friction(_Axis):
    always_acts = False  # things that could touch may never do so
    limits, neutral, unit = (0.001, 100), 1, "times the usual"
    _name, _sample, _draws = "friction", {"friction": 0.5}, False

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.friction *= level


class EveryFriction(Friction):
    """Meta-World's, which was released with rolling and torsional friction too."""

    always_acts = True

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.friction *= level
        variation.rolling_friction *= level


class Strength(_Axis):
    always_acts = False  # the actions may bypass the actuators
    limits, neutral, unit = (0, 10), 1, "times the usual"
    _name, _sample, _draws = "strength", {"strength": 0.5}, False

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.strength *= level


class Push(_Axis):
    limits, neutral, unit = (0, 20), 0, "metres a second"
    _name, _sample = "push", {"pushes": [(0, 0.1, 1.0)]}
    _idle = "a push does not show in its states or images, as when each step sets the velocities anew"

    def __init__(self, levels: list[float], step: int | None = None) -> None:
        super().__init__(levels)
        self._when = step

    def check(self, task: Task, description: Description) -> None:
        _check_step(self._step(task, description), task)
        super().check(task, description)

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.pushes.append((self._step(self.task, self.description), level, rng.uniform(0, 2 * math.pi)))

    def _step(self, task: Task, description: Description) -> int:
        usual = max(1, min(int(_PUSH_AFTER_S * description.hz + 1e-6), task.max_steps // 4))
        return usual if self._when is None else self._when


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
        self._when = step

    def check(self, task: Task, description: Description) -> None:
        _check_step(self._when, task)

    def _vary(self, variation: Variation, level: float, rng: Rng) -> None:
        variation.nudges.append((self._when, level, _side(rng)))


def _arrays(frames: list[Frame]) -> list[Any]:
    return [
        array for one in frames for part in (one.state, one.privileged, one.images) for array in part.values()
    ]


def _alike(first: Any, second: Any) -> bool:
    """A GPU draws a few stray pixels."""
    if first.dtype == np.uint8 and first.ndim > 2:
        return bool((np.abs(first.astype(np.int16) - second) > 8).mean() <= 5e-4)
    return np.array_equal(first, second, equal_nan=True)


def _check_step(step: int, task: Task) -> None:
    if step < 1:
        raise BadInput(f"params.step must be 1 or more, not {step}")
    if step >= task.max_steps:
        raise ValueError(f"params.step is {step}, and an episode ends after {task.max_steps} steps")


def _side(rng: Rng) -> int:
    return 2 * int(rng.integers(2)) - 1
