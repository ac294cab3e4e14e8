"""One LIBERO task, and a block of its episodes. Importing this imports the simulator."""

import gc
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import mujoco
import numpy as np

from hylo.core.environment import Arrays, Floats, Frame, Ints
from hylo.core.stage import Stage
from hylo.envs.libero.canvas import Canvas
from hylo.envs.libero.episode import Episode
from hylo.envs.libero.shared_model import SharedModel
from hylo.envs.libero.starts import read_starts
from hylo.envs.libero.tasks import N_STARTS
from hylo.envs.variation import Variation


class LoadedTask:
    """Its episodes may be stepped in any order. Once a call has raised it is not `sound`: build another."""

    def __init__(self, problem: Path, starts: Path) -> None:
        # By default MuJoCo leaves a log file in the current folder.
        mujoco.set_mju_user_warning(partial(print, "MuJoCo:", file=sys.stderr))
        self._starts = read_starts(starts, N_STARTS)
        self._canvas = Canvas()
        self._new_episode = partial(Episode, problem, SharedModel(), self._canvas)
        self._episodes: list[Episode] = []
        self.sound = True

    def reset(self, seeds: Sequence[int], variations: Sequence[Variation | None], render: bool) -> Frame:
        self.sound = False
        self._episodes += [self._new_episode() for _ in seeds[len(self._episodes) :]]
        frames = [
            episode.reset(seed, self._starts[seed % N_STARTS], variation, render)
            for episode, seed, variation in zip(self._episodes, seeds, variations, strict=False)
        ]
        self.sound = True
        return _block(frames)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        self.sound = False
        frames = [self._episodes[row].step(action, render) for row, action in zip(rows, actions, strict=True)]
        self.sound = True
        return _block(frames)

    def stage(self, row: int, task: str) -> Stage:
        return self._episodes[row].stage(task)

    def close(self) -> None:
        self._canvas.close()
        self._episodes.clear()
        gc.collect()  # LIBERO's environments refer to themselves, and would keep the model


def _block(frames: list[Frame]) -> Frame:
    """The episodes' frames as the rows of one, which shares no memory with them."""
    return Frame(
        _rows([frame.state for frame in frames]),
        np.array([frame.outcome for frame in frames]),
        _rows([frame.privileged for frame in frames]),
        _rows([frame.images for frame in frames]),
        measures=_rows([frame.measures for frame in frames]),
    )


def _rows(episodes: list[Arrays]) -> Arrays:
    return {name: np.array([arrays[name] for arrays in episodes]) for name in episodes[0]}
