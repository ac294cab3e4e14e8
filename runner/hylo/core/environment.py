"""What a simulator and its benchmark must offer. Imports only NumPy, for foreign venvs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

# The values of Frame.outcome.
RUNNING, SUCCESS, FAILURE, DIVERGED = range(4)

SCORE = "score"  # the measure that a protocol can rank by


@dataclass(frozen=True)
class Task:
    """One task of a benchmark.

    Args:
        id: its name on cards.
        max_steps: the step limit. Reaching it is a failure.
        params: plain data that the environment needs to set it up.
        paraphrases: other wordings of its instruction, for the perturbation `paraphrase`.
    """

    id: str
    max_steps: int
    params: Mapping[str, Any] = field(default_factory=dict)
    paraphrases: tuple[str, ...] = ()


@dataclass(frozen=True)
class ActionSpace:
    """The box that actions lie in.

    Args:
        low: the least value of each dimension.
        high: the greatest value of each dimension.
        gripper: the dimensions that keep their last command while the robot holds. The others are then zero.
        absolute: true if an action is a place to be, not a motion. A hold then repeats the last action.
        position: for absolute actions, the state that says where the robot is, in the actions' units. Before
            the first action, a hold stays there. Without it, that hold is the middle of the box.
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    gripper: tuple[int, ...] = ()
    absolute: bool = False
    position: str | None = None

    @property
    def dim(self) -> int:
        return len(self.low)

    def hold(self, size: int, last: Floats | None, state: Arrays) -> Floats:
        """For each episode, the action that keeps the robot still.

        Args:
            size: how many episodes there are.
            last: their last executed actions, or None before the first.
            state: their states.
        """
        holds = np.zeros((size, self.dim))
        if last is not None:
            kept = slice(None) if self.absolute else list(self.gripper)
            holds[:, kept] = last[:, kept]
        elif self.absolute:
            holds[:] = np.nan_to_num(np.array([self.low, self.high]) / 2).sum(axis=0)
            if self.position:
                place = state[self.position].reshape(size, -1)[:, : self.dim]
                holds[:, : place.shape[1]] = place
        return holds

    def finite_bounds(self) -> tuple[Floats, Floats]:
        """A box to draw random actions from. An open dimension gets a width of 2."""
        low = np.where(np.isfinite(self.low), self.low, np.minimum(self.high, 1) - 2)
        return low, np.where(np.isfinite(self.high), self.high, low + 2)


@dataclass(frozen=True)
class Measure:
    """A number that a simulator gives for each episode, beside its outcome. It never enters a digest.

    Args:
        unit: such as `m`. Empty for a count or a share.
        higher_is_better: which way tables rank it.
        milestone: for a measure of 0 or 1 on the way to success, what the robot did, in the past tense, such
            as `reached the object`. A failure is named by the first milestone that it lacks.
        threshold: the value at which the task counts as solved, if there is one.
    """

    unit: str = ""
    higher_is_better: bool = True
    milestone: str | None = None
    threshold: float | None = None


@dataclass(frozen=True)
class Description:
    """What is known of a task before any episode runs.

    Args:
        action_space: the box that actions lie in.
        hz: control steps a second.
        state: the shape of each state array, for one episode.
        cameras: the shape of each image, for one episode.
        block_size: how many episodes the simulator can advance side by side. A slow one takes 1.
        packages: the versions that decide its physics, for the card.
        artifacts: `{name: sha256}` of other files that decide its episodes, such as a robot model. Its Python
            source is hashed without being listed.
        task: the task's id, for a policy's `check`. A simulator leaves it out.
        clips_chunks: true if its own evaluation loop plays a whole chunk, however far that overshoots the
            bounds. Unless the protocol has a guard, a chunk is then clipped as it leaves the policy, and the
            shield finds no reason to drop it.
        measures: those that its frames give, by name, with the milestones in their order.
        failure: what the outcome FAILURE means, in the past tense, such as `touched a wrong pad`.
        pauses: true if an episode that `step` leaves out may return later, as if no time had passed. The
            simulator then steps some episodes while others wait for a policy server.
    """

    action_space: ActionSpace
    hz: float
    state: Mapping[str, tuple[int, ...]]
    cameras: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    block_size: int = 1
    packages: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, str] = field(default_factory=dict)
    task: str = ""
    clips_chunks: bool = False
    measures: Mapping[str, Measure] = field(default_factory=dict)
    failure: str = "failed by the simulator's own rule"
    pauses: bool = False


@dataclass(slots=True)
class Frame:
    """The world at one instant. Every array has a row for each episode, and now belongs to the caller.

    Args:
        state: what policies see.
        outcome: for each episode: RUNNING, SUCCESS, FAILURE or DIVERGED.
        privileged: the hidden state, with the same keys throughout an episode.
        images: the cameras' images, as uint8. Empty unless they were asked for.
        score: short for the measure `score`, such as the highest reward so far. It needs no declaration.
        shown: what policies see in place of `state`, which stays true. Only perturbations set it.
        measures: each episode's value so far, for each of the description's measures. Give one in every
            frame, the first one too, or in none. A card keeps the last.
    """

    state: Arrays
    outcome: NDArray[np.int8]
    privileged: Arrays = field(default_factory=dict)
    images: Arrays = field(default_factory=dict)
    score: Floats | None = None
    shown: Arrays = field(default_factory=dict)
    measures: Arrays = field(default_factory=dict)

    @property
    def measured(self) -> Arrays:
        """`measures`, with the score among them."""
        return self.measures if self.score is None else {SCORE: self.score} | self.measures


class Environment(Protocol):
    """A simulator that advances a block of episodes in step. Its constructor takes the protocol's params.

    An episode depends on its task, its seed and its actions alone: not on the episodes before or beside
    it, nor on which frames were rendered. An exception from `reset` or `step` makes the block's unfinished
    episodes `infra_invalid`, and the next `reset` must recover from it.

    It may also have `stage(row)`, which returns the `Stage` of an episode that was just reset, or None. Only
    `verify` calls it, so that the site can play the episode in 3D.
    """

    def describe(self, task: Task) -> Description:
        """Describe a task cheaply, or raise ValueError if this simulator cannot run it.

        Args:
            task: one of the benchmark's tasks.
        """

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        """Start one episode for each seed.

        Args:
            task: the task of all these episodes.
            seeds: one for each episode; at most `block_size` of them.
            render: whether the frame must hold images.

        Returns:
            The first frame, and each episode's instruction.
        """

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        """Advance the episodes that still run by one action each. The step limit is the caller's business.

        Args:
            rows: their ascending positions in `seeds`. One that is left out never returns, unless the
                simulator `pauses`.
            actions: a row for each, finite and inside the bounds. They must not be changed.
            render: whether the frame must hold images.
        """

    def close(self) -> None:
        """Release what the simulator holds."""


class Benchmark(Protocol):
    """Tasks and seeds. Its constructor takes the protocol's params and imports no simulator."""

    def tasks(self) -> Sequence[Task]:
        """The tasks, in the order of a card's episodes."""

    def seeds(self, split: str) -> Sequence[int]:
        """The seeds that every task runs on.

        Args:
            split: such as `validation` or `heldout`. Raise ValueError for an unknown one.
        """


def episode_key(task: str, seed: int) -> str:
    return f"{task}#{seed}"


def task_of(key: str) -> str:
    return key.rpartition("#")[0]
