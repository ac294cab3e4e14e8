"""Planar reach: bring the arm's tip to a target."""

import math
from collections.abc import Sequence

import numpy as np

from hylo.core.environment import RUNNING, SUCCESS, Description, Floats, Frame, Ints, Task
from hylo.envs.arm.geometry import TARGET_RADIUS
from hylo.envs.arm.physics import Arms, arm_xml, polar
from hylo.envs.splits import SeededBenchmark

_FIXED, _RANDOM = TASKS = (Task("mujoco/planar_reach_fixed", 150), Task("mujoco/planar_reach_random", 150))
_FIXED_TARGET = (0.35, 0.2)

XML = arm_xml(radii=(0.02, 0.02), gravity=True)


class ReachBenchmark(SeededBenchmark):
    def __init__(
        self, protocol: str = "standard", train: int = 5, validation: int = 10, heldout: int = 10
    ) -> None:
        super().__init__(TASKS, protocol, train, validation, heldout)


class PlanarReach:
    def __init__(self) -> None:
        self._arms = Arms(XML)

    def describe(self, task: Task) -> Description:
        return self._arms.describe(task, TASKS, {"target_pos": (2,)})

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        qpos, self._targets = np.empty((2, len(seeds), 2))
        for i, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            qpos[i] = rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5)
            self._targets[i] = polar(rng, 0.15) if task.id == _RANDOM.id else _FIXED_TARGET
        state = self._arms.reset(qpos) | {"target_pos": self._targets.copy()}
        return Frame(state, np.zeros(len(seeds), np.int8), self._arms.hidden()), [
            "touch the red target"
        ] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        state = self._arms.step(rows, actions)
        state["target_pos"] = targets = self._targets.take(rows, 0)
        gaps = map(math.dist, state["tip_pos"].tolist(), targets.tolist())
        outcome = self._arms.outcomes([SUCCESS if gap < TARGET_RADIUS else RUNNING for gap in gaps])
        return Frame(state, outcome, self._arms.hidden())

    def close(self) -> None:
        pass
