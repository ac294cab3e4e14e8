"""What the families share: how they see the scene, their training data, their weights and their noise."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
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
_ARM_STATE = ("qpos", "qvel", "tip_pos", "target_pos")

REACH = "mujoco-reach"
EXPERT = {"type": "baseline.planar_ik", "params": {"kp": 0.3}}


class Demonstration(NamedTuple):
    task: str
    state: Arrays  # a row for each step, and one for where the last step led
    actions: Floats  # as the demonstrator meant them, without the noise


class Lesson(NamedTuple):
    """How a family learns one built-in protocol, from that protocol's training splits."""

    steps: int  # gradient steps
    episodes: int = 60  # of each task, for each demonstrator
    demonstrators: Sequence[Any] = (EXPERT,)
    noise: float = 0.0  # the most by which an episode's actions are shaken, as a standard deviation
    max_steps: int | None = None  # where a demonstration is cut short


class Learned(ABC):
    needs_images = False

    family: ClassVar[str]
    lessons: ClassVar[Mapping[str, Lesson]]  # by protocol; the first is the default

    def __init__(self, path: str | None, shipped: str | None = None) -> None:
        self._weights = Weights(self.family, path, shipped)
        self.artifacts = self._weights.artifacts

    @classmethod
    def train(cls, recorded: Sequence[tuple[str, Arrays, Floats]], seed: int, steps: int) -> bytes:
        """A weights file, learned from each demonstration's task, states and actions."""
        demonstrations = [Demonstration(*episode) for episode in recorded]
        with _one_thread():
            return pack(cls.family, cls._learn(demonstrations, np.random.default_rng(seed), steps))

    def to_onnx(self, tasks: Sequence[str] | None) -> bytes:
        """A model that acts alike. If it is told its task, it knows these, or else all that it learned."""
        from hylo.policies.learned.graph import Graph

        graph = Graph()
        chunks = np.minimum(np.maximum(self._plan_in_graph(graph, tasks), -1.0), 1.0)
        actions: Any = self._rounded(chunks) + 0.0
        return graph.model(actions, f"policy.{self.family} of hylo-bench")

    def check(self, description: Description) -> None:
        check_arm(description, *_ARM_STATE)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes

    def act_batch(self, obs: Batch) -> Floats:
        with _one_thread():
            chunks = self._plan(obs)
        # A matrix product's last bits vary with the processor and the batch; an episode should not.
        return self._rounded(np.clip(chunks, -1.0, 1.0)) + 0.0

    @staticmethod
    def _rounded(chunks: Floats) -> Floats:
        return chunks.round(6)

    def _normal(self, rows: Ints, *shape: int) -> Floats:
        """Gaussian noise for each row, from that episode's own generator."""
        return np.array([self._episodes[row].rng.standard_normal(shape) for row in rows.tolist()])

    @abstractmethod
    def _plan(self, obs: Batch) -> Floats:
        """A chunk for each row."""

    @abstractmethod
    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        """`_plan` on the inputs of a `Graph`, whose module needs ONNX and so is imported only to export."""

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


def arm_inputs(graph: Any, names: Sequence[str] = _ARM_STATE) -> dict[str, Any]:
    return {name: graph.input(name, 2) for name in names}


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
    for _, state, actions in demonstrations:
        padded = np.pad(actions, ((0, CHUNK), (0, 0)))
        seen.append(features(state)[:-1])
        chunks.append(padded[np.arange(len(actions))[:, None] + np.arange(CHUNK)])
    return np.concatenate(seen), np.concatenate(chunks)
