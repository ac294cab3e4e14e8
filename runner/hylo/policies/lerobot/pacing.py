"""Plays a checkpoint's actions when LeRobot's own loop would, asking only for the frames that it uses."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hylo.core.environment import Arrays, Floats

if TYPE_CHECKING:
    from hylo.policies.lerobot.checkpoint import Checkpoint


class Chunked:
    """Returns each plan whole. If the next plan needs earlier frames too, the last actions go one by one.

    All memory is kept here, by episode, so any of a block's episodes can be asked at any step.
    """

    def __init__(
        self,
        checkpoint: "Checkpoint",
        history: int,
        tasks: Sequence[str],
        noises: Sequence[np.random.Generator],
    ) -> None:
        self._checkpoint, self._history, self._tasks, self._noises = checkpoint, history, tasks, noises
        self._frames: list[deque[Arrays]] = [deque(maxlen=history + 1) for _ in tasks]
        self._seen_at, self._due_at = [-1] * len(tasks), [0] * len(tasks)
        self._plans: list[Floats] = [np.zeros(0)] * len(tasks)

    def act(self, rows: list[int], frame: Arrays, step: int) -> Floats:
        for i, row in enumerate(rows):
            if step != self._due_at[row]:  # the shield or the latency cut its chunk short
                self._plans[row] = np.zeros(0)
            own, frames = {name: array[i] for name, array in frame.items()}, self._frames[row]
            # After a gap, as at the start, the current frame stands in for those before it.
            frames.extend([own] * (1 if frames and step == self._seen_at[row] + 1 else self._history + 1))
            self._seen_at[row] = step
        if planning := [row for row in rows if not len(self._plans[row])]:
            self._plan(planning)
        length = max(1, min(len(self._plans[row]) for row in rows) - self._history)
        chunks = np.stack([self._plans[row][:length] for row in rows])
        for row in rows:
            self._plans[row], self._due_at[row] = self._plans[row][length:], step + length
        return chunks

    def _plan(self, rows: list[int]) -> None:
        frames = [
            {name: np.stack([one[name] for one in moment]) for name in moment[0]}
            for moment in zip(*(self._frames[row] for row in rows), strict=True)
        ]
        tasks, noises = [self._tasks[row] for row in rows], [self._noises[row] for row in rows]
        for row, plan in zip(rows, self._checkpoint.plan(frames, tasks, noises), strict=True):
            self._plans[row] = plan


class Stepwise:
    """For a model with its own memory: it sees every frame, and an episode that has ended keeps its row."""

    def __init__(
        self, checkpoint: "Checkpoint", tasks: Sequence[str], noises: Sequence[np.random.Generator]
    ) -> None:
        self._checkpoint, self._tasks, self._noises = checkpoint, tasks, noises
        self._frame: Arrays = {}
        checkpoint.reset()

    def act(self, rows: list[int], frame: Arrays, step: int) -> Floats:
        self._frame = self._frame or frame
        for name, array in frame.items():
            self._frame[name][rows] = array
        return self._checkpoint.step(self._frame, self._tasks, self._noises)[rows]
