"""Behaviour cloning: a network from an observation to the chunk that the expert would run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hylo.core.environment import Arrays, Floats
from hylo.core.policy import Batch
from hylo.policies.learned.base import (
    CHUNK,
    FEATURES,
    REACH,
    Demonstration,
    Learned,
    Lesson,
    arm_inputs,
    chunk_examples,
    features,
)
from hylo.policies.learned.mlp import BATCH, Mlp, fit


class BehaviourCloning(Learned):
    family = "bc"
    lessons = {REACH: Lesson(10_000)}

    def __init__(self, path: str | None = None) -> None:
        super().__init__(path)
        self._network = Mlp.load(self._weights, FEATURES, 2 * CHUNK)

    def _plan(self, obs: Batch) -> Floats:
        return self._network(features(obs.state)).reshape(-1, CHUNK, 2)

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        return self._network(features(arm_inputs(graph))).reshape(-1, CHUNK, 2)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        seen, chunks = chunk_examples(demonstrations)

        def draw() -> tuple[Floats, Floats]:
            rows = rng.integers(len(seen), size=BATCH)
            return seen[rows], chunks[rows].reshape(BATCH, -1)

        return fit((FEATURES, 128, 128, 128, 2 * CHUNK), draw, steps, rng)
