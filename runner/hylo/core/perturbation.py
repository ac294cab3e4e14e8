"""Perturbations, and the wrapper that applies them. It runs beside the simulator: import only NumPy."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from hylo.core.digest import perturbation_seed
from hylo.core.environment import Arrays, Description, Environment, Floats, Frame, Ints, Task, episode_key
from hylo.core.errors import BadInput

MAX_LEVELS = 100


def level_of(levels: Sequence[float], seed: int) -> float:
    """The level that the episodes with this seed meet."""
    return levels[seed % len(levels)]


class Perturbation:
    """A disturbance of a simulator's episodes. Override the methods that you need.

    Its constructor takes the params of its entry in the protocol's `perturb`. It is built where the simulator
    runs. Episodes come in blocks, so arrays have a row for each, and `rows` are their positions in the block.
    From `before_reset` on, these attributes describe the block:

    - `simulator`: the environment, whose world it may change;
    - `task` and `description`;
    - `level`: each episode's level, as an array;
    - `rngs`: each episode's generator. Draw from no other, and never more or less for what a policy does;
    - `step`: the steps since the episodes began.

    Nothing that it changes may last into the next block. Before a run, random actions must show that it
    changes something. If they cannot, because it waits for a grasp, say, declare `always_acts = True`.

    Args:
        levels: its strengths. The episode with the seed s takes `levels[s % len(levels)]`.
    """

    always_acts = False
    limits: ClassVar[tuple[float, float]] = (-math.inf, math.inf)  # of a level
    neutral: ClassVar[float | None] = None  # the level that changes nothing
    unit: ClassVar[str] = ""  # of a level, for messages and reports
    levels: Sequence[float] = (1.0,)
    _trial_steps = 1000  # within which it shows

    simulator: Any
    task: Task
    description: Description
    level: Floats
    rngs: list[np.random.Generator]
    step: int

    def __init__(self, levels: Any = (1.0,)) -> None:
        numbers = isinstance(levels, list | tuple) and all(type(one) in (int, float) for one in levels)
        if not numbers or not 0 < len(levels) <= MAX_LEVELS:
            raise BadInput(f"params.levels must be a list of 1 to {MAX_LEVELS} numbers, not {levels!r:.60}")
        low, high = self.limits
        for level in levels:
            if not low <= level <= high:
                raise BadInput(
                    f"params.levels: {level} is out of range; give {low:g} to {high:g} ({self.unit})"
                )
        if set(levels) == {self.neutral}:
            raise BadInput(f"params.levels: a level of {self.neutral:g} changes nothing; give another")
        self.levels = levels

    def check(self, task: Task, description: Description) -> None:
        """Raise ValueError, before the run, if it cannot act on a task.

        Args:
            task: one of the protocol's tasks.
            description: what the simulator says of it.
        """

    def before_reset(self) -> None:
        """Called before the simulator starts a block."""

    def after_reset(self, frame: Frame) -> None:
        """Called once the simulator has started a block.

        Args:
            frame: the true first frame, which must not be changed.
        """

    def instruction(self, row: int, text: str) -> str:
        """Return what an episode's policy is told.

        Args:
            row: the episode.
            text: what it would be told.
        """
        return text

    def actions(self, rows: Ints, actions: Floats) -> Floats:
        """Return what the simulator gets. It is called before each step, so it can change the world too.

        Args:
            rows: the episodes that still run.
            actions: a copy of their shielded actions. The result is clipped to the bounds.
        """
        return actions

    def state(self, rows: Ints, state: Arrays) -> Arrays:
        """Return the states that the policy is shown. It is called for every frame.

        Args:
            rows: the episodes that still run.
            state: a copy of what it would be shown.
        """
        return state

    def images(self, rows: Ints, images: Arrays) -> Arrays:
        """Return the images that the policy is shown.

        It is called only for frames that are drawn, so take its random numbers from `frame_rng`.

        Args:
            rows: the episodes that still run.
            images: what it would be shown.
        """
        return images

    def hides(self, camera: str) -> bool:
        """Whether `images` replaces this camera's next frame unseen, so that it need not be drawn.

        Args:
            camera: the camera's name.
        """
        return False

    def frame_rng(self, row: int) -> np.random.Generator:
        """A generator for one episode at this step, whichever other frames are drawn.

        Args:
            row: the episode.
        """
        return np.random.default_rng([self._seeds[row], 1 + self.step])

    def _driving(self, simulator: Environment) -> Environment:
        """What must play the episodes: `simulator`, or a wrapper of it."""
        return simulator

    def _begin(self, task: Task, description: Description, seeds: Sequence[int], noise: list[int]) -> None:
        self.task, self.description, self.step, self._seeds = task, description, 0, noise
        self.level = np.array([level_of(self.levels, seed) for seed in seeds], np.float64)
        self.rngs = list(map(np.random.default_rng, noise))
        self.before_reset()


class Perturbed:
    """A simulator under a protocol's perturbations, each applied after those before it."""

    def __init__(self, simulator: Environment, seed: int) -> None:
        self._bare, self._simulator, self._seed = simulator, simulator, seed
        self._labels: list[str] = []
        self._all: list[Perturbation] = []
        self._acting: list[Perturbation] = []
        self._showing: list[Perturbation] = []
        self._descriptions: dict[str, Description] = {}
        self.close = simulator.close
        self.stage = getattr(simulator, "stage", None)

    def add(self, perturbation: Any, label: str) -> None:
        if not isinstance(perturbation, Perturbation):
            raise BadInput(f"{label}: it must be a subclass of hylo.bench.Perturbation")
        perturbation.simulator, self._simulator = self._bare, perturbation._driving(self._simulator)
        self._labels.append(label)
        self._all.append(perturbation)
        self._acting, self._showing = (
            [one for one in self._all if getattr(type(one), hook) is not getattr(Perturbation, hook)]
            for hook in ("actions", "state")
        )

    def trial_steps(self) -> list[int | None]:
        """For each, how long to look for its effect before a run. None where there is no doubt."""
        return [None if one.always_acts else one._trial_steps for one in self._all]

    def describe(self, task: Task) -> Description:
        if task.id not in self._descriptions:
            description = self._simulator.describe(task)
            for label, one in zip(self._labels, self._all, strict=True):
                try:
                    one.check(task, description)
                except ValueError as error:
                    raise BadInput(f"{label}: {error}", kind="perturbation") from None
            self._descriptions[task.id] = description
        return self._descriptions[task.id]

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        described = self.describe(task)
        self._cameras = described.cameras
        self._low, self._high = np.array([described.action_space.low, described.action_space.high])
        self._steps = [0] * len(seeds)
        keys = [episode_key(task.id, seed) for seed in seeds]
        for place, one in enumerate(self._all):
            one._begin(task, described, seeds, [perturbation_seed(self._seed, key, place) for key in keys])
        frame, texts = self._simulator.reset(task, seeds, render and self._is_seen())
        for one in self._all:
            one.after_reset(frame)
            texts = [one.instruction(row, text) for row, text in enumerate(texts)]
        return self._shown(np.arange(len(seeds)), frame, render), texts

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        moving = rows.tolist()
        step = self._steps[moving[0]]  # of these episodes; others may be paused at another
        for row in moving:
            self._steps[row] = step + 1
        if self._acting:
            actions = actions.copy()
            for one in self._acting:
                one.step = step
                actions = np.minimum(np.maximum(one.actions(rows, actions), self._low), self._high)
        for one in self._all:
            one.step = step + 1
        return self._shown(rows, self._simulator.step(rows, actions, render and self._is_seen()), render)

    def _is_seen(self) -> bool:
        return not all(any(one.hides(camera) for one in self._all) for camera in self._cameras)

    def _shown(self, rows: Ints, frame: Frame, render: bool) -> Frame:
        if self._showing:
            frame.shown = {name: array.copy() for name, array in frame.state.items()}
            for one in self._showing:
                frame.shown = one.state(rows, frame.shown)
        if render:
            unseen = {} if frame.images else self._cameras
            frame.images |= {name: np.zeros((len(rows), *shape), np.uint8) for name, shape in unseen.items()}
            for one in self._all:
                frame.images = one.images(rows, frame.images)
        return frame
