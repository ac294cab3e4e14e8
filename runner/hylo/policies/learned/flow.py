"""Flow matching: carry Gaussian noise along a learned flow until it is a chunk.

The network predicts where the straight path from the noise ends, and the velocity follows from that.
A small network learns this far better than the velocity itself, which is mostly noise.
"""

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
from hylo.policies.learned.mlp import BATCH, Mlp, fit

_SIZE = 2 * CHUNK
_INPUTS = FEATURES + _SIZE + 1


class Flow(Learned):
    family = "flow"
    lessons = {REACH: Lesson(15_000)}

    def __init__(self, path: str | None = None, flow_steps: Annotated[int, Field(ge=1, le=100)] = 8) -> None:
        super().__init__(path)
        self._network = Mlp.load(self._weights, _INPUTS, _SIZE)
        self._steps = flow_steps

    def _plan(self, obs: Batch) -> Floats:
        noise = self._normal(obs.rows, _SIZE)
        return follow_flow(self._network, features(obs.state), noise, self._steps).reshape(-1, CHUNK, 2)

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        seen, noise = features(arm_inputs(graph)), graph.input("noise", 2 * CHUNK)
        return follow_flow(self._network, seen, noise, self._steps).reshape(-1, CHUNK, 2)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        seen, chunks = chunk_examples(demonstrations)

        def draw() -> tuple[Floats, Floats]:
            rows, time = rng.integers(len(seen), size=BATCH), rng.random((BATCH, 1))
            return flow_examples(seen[rows], chunks[rows].reshape(BATCH, _SIZE), time, rng)

        return fit((_INPUTS, 128, 128, 128, _SIZE), draw, steps, rng)


def follow_flow(network: Mlp, seen: Floats, point: Floats, steps: int) -> Floats:
    """Carry `point`, which starts as noise, to the end of the flow."""
    for step in range(steps):
        end = network(_inputs(seen, point, np.full((len(seen), 1), step / steps)))
        point += (end - point) / (steps - step)  # Euler, at the velocity (end − point) / (1 − t)
    return point


def flow_examples(seen: Floats, end: Floats, time: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The network's inputs at `time` on the way from new noise to `end`, and what it should answer."""
    point = time * end + (1 - time) * rng.standard_normal(end.shape)
    return _inputs(seen, point, time), end


def _inputs(seen: Floats, point: Floats, time: Floats) -> Floats:
    # Early on the point is mostly noise, so it is faded in.
    return np.concatenate([seen, 0.3 * time * point, time], axis=1)
