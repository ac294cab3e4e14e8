"""The perturbations that work on any simulator. They run beside it: import only NumPy here.

The order of their random draws is part of what a protocol measures, and must never change.
"""

import math
from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Arrays, Description, Floats, Frame, Ints, Task
from hylo.core.errors import BadInput, InfraFault, listed, unknown
from hylo.core.images import looks_like_image
from hylo.core.perturbation import Perturbation
from hylo.core.state_slice import state_slice

INSTRUCTION = "instruction"
IMAGES = "images"  # as an input: every camera

_AHEAD = 64  # steps of noise that are drawn at once, since a draw costs more than its numbers


class ActionDelay(Perturbation):
    always_acts, limits, neutral, unit = True, (0, 1000), 0, "steps"

    def __init__(self, levels: list[float]) -> None:
        super().__init__(levels)
        if odd := [level for level in levels if level != int(level)]:
            raise BadInput(f"params.levels: a delay is a whole number of steps, not {odd[0]:g}")

    def after_reset(self, frame: Frame) -> None:
        # A ring for each episode, into which an action is put at the step when it is due.
        holds = self.description.action_space.hold(len(self.level), None, frame.state)
        self._delay = self.level.astype(np.intp)
        self._ring = np.repeat(holds[np.newaxis], int(max(self.levels)) + 1, axis=0)

    def actions(self, rows: Ints, actions: Floats) -> Floats:
        ring = self._ring
        ring[(self._delay.take(rows) + self.step) % len(ring), rows] = actions
        due: Floats = ring[self.step % len(ring)].take(rows, 0)
        return due


class _Noise(Perturbation):
    always_acts, neutral = True, 0
    _scale: Floats  # of each number, at the level 1

    def after_reset(self, frame: Frame) -> None:
        self._drawn = np.zeros((_AHEAD, len(self.level), len(self._scale)))

    def _noise(self, rows: Ints) -> Floats:
        """This step's, for each of `rows`."""
        if not (place := self.step % _AHEAD):
            for row in rows.tolist():
                normal = self.rngs[row].standard_normal((_AHEAD, len(self._scale)))
                self._drawn[:, row] = normal * (self.level[row] * self._scale)
        noise: Floats = self._drawn[place].take(rows, 0)
        return noise


class ActionNoise(_Noise):
    limits, unit = (0, 10), "σ, of half the range"

    def __init__(self, levels: list[float]) -> None:
        super().__init__(levels)

    def check(self, task: Task, description: Description) -> None:
        if not _half_ranges(description).any():
            raise ValueError("its levels are shares of the actions' range, and these actions have no bounds")

    def before_reset(self) -> None:
        self._scale = _half_ranges(self.description)

    def actions(self, rows: Ints, actions: Floats) -> Floats:
        actions += self._noise(rows)
        return actions


def _half_ranges(description: Description) -> Floats:
    """0 where there is none. The largest float of single precision only stands for no bound."""
    half = np.array(description.action_space.high) / 2 - np.array(description.action_space.low) / 2
    return np.where(half < 1e30, half, 0.0)


class StateNoise(_Noise):
    limits, unit = (0, 1e6), "σ, in the state's units"

    def __init__(self, levels: list[float], inputs: list[str] | None = None) -> None:
        super().__init__(levels)
        self._inputs = _listed(inputs)

    def check(self, task: Task, description: Description) -> None:
        if not self._columns(description):
            raise ValueError("this simulator gives the policy no state")

    def before_reset(self) -> None:
        self._parts, first = [], 0
        for name, chosen in self._columns(self.description).items():
            self._parts.append((name, slice(first, first := first + len(chosen))))
        self._scale = np.concatenate(list(self._columns(self.description).values()), dtype=np.float64)

    def state(self, rows: Ints, state: Arrays) -> Arrays:
        noise = self._noise(rows)
        for name, part in self._parts:
            state[name] = state[name] + noise[:, part].reshape(state[name].shape)
        return state

    def _columns(self, description: Description) -> Arrays:
        return _chosen_columns(self._inputs or list(description.state), description, "state")


class ImageNoise(Perturbation):
    always_acts, limits, neutral, unit = True, (0, 1), 0, "σ, where white is 1"

    def __init__(self, levels: list[float], inputs: list[str] | None = None) -> None:
        super().__init__(levels)
        self._inputs = _listed(inputs) or [IMAGES]

    def check(self, task: Task, description: Description) -> None:
        if IMAGES in self._inputs and (unscaled := _pictured_states(description)):
            raise ValueError(
                f"{listed(unscaled)} looks like an image, but is not uint8, so its noise has no scale. Have "
                "the simulator give it as uint8, or name the cameras in params.inputs"
            )
        _cameras([IMAGES], description)
        for name in set(self._inputs) - {IMAGES, *description.cameras}:
            raise ValueError(f"params.inputs: {unknown('camera', name, description.cameras)}")

    def images(self, rows: Ints, images: Arrays) -> Arrays:
        noisy = {name: images[name].astype(np.float32) for name in _cameras(self._inputs, self.description)}
        for i, row in enumerate(rows.tolist()):
            rng, sigma = self.frame_rng(row), np.float32(255 * self.level[row])
            for image in noisy.values():
                image[i] += sigma * rng.standard_normal(image.shape[1:], np.float32)
        return images | {name: image.round().clip(0, 255).astype(np.uint8) for name, image in noisy.items()}


