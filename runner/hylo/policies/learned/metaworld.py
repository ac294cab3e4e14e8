"""Behaviour cloning and flow matching for Meta-World: one network for all tasks, which is told the task."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hylo.core.environment import Arrays, Description, Floats
from hylo.core.errors import BadArgument, BadInput, PolicyFault, listed
from hylo.core.policy import Batch, Episode
from hylo.envs.metaworld.tasks import PREFIX, SUITES
from hylo.policies.learned.base import Demonstration, Learned, Lesson
from hylo.policies.learned.flow import flow_examples, follow_flow
from hylo.policies.learned.mlp import BATCH, Array, Mlp, fit
from hylo.policies.metaworld_expert import check_metaworld

CHUNK = 4
TASKS = tuple(PREFIX + name for name in SUITES["mt50"])
SHIPPED = {10: (0, 1, 2), 50: (0,)}  # the training seeds, by the number of tasks

_SIZE = 4 * CHUNK
_HIDDEN = (256, 256, 256)
_GRID = 2.0**14  # single precision holds such actions exactly, which halves a replay
_MIDDLE = np.array([0.0, 0.7, 0.1])  # of the table
_EXPERTS = Lesson(0, episodes=25, demonstrators=("baseline.metaworld_expert",), noise=0.6, max_steps=250)


def features(observation: Floats) -> Floats:
    """Where things are, and how they lie to each other. Like the experts, it ignores the step before."""
    hand, first, second, goal = (observation[:, i : i + 3] for i in (0, 4, 11, 36))
    places = np.hstack([hand - _MIDDLE, first - _MIDDLE, goal - _MIDDLE])
    to_second = (second - hand) * second.any(axis=1, keepdims=True)  # most tasks have one object
    gaps = np.hstack([first - hand, goal - hand, goal - first, to_second])
    # The experts change course within millimetres, which a network learns slowly from metres alone.
    waves = np.hstack([30 * gaps[:, :3], 70 * gaps[:, :3]])
    grip, turn = 4 * observation[:, 3:4] - 3, observation[:, 7:11]
    return np.hstack([4 * places, grip, turn, 6 * gaps, np.tanh(25 * gaps), np.sin(waves), np.cos(waves)])


_FEATURES = features(np.zeros((1, 39))).shape[1]


class _MetaWorldPolicy(Learned):
    lessons = {
        "metaworld-10": _EXPERTS._replace(steps=3_000),
        "metaworld-50": _EXPERTS._replace(steps=12_000),
    }
    more_inputs: ClassVar[int] = 0

    def __init__(self, path: str | None = None, tasks: int | None = None, seed: int | None = None) -> None:
        if path is not None and (tasks, seed) != (None, None):
            raise BadInput(
                "params.tasks and params.seed pick shipped weights: leave them out, or params.path"
            )
        tasks, seed = 50 if tasks is None else tasks, seed or 0
        if seed not in SHIPPED.get(tasks, ()):
            raise BadInput(
                f"no weights are shipped for tasks {tasks} and seed {seed}: give tasks 10 with the seed "
                "0, 1 or 2, or tasks 50 with the seed 0"
            )
        super().__init__(path, f"{self.family}-{tasks}-{seed}")
        known = self._weights.take("tasks", None).tolist()
        if len(set(known) & set(range(len(TASKS)))) < len(known):
            raise self._weights.fault(f"tasks must hold different whole numbers from 0 to {len(TASKS) - 1}")
        self._codes = dict(zip((TASKS[int(number)] for number in known), np.eye(len(known)), strict=True))
        self._network = Mlp.load(self._weights, _FEATURES + len(known) + self.more_inputs, _SIZE)

    def check(self, description: Description) -> None:
        check_metaworld(description)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        super().reset_batch(episodes)
        if (task := episodes[0].task) not in self._codes:
            raise PolicyFault(
                f"these weights were trained on {len(self._codes)} tasks, and {task} is not one of them"
            )
        self._code = self._codes[task]

    def _seen(self, obs: Batch) -> Floats:
        return np.hstack([features(obs.state["observation"]), np.tile(self._code, (len(obs.rows), 1))])

    def _seen_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        """A model is told a task by its position in the list that it carries."""
        if tasks is None:
            suites = ([PREFIX + name for name in names] for names in SUITES.values())
            tasks = next((ids for ids in suites if set(ids) == self._codes.keys()), list(self._codes))
        if unknown := [task for task in tasks if task not in self._codes]:
            raise BadArgument(f"protocol: these weights were not trained on its tasks {listed(unknown, 3)}")
        graph.metadata["hylo.tasks"] = json.dumps(list(tasks))
        codes = np.array([self._codes[task] for task in tasks])
        observation: Any = graph.input("observation", 39)
        code: Any = graph.node("Gather", (1, codes.shape[1]), codes, graph.input("task", dtype=np.int64))
        return np.hstack([features(observation), code])

    @staticmethod
    def _rounded(chunks: Floats) -> Floats:
        return (chunks * _GRID).round() / _GRID


class MetaWorldCloning(_MetaWorldPolicy):
    family = "metaworld_bc"

    def _plan(self, obs: Batch) -> Floats:
        return self._network(self._seen(obs)).reshape(-1, CHUNK, 4)

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        return self._network(self._seen_in_graph(graph, tasks)).reshape(-1, CHUNK, 4)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        tasks, draw = _examples(demonstrations, rng)
        return fit((_FEATURES + len(tasks), *_HIDDEN, _SIZE), draw, steps, rng, _huber) | {"tasks": tasks}


class MetaWorldFlow(_MetaWorldPolicy):
    """As in `flow`, the network predicts where the straight path from the noise ends."""

    family = "metaworld_flow"
    more_inputs = _SIZE + 1

    def __init__(
        self,
        path: str | None = None,
        tasks: int | None = None,
        seed: int | None = None,
        flow_steps: Annotated[int, Field(ge=1, le=100)] = 4,
    ) -> None:
        super().__init__(path, tasks, seed)
        self._steps = flow_steps

    def _plan(self, obs: Batch) -> Floats:
        seen = self._seen(obs)
        return follow_flow(self._network, seen, self._normal(obs.rows, _SIZE), self._steps).reshape(
            -1, CHUNK, 4
        )

    def _plan_in_graph(self, graph: Any, tasks: Sequence[str] | None) -> Any:
        seen, noise = self._seen_in_graph(graph, tasks), graph.input("noise", 4 * CHUNK)
        return follow_flow(self._network, seen, noise, self._steps).reshape(-1, CHUNK, 4)

    @staticmethod
    def _learn(demonstrations: Sequence[Demonstration], rng: np.random.Generator, steps: int) -> Arrays:
        tasks, draw = _examples(demonstrations, rng)
        sizes = (_FEATURES + len(tasks) + _SIZE + 1, *_HIDDEN, _SIZE)
        return fit(sizes, lambda: flow_examples(*draw(), rng.random((BATCH, 1)), rng), steps, rng) | {
            "tasks": tasks
        }


def _examples(
    demonstrations: Sequence[Demonstration], rng: np.random.Generator
) -> tuple[Array, Callable[[], tuple[Array, Array]]]:
    """The tasks' places in MT50, and a source of batches of inputs with the chunks that followed."""
    tasks, which = np.unique([TASKS.index(shown.task) for shown in demonstrations], return_inverse=True)
    which = which.repeat([len(shown.actions) for shown in demonstrations])
    seen = features(np.concatenate([shown.state["observation"][:-1] for shown in demonstrations]))
    # Past an episode's end its last action goes on.
    chunks = np.concatenate(
        [
            actions.take(np.arange(len(actions))[:, None] + np.arange(CHUNK), axis=0, mode="clip")
            for _, _, actions in demonstrations
        ]
    ).reshape(-1, _SIZE)
    codes = np.eye(len(tasks))

    def draw() -> tuple[Array, Array]:
        rows = rng.integers(len(seen), size=BATCH)
        return np.hstack([seen[rows], codes[which[rows]]]), chunks[rows]

    return tasks, draw


def _huber(outputs: Array, wanted: Array) -> Array:
    """Where an expert switches course, this picks one of the two; a squared error would average them."""
    slope: Array = np.clip(outputs - wanted, -0.1, 0.1)
    return slope
