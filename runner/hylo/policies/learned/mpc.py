"""Model-predictive control: the cross-entropy method, in a learned model of how the arm moves."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hylo.core.environment import Arrays, Floats
from hylo.core.policy import Batch
from hylo.policies.learned.base import EXPERT, REACH, Demonstration, Learned, Lesson, arm_inputs, turned
from hylo.policies.learned.mlp import BATCH, Mlp, fit

# The model's outputs are the joints' turn, their next velocity, and the tip as the upper link sees it.
_INPUTS, _UNITS = 6, np.array([0.05, 0.05, 1.0, 1.0, 0.05, 0.05])
_STATE = ("qpos", "qvel", "target_pos")
_ELITE_SHARE = 8
_REPEAT = 2  # steps that each planned action lasts, which halves the space to search


class ModelPredictive(Learned):
    family = "mpc"
    lessons = {REACH: Lesson(15_000, demonstrators=(EXPERT, "baseline.random"))}

    def __init__(
        self,
        path: str | None = None,
        horizon: Annotated[int, Field(ge=1, le=32)] = 8,
        n_samples: Annotated[int, Field(ge=2, le=256)] = 48,
        iterations: Annotated[int, Field(ge=1, le=8)] = 3,
        execution_steps: Annotated[int, Field(ge=1, le=32)] = 2,
    ) -> None:
        super().__init__(path)
        self._model = Mlp.load(self._weights, _INPUTS, len(_UNITS))
        self._horizon, self._samples, self._iterations = horizon, n_samples, iterations
        self._steps = execution_steps

    def _plan(self, obs: Batch) -> Floats:
        shape = -(-self._horizon // _REPEAT), 2
        mean, spread = np.zeros((len(obs.rows), 1, *shape)), np.ones((len(obs.rows), 1, *shape))
        for _ in range(self._iterations):
            plans = np.clip(mean + spread * self._normal(obs.rows, self._samples, *shape), -1.0, 1.0)
            ranked = self._costs(obs.state, plans).argsort(axis=1, kind="stable")
            best = ranked[:, : max(self._samples // _ELITE_SHARE, 2), None, None]
            elite = np.take_along_axis(plans, best, axis=1)
            mean, spread = elite.mean(axis=1, keepdims=True), elite.std(axis=1, keepdims=True)
        return np.repeat(mean[:, 0], _REPEAT, axis=1)[:, : min(self._steps, self._horizon)]

    def _costs(self, state: Arrays, plans: Floats) -> Floats:
        """For each episode and plan, the tip's distances from the target, summed over the horizon."""
        qpos, qvel, target = (np.repeat(state[name], self._samples, axis=0) for name in _STATE)
        actions, costs = plans.reshape(len(qpos), -1, 2), np.zeros(len(qpos))
        for step in range(self._horizon):
            predicted = self._model(_inputs(qpos, qvel, actions[:, step // _REPEAT])) * _UNITS
            qpos, qvel = qpos + predicted[:, :2], predicted[:, 2:4]
            costs += np.hypot(*(turned(target, qpos[:, 0]) - predicted[:, 4:]).T)
        return costs.reshape(plans.shape[:2])

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        state, samples = arm_inputs(graph, _STATE), self._samples
        size, n_elite = 2 * -(-self._horizon // _REPEAT), max(samples // _ELITE_SHARE, 2)
        noise = graph.input("noise", self._iterations, samples, size)

        def flat(value: Any) -> Any:
            """With the samples in the batch axis, which then counts episodes times samples."""
            return graph.node("Reshape", (1, value.shape[2]), value, np.array([-1, value.shape[2]]))

        starts = [flat(value.reshape(1, 1, 2) + np.zeros((samples, 2))) for value in state.values()]
        mean: Any = 0.0
        spread: Any = 1.0
        for iteration in range(self._iterations):
            plans = np.minimum(np.maximum(mean + spread * noise[:, iteration], -1.0), 1.0)
            (qpos, qvel, target), actions, costs = starts, flat(plans), 0.0
            for step in range(self._horizon):
                first = 2 * (step // _REPEAT)
                predicted = self._model(_inputs(qpos, qvel, actions[:, first : first + 2])) * _UNITS
                qpos, qvel = qpos + predicted[:, :2], predicted[:, 2:4]
                gap = turned(target, qpos[:, 0]) - predicted[:, 4:]
                costs = costs + np.sqrt((gap * gap).sum(1))
            best = graph.node("Reshape", (1, samples), costs, np.array([-1, samples])).least(n_elite)[1]
            elite = graph.node("GatherND", (1, n_elite, size), plans, best.reshape(1, -1, 1), batch_dims=1)
            mean = elite.sum(1, keepdims=True) / n_elite
            spread = np.sqrt(((elite - mean) * (elite - mean)).sum(1, keepdims=True) / n_elite)
        return mean.reshape(1, -1, 2)[:, np.arange(min(self._steps, self._horizon)) // _REPEAT]

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        before, after = [], []
        for _, state, actions in demonstrations:
            # The expert only bends the elbow one way. The mirror image of a motion is a motion too.
            for side in (1, -1):
                qpos, qvel = side * state["qpos"], side * state["qvel"]
                tip = turned(state["tip_pos"] * (1, side), qpos[:, 0])
                before.append(_inputs(qpos[:-1], qvel[:-1], side * actions))
                after.append(np.column_stack([np.diff(qpos, axis=0), qvel[1:], tip[1:]]) / _UNITS)
        inputs, outputs = np.concatenate(before), np.concatenate(after)

        def draw() -> tuple[Floats, Floats]:
            rows = rng.integers(len(inputs), size=BATCH)
            return inputs[rows], outputs[rows]

        return fit((_INPUTS, 48, 48, len(_UNITS)), draw, steps, rng)


def _inputs(qpos: Floats, qvel: Floats, actions: Floats) -> Floats:
    return np.column_stack([np.cos(qpos[:, 1]), np.sin(qpos[:, 1]), qvel, actions])