class _Removal(Perturbation):
    """Takes inputs away from the policy."""

    def __init__(self, inputs: list[str]) -> None:
        self._inputs = _listed(inputs)

    def check(self, task: Task, description: Description) -> None:
        self._find(description)
        self.always_acts = bool(self._cameras)
        if not self._states:
            self._trial_steps = 0

    def before_reset(self) -> None:
        self._find(self.description)

    def _find(self, description: Description) -> None:
        pictures = _pictured_states(description) if _means_all(self._inputs, description) else []
        self._cameras = _cameras(self._inputs, description) if description.cameras or not pictures else []
        others = {INSTRUCTION, IMAGES, *description.cameras} - description.state.keys()
        states = [*pictures, *(text for text in self._inputs if text not in others)]
        known = [INSTRUCTION, *description.cameras, *([IMAGES] if description.cameras else [])]
        self._states = {
            name: chosen.reshape(description.state[name])
            for name, chosen in _chosen_columns(states, description, "input", known).items()
        }


class Blank(_Removal):
    def instruction(self, row: int, text: str) -> str:
        return "" if INSTRUCTION in self._inputs else text

    def state(self, rows: Ints, state: Arrays) -> Arrays:
        for name, chosen in self._states.items():
            np.copyto(state[name], 0, casting="unsafe", where=chosen)
        return state

    def hides(self, camera: str) -> bool:
        return camera in self._cameras

    def images(self, rows: Ints, images: Arrays) -> Arrays:
        return images | {name: np.zeros_like(images[name]) for name in self._cameras}


class Freeze(_Removal):
    def __init__(self, inputs: list[str]) -> None:
        super().__init__(inputs)
        if INSTRUCTION in inputs:
            raise BadInput("params.inputs: an instruction is the same throughout; `blank` takes it away")

    def state(self, rows: Ints, state: Arrays) -> Arrays:
        if not self.step:
            self._first = {name: state[name].copy() for name in self._states}
            self._pictures: Arrays | None = None
        for name, chosen in self._states.items():
            np.copyto(state[name], self._first[name].take(rows, 0), where=chosen)
        return state

    def hides(self, camera: str) -> bool:
        return self.step > 0 and camera in self._cameras

    def images(self, rows: Ints, images: Arrays) -> Arrays:
        if not self.step:
            self._pictures = {name: images[name].copy() for name in self._cameras}
        if self._pictures is None and self._cameras:
            raise InfraFault("a frozen camera shows the episode's first frame, which was not drawn")
        return images | {name: first.take(rows, 0) for name, first in (self._pictures or {}).items()}


class Paraphrase(Perturbation):
    always_acts = True

    def __init__(self) -> None:
        pass

    def check(self, task: Task, description: Description) -> None:
        if not task.paraphrases:
            raise ValueError(f"the benchmark has no other wording of the task {task.id}")

    def instruction(self, row: int, text: str) -> str:
        return self.task.paraphrases[self.rngs[row].integers(len(self.task.paraphrases))]


def _listed(inputs: list[str] | None) -> list[str]:
    if inputs == []:
        raise BadInput("params.inputs is empty, so nothing would change; name an input")
    return inputs or []


def _means_all(inputs: Sequence[str], description: Description) -> bool:
    return IMAGES in inputs and IMAGES not in {*description.state, *description.cameras}


def _pictured_states(description: Description) -> list[str]:
    """A policy that is blinded must lose these too."""
    return [name for name, shape in description.state.items() if looks_like_image(shape)]


def _cameras(inputs: Sequence[str], description: Description) -> list[str]:
    every = _means_all(inputs, description)
    if every and not description.cameras:
        raise ValueError(f"this protocol has no camera; the policy gets {listed(description.state, 10)}")
    return sorted(name for name in description.cameras if every or name in inputs)


def _chosen_columns(
    inputs: Sequence[str], description: Description, kind: str, others: Sequence[str] = ()
) -> Arrays:
    """For each state that `inputs` name, in order of name, which of its flattened numbers they mean."""
    widths = {name: math.prod(shape) for name, shape in description.state.items()}
    chosen: Arrays = {}
    for text in inputs:
        try:
            name, columns = state_slice(text, widths, kind, others)
        except BadInput as error:
            raise BadInput(f"params.inputs: {error}") from None
        chosen.setdefault(name, np.zeros(widths[name], bool))[columns] = True
    return dict(sorted(chosen.items()))
