"""The table: touch the one of three coloured pads that the instruction names, after they fade from view."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import FAILURE, SUCCESS, Arrays, Description, Floats, Frame, Ints, Measure, Task
from hylo.envs.arm.geometry import PAD_RADIUS
from hylo.envs.arm.physics import Arms, arm_xml, polar
from hylo.envs.splits import SeededBenchmark

_DIRECT, _INDIRECT, _PUSHED = TASKS = (
    Task("mujoco/table_direct", 150),
    Task("mujoco/table_indirect", 150),
    Task("mujoco/table_push", 70),
)

# Each colour's RGB, and the thing that the indirect wording names it by.
COLOURS = {
    "blue": ((0.15, 0.35, 0.9), "a clear daytime sky"),
    "green": ((0.1, 0.7, 0.2), "fresh grass"),
    "orange": ((0.95, 0.5, 0.1), "a pumpkin"),
    "purple": ((0.55, 0.2, 0.75), "an eggplant"),
    "red": ((0.85, 0.1, 0.1), "a ripe tomato"),
    "yellow": ((0.95, 0.85, 0.1), "a ripe banana"),
}
_WORDINGS = ("touch the {} pad", "move your fingertip onto the {} pad", "go to the {} marker")

_PADS, _PAD_SPACING = 3, 0.18
_VISIBLE_STEPS = 5
_PUSH_STEP, _PUSH = 13, (0.6, -0.6)
_STEPS_TO_SUCCEED, _STEPS_TO_FAIL = 3, 6
_MEASURES = {
    "touched": Measure(milestone="touched the right pad"),
    "goal_distance": Measure("m", higher_is_better=False, threshold=PAD_RADIUS),
}

XML = arm_xml(radii=(0.022, 0.019), gravity=False)


class TableBenchmark(SeededBenchmark):
    def __init__(
        self, protocol: str = "standard", train: int = 10, validation: int = 20, heldout: int = 20
    ) -> None:
        super().__init__(TASKS, protocol, train, validation, heldout)


class _Layout(NamedTuple):
    pad_rgb: list[tuple[float, float, float]]
    pad_pos: list[tuple[float, float]]
    target_pad: int
    instruction: str
    qpos: Floats


def _draw(seed: int, indirect: bool) -> _Layout:
    rng = np.random.default_rng(seed)
    names = rng.choice(sorted(COLOURS), size=_PADS, replace=False).tolist()
    pads: list[tuple[float, float]] = []
    while len(pads) < _PADS:
        place = polar(rng, 0.22)
        if all(math.dist(place, pad) > _PAD_SPACING for pad in pads):
            pads.append(place)
    target = int(rng.integers(_PADS))
    if indirect:
        instruction = f"touch the pad that is the colour of {COLOURS[names[target]][1]}"
    else:
        instruction = _WORDINGS[rng.integers(len(_WORDINGS))].format(names[target])
    return _Layout([COLOURS[name][0] for name in names], pads, target, instruction, rng.uniform(-0.4, 0.4, 2))


class TableReach:
    def __init__(self) -> None:
        self._arms = Arms(XML)
        self.hylo_physics = self._arms.physics

    def describe(self, task: Task) -> Description:
        state = {"obj_pos": (_PADS, 2), "obj_rgb": (_PADS, 3), "objects_visible": (1,)}
        described = self._arms.describe(task, TASKS, state)
        return replace(described, measures=_MEASURES, failure="stayed on a wrong pad")

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        layouts = [_draw(seed, task.id == _INDIRECT.id) for seed in seeds]
        self._pads = {
            name: np.array([getattr(layout, name) for layout in layouts])
            for name in ("pad_pos", "pad_rgb", "target_pad")
        }
        self._pushed, self._steps = task.id == _PUSHED.id, 0
        self._dwell = np.zeros((len(seeds), _PADS), np.intp)  # steps in a row on each pad
        arm = self._arms.reset(np.array([layout.qpos for layout in layouts]))
        self._touched = np.zeros(len(seeds), bool)
        rows, outcome = np.arange(len(seeds)), np.zeros(len(seeds), np.int8)
        pads = self._taken(rows)
        frame = self._frame(rows, arm, pads, _gaps(arm, pads), outcome)
        return frame, [layout.instruction for layout in layouts]

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        self._steps += 1
        arm = self._arms.step(rows, actions, _PUSH if self._pushed and self._steps == _PUSH_STEP else None)
        pads = self._taken(rows)
        gaps = _gaps(arm, pads)
        touching = gaps < PAD_RADIUS
        self._dwell[rows] = dwell = (self._dwell.take(rows, 0) + 1) * touching
        outcome = np.zeros(len(rows), np.int8)
        if np.count_nonzero(touching):
            outcome[dwell.max(axis=1) >= _STEPS_TO_FAIL] = FAILURE
            on_target = dwell[np.arange(len(rows)), pads["target_pad"]]
            outcome[on_target >= _STEPS_TO_SUCCEED] = SUCCESS
            self._touched[rows] |= on_target > 0
        return self._frame(rows, arm, pads, gaps, self._arms.outcomes(outcome))

    def close(self) -> None:
        pass

    def _taken(self, rows: Ints) -> Arrays:
        return {name: array.take(rows, 0) for name, array in self._pads.items()}

    def _frame(self, rows: Ints, arm: Arrays, pads: Arrays, gaps: Floats, outcome: NDArray[np.int8]) -> Frame:
        visible = self._steps < _VISIBLE_STEPS
        places, colours = pads["pad_pos"], pads["pad_rgb"]
        seen = {
            "obj_pos": places.copy() if visible else np.zeros(places.shape),
            "obj_rgb": colours.copy() if visible else np.zeros(colours.shape),
            "objects_visible": np.full((len(outcome), 1), float(visible)),
        }
        to_target = gaps[np.arange(len(rows)), pads["target_pad"]]
        measures = {"touched": self._touched[rows], "goal_distance": to_target}
        return Frame(arm | seen, outcome, self._arms.hidden() | pads, measures=measures)


def _gaps(arm: Arrays, pads: Arrays) -> Floats:
    """From each episode's tip to each of its pads."""
    gap = pads["pad_pos"] - arm["tip_pos"][:, None]
    gaps: Floats = np.hypot(gap[..., 0], gap[..., 1])
    return gaps
