"""What the families share: how they see the scene, their training data, their weights and their noise."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from hylo.core.environment import Arrays, Description, Floats, Ints
from hylo.core.policy import Batch, Episode
from hylo.policies.kinematics import check_arm
from hylo.policies.learned.store import Weights, pack

# The realtime protocol drops a chunk's first 10 actions, and its next chunk comes 11 steps after that.
CHUNK = 24
FEATURES = 7

EXPERT = {"type": "baseline.planar_ik", "params": {"kp": 0.3}}


class Demonstration(NamedTuple):
    state: Arrays  # a row for each step, and one for where the last step led
    actions: Floats


class Learned(ABC):
    needs_images = False

    family: ClassVar[str]
    protocol: ClassVar[str] = "mujoco-reach"  # the built-in one on whose training splits it learns
    demonstrators: ClassVar[Sequence[Any]] = (EXPERT,)
    training_steps: ClassVar[int] = 0

    def __init__(self, path: str | None) -> None:
        self._weights = Weights(self.family, path)
        self.artifacts = self._weights.artifacts

    @classmethod
    def train(cls, traces: Sequence[Arrays], seed: int, steps: int) -> bytes:
        """A weights file, learned from the traces of the `demonstrators`' episodes."""
        demonstrations = [
            Demonstration(
                {name.removeprefix("state."): trace[name] for name in trace if name.startswith("state.")},
                trace["executed"][:-1],
            )
            for trace in traces
        ]
        with _one_thread():
            return pack(cls.family, cls._learn(demonstrations, np.random.default_rng(seed), steps))

    def check(self, description: Description) -> None:
        check_arm(description, "qpos", "qvel", "tip_pos", "target_pos")

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes

    def act_batch(self, obs: Batch) -> Floats:
        with _one_thread():
            chunks = self._plan(obs)
        # A matrix product's last bits vary with the processor and the batch; an episode should not.
        return np.clip(chunks, -1.0, 1.0).round(6) + 0.0

    def _normal(self, rows: Ints, *shape: int) -> Floats:
        """Gaussian noise for each row, from that episode's own generator."""
        return np.array([self._episodes[row].rng.standard_normal(shape) for row in rows.tolist()])

    @abstractmethod
    def _plan(self, obs: Batch) -> Floats:
        """A chunk for each row."""

    @staticmethod
    @abstractmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        """The arrays of the weights file."""


def _one_thread() -> Any:
    """For products this small, BLAS threads gain nothing, and on a busy machine they cost tenfold."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def turned(points: Floats, angle: Floats) -> Floats:
    """`points` in a frame that is turned by `angle`."""
    cos, sin, x, y = np.cos(angle), np.sin(angle), points[..., 0], points[..., 1]
    return np.stack([cos * x + sin * y, cos * y - sin * x], axis=-1)


def features(state: Arrays) -> Floats:
    """The scene as the upper link sees it, scaled to about ±1. One demonstration then serves all bearings."""
    shoulder, elbow = state["qpos"].T
    target, tip = turned(state["target_pos"], shoulder), turned(state["tip_pos"], shoulder)
    return np.column_stack([elbow - 1.0, state["qvel"], 3 * target, 4 * (target - tip)])


def chunk_examples(demonstrations: Sequence[Demonstration]) -> tuple[Floats, Floats]:
    """Each step's features, and the chunk that followed. Past an episode's end the arm holds still."""
    seen, chunks = [], []
    for state, actions in demonstrations:
        padded = np.pad(actions, ((0, CHUNK), (0, 0)))
        seen.append(features(state)[:-1])
        chunks.append(padded[np.arange(len(actions))[:, None] + np.arange(CHUNK)])
    return np.concatenate(seen), np.concatenate(chunks)
