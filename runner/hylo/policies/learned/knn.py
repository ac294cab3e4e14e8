"""Nearest demonstrations: replay what the expert did in the most similar states."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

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

_METRIC = np.array([1.0, 0.1, 0.1, 1.0, 1.0, 1.0, 1.0])  # velocity says least about what comes next


class NearestDemonstrations(Learned):
    family = "knn"
    lessons = {REACH: Lesson(0)}

    def __init__(self, path: str | None = None, k: Annotated[int, Field(ge=1, le=1000)] = 3) -> None:
        super().__init__(path)
        self._seen = self._weights.take("features", None, FEATURES) * _METRIC
        self._chunks = self._weights.take("chunks", len(self._seen), CHUNK, 2)
        self._k = min(k, len(self._seen))

    def _plan(self, obs: Batch) -> Floats:
        return np.array([self._blend(query) for query in features(obs.state) * _METRIC])

    def _blend(self, query: Floats) -> Floats:
        distance = np.linalg.norm(self._seen - query, axis=1)
        # All that tie with the k-th count, so that the order of a partial sort decides nothing.
        nearest = (distance <= np.partition(distance, self._k - 1)[self._k - 1]).nonzero()[0]
        chunk: Floats = np.average(self._chunks[nearest], axis=0, weights=1 / (distance[nearest] + 1e-6))
        return chunk

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        gaps = (features(arm_inputs(graph)) * _METRIC).reshape(1, 1, -1) - self._seen
        distance = np.sqrt((gaps * gaps).sum(2))
        near = distance <= distance.least(self._k)[0][:, -1:]
        weights = near.as_double() / (distance + 1e-6)
        blend = weights @ self._chunks.reshape(-1, 2 * CHUNK) / weights.sum(1, keepdims=True)
        return blend.reshape(-1, CHUNK, 2)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        seen, chunks = chunk_examples(demonstrations)
        return {"features": seen, "chunks": chunks}
