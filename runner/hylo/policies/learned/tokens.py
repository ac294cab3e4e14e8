"""Action tokens: each joint's action is one of a few bins, sampled step after step along the chunk."""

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
from hylo.policies.learned.mlp import BATCH, Array, Mlp, fit

_BINS = np.linspace(-1.0, 1.0, 17)  # an odd count, so that one of them holds still
_INPUTS = FEATURES + 5


class Tokens(Learned):
    family = "tokens"
    lessons = {REACH: Lesson(20_000)}

    def __init__(
        self, path: str | None = None, temperature: Annotated[float, Field(ge=0, le=100)] = 0.3
    ) -> None:
        super().__init__(path)
        self._network = Mlp.load(self._weights, _INPUTS, 2 * len(_BINS))
        self._temperature = temperature

    def _plan(self, obs: Batch) -> Floats:
        seen, shape = features(obs.state), (CHUNK, 2, len(_BINS))
        # The largest of the logits plus Gumbel noise is a sample of their softmax.
        noise = np.array([self._episodes[row].rng.gumbel(size=shape) for row in obs.rows.tolist()])
        chunk = np.zeros((len(seen), CHUNK, 2))
        last, total = np.zeros((2, len(seen), 2))
        for place in range(CHUNK):
            logits = self._network(_inputs(seen, np.full(len(seen), place), last, total))
            scores = logits.reshape(len(seen), 2, -1) + self._temperature * noise[:, place]
            chunk[:, place] = last = _BINS[scores.argmax(axis=2)]
            total += last
        return chunk

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        seen, chunk, bins = features(arm_inputs(graph)), [], _BINS
        if self._temperature:
            # Half the sum of two squared normals is exponential, and minus its logarithm is Gumbel noise.
            normal = graph.input("noise", CHUNK, 2, len(bins), 2)
            gumbel = -1 * np.log((normal * normal).sum(4) / 2)
        last: Any = np.zeros((1, 2))
        total = last
        for place in range(CHUNK):
            logits: Any = self._network(_inputs(seen, np.full(1, place), last, total))
            scores = logits.reshape(1, 2, -1)
            if self._temperature:
                scores = scores + self._temperature * gumbel[:, place]
            last = graph.node("Gather", (1, 2), bins, (-1 * scores).least(1)[1][..., 0])
            chunk.append(last)
            total = total + last
        return np.hstack(chunk).reshape(-1, CHUNK, 2)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        seen, chunks = chunk_examples(demonstrations)
        tokens = np.abs(chunks[..., None] - _BINS).argmin(axis=3)
        last = np.pad(_BINS[tokens], ((0, 0), (1, 0), (0, 0)))
        total, one_hot = last.cumsum(axis=1), np.eye(len(_BINS))

        def draw() -> tuple[Floats, Floats]:
            rows, place = at = rng.integers(len(seen), size=BATCH), rng.integers(CHUNK, size=BATCH)
            return _inputs(seen[rows], place, last[at], total[at]), one_hot[tokens[at]]

        return fit((_INPUTS, 128, 128, 128, 2 * len(_BINS)), draw, steps, rng, _cross_entropy)


def _inputs(seen: Floats, place: Array, last: Floats, total: Floats) -> Floats:
    """The observation, the place in the chunk, the action before it and the sum of all before it."""
    return np.column_stack([seen, place / CHUNK, last, total / 8])


def _cross_entropy(logits: Array, wanted: Array) -> Array:
    scores = logits.reshape(wanted.shape)
    chances = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -30))
    chances /= chances.sum(axis=2, keepdims=True)
    slope: Array = (chances - wanted).reshape(logits.shape)
    return slope
