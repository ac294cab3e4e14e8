"""Planar reach: bring the arm's tip to a target."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import RUNNING, SUCCESS, Arrays, Description, Floats, Frame, Ints, Measure, Task
from hylo.envs.arm.geometry import TARGET_RADIUS
from hylo.envs.arm.physics import Arms, arm_xml, polar
from hylo.envs.splits import SeededBenchmark

_FIXED, _RANDOM = TASKS = (Task("mujoco/planar_reach_fixed", 150), Task("mujoco/planar_reach_random", 150))
_FIXED_TARGET = (0.35, 0.2)
_MEASURES = {"goal_distance": Measure("m", higher_is_better=False, threshold=TARGET_RADIUS)}

XML = arm_xml(radii=(0.02, 0.02), gravity=True)


class ReachBenchmark(SeededBenchmark):
    def __init__(
        self, protocol: str = "standard", train: int = 5, validation: int = 10, heldout: int = 10
    ) -> None:
        super().__init__(TASKS, protocol, train, validation, heldout)


class PlanarReach:
    def __init__(self) -> None:
        self._arms = Arms(XML)
        self.hylo_physics = self._arms.physics

    def describe(self, task: Task) -> Description:
        return replace(self._arms.describe(task, TASKS, {"target_pos": (2,)}), measures=_MEASURES)

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        qpos, self._targets = np.empty((2, len(seeds), 2))
        for i, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            qpos[i] = rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5)
            self._targets[i] = polar(rng, 0.15) if task.id == _RANDOM.id else _FIXED_TARGET
        state = self._arms.reset(qpos) | {"target_pos": self._targets.copy()}
        frame = self._frame(state, np.zeros(len(seeds), np.int8), _gaps(state))
        return frame, ["touch the red target"] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        state = self._arms.step(rows, actions)
        state["target_pos"] = self._targets.take(rows, 0)
        gaps = _gaps(state)
        outcome = self._arms.outcomes([SUCCESS if gap < TARGET_RADIUS else RUNNING for gap in gaps])
        return self._frame(state, outcome, gaps)

    def close(self) -> None:
        pass

    def _frame(self, state: Arrays, outcome: NDArray[np.int8], gaps: list[float]) -> Frame:
        return Frame(state, outcome, self._arms.hidden(), measures={"goal_distance": np.array(gaps)})


def _gaps(state: Arrays) -> list[float]:
    return list(map(math.dist, state["tip_pos"].tolist(), state["target_pos"].tolist()))
