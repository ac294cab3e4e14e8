"""What a policy is given and what it returns. Imports only NumPy, for foreign venvs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from hylo.core.environment import ActionSpace, Arrays, Floats, Ints

MAX_CHUNK_STEPS = 10_000


@dataclass(frozen=True)
class Episode:
    """What a policy learns when an episode starts.

    Args:
        task: the task's id.
        instruction: what to do, in words.
        action_space: the box that actions lie in.
        hz: control steps a second.
        noise_seed: the seed of `rng`. It follows from the episode's key, so it gives the episode away.
        task_index: the task's position in this protocol, from 0. Another may number it otherwise.
    """

    task: str
    instruction: str
    action_space: ActionSpace
    hz: float
    noise_seed: int
    task_index: int = 0

    @cached_property
    def rng(self) -> np.random.Generator:
        """The policy's noise: the same for this episode in every run, whatever runs before or beside it."""
        return np.random.default_rng(self.noise_seed)


@dataclass(slots=True)
class Observation:
    """One episode at one step. The arrays are the policy's own copies.

    Args:
        state: the state arrays, by name.
        images: the cameras' images, by name: uint8, height × width × 3.
        instruction: what to do, in words.
        step: the steps since the episode began.
        time: the same in seconds.
        privileged: the simulator's hidden state, for a policy that declares `privileged`.
    """

    state: Arrays
    images: Arrays
    instruction: str
    step: int
    time: float
    privileged: Arrays


@dataclass(slots=True)
class Batch:
    """The episodes of a block that need a chunk now. Every array has a row for each.

    Args:
        rows: their positions in the list that `reset_batch` was given.
        state: the state arrays, by name.
        images: the cameras' images, by name.
        step: the steps since these episodes began.
        time: the same in seconds.
        privileged: the simulator's hidden state, for a policy that declares `privileged`.
    """

    rows: Ints
    state: Arrays
    images: Arrays
    step: int
    time: float
    privileged: Arrays


class Policy(Protocol):
    """Sees one episode at a time. It may also have `reset(episode)` and the extras of `LoadedPolicy`."""

    def act(self, obs: Observation) -> ArrayLike:
        """Return one action (A,) or a chunk (T, A).

        Args:
            obs: what the episode looks like now.
        """


class BatchedPolicy(Protocol):
    """Sees a block of one task's episodes. It may also have `reset_batch(episodes)` and the extras."""

    def act_batch(self, obs: Batch) -> ArrayLike:
        """Return for each row one action (N, A) or a chunk (N, T, A).

        Args:
            obs: the episodes that need a chunk now.
        """


class Recorded:
    """Marks a policy that returns a replay's chunks. They left their policy once, and play as they are."""


class Acting(Protocol):
    """What the episode loop needs of a `LoadedPolicy`."""

    policy: Any
    needs_images: bool
    privileged: bool

    def reset_batch(self, episodes: Sequence[Episode]) -> None: ...
    def act_batch(self, obs: Batch) -> Floats: ...
