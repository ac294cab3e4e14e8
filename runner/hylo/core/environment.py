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


@dataclass(frozen=True)
class Task:
    """One task of a benchmark. `params` is plain data that its environment needs to set it up."""

    id: str
    max_steps: int
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ActionSpace:
    """A box. A hold is zero everywhere but on the `gripper` dimensions, which keep their last command."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    gripper: tuple[int, ...] = ()

    @property
    def dim(self) -> int:
        return len(self.low)


@dataclass(frozen=True)
class Description:
    """What is known of a task before any episode runs.

    `state` and `cameras` give each array's shape for one episode. `block_size` is how many episodes the
    simulator advances in step; a slow simulator takes one. `packages` holds the versions that decide its
    physics, for the card.
    """

    action_space: ActionSpace
    hz: float
    state: Mapping[str, tuple[int, ...]]
    cameras: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    block_size: int = 1
    packages: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Frame:
    """The world at one instant. Every array has a row for each episode, and now belongs to the caller.

    `privileged` is the hidden state, with the same keys throughout an episode. `images` is empty unless
    they were asked for.
    """

    state: Arrays
    outcome: NDArray[np.int8]
    privileged: Arrays = field(default_factory=dict)
    images: Arrays = field(default_factory=dict)


class Environment(Protocol):
    """A simulator that advances a block of episodes in step. Its constructor takes the protocol's params.

    An episode depends on its task, its seed and its actions alone: not on the episodes before or beside
    it, nor on which frames were rendered. An exception from `reset` or `step` makes the block's unfinished
    episodes `infra_invalid`, and the next `reset` must recover from it.
    """

    def describe(self, task: Task) -> Description:
        """Describe `task` cheaply, or raise ValueError if this simulator cannot run it."""

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        """Start one episode for each seed. Return the first frame and each episode's instruction."""

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        """Advance the episodes still running by one action each, without changing `actions`.

        `rows` are their ascending positions in `seeds`; one that is left out never returns. The actions are
        finite and inside the bounds. The step limit is the caller's business.
        """

    def close(self) -> None:
        """Release what the simulator holds."""


class Benchmark(Protocol):
    """Tasks and seeds. Its constructor takes the protocol's params and imports no simulator."""

    def tasks(self) -> Sequence[Task]:
        """The tasks, in the order of a card's episodes."""

    def seeds(self, split: str) -> Sequence[int]:
        """The seeds that every task runs on, or raise ValueError for an unknown split."""


def episode_key(task: str, seed: int) -> str:
    return f"{task}#{seed}"


def task_of(key: str) -> str:
    return key.rpartition("#")[0]
