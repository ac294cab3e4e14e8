"""PushT's simulator. It runs in a venv of its own: import only NumPy here."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hylo.core.environment import (
    DIVERGED,
    RUNNING,
    SUCCESS,
    ActionSpace,
    Description,
    Floats,
    Frame,
    Ints,
    Measure,
    Task,
)
from hylo.core.errors import BadInput
from hylo.envs.installed import installed_versions
from hylo.envs.pusht.tasks import TASK

if TYPE_CHECKING:
    from hylo.envs.pusht.table import Table

SIDE = 512.0
INSTRUCTION = "Push the T-shaped block onto the T-shaped target."  # as in the dataset lerobot/pusht

_MEASURES = {"moved": Measure(milestone="moved the block"), "coverage": Measure(threshold=0.95)}
_PACKAGES = ("gym-pusht", "gymnasium", "numpy", "pygame", "pymunk", "shapely")


class PushT:
    """gym-pusht's `PushT-v0`, with a table for each episode. The score is the highest reward so far."""

    def describe(self, task: Task) -> Description:
        if task.id != TASK.id:
            raise BadInput(f"the env pusht cannot run the task {task.id!r}: use it with the benchmark pusht")
        return Description(
            action_space=ActionSpace((0.0, 0.0), (SIDE, SIDE), absolute=True, position="agent_pos"),
            hz=10.0,
            state={"agent_pos": (2,)},
            cameras={"pixels": (96, 96, 3)},
            block_size=50,
            packages=installed_versions("pusht", *_PACKAGES),
            clips_chunks=True,
            measures=_MEASURES,
        )

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        from hylo.envs.pusht.table import Table

        self._tables = [Table(int(seed)) for seed in seeds]
        return _frame(self._tables, render), [INSTRUCTION] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        tables = [self._tables[row] for row in rows]
        for table, action in zip(tables, actions.astype(np.float32), strict=True):
            table.push(action)
        return _frame(tables, render)

    def close(self) -> None:
        self._tables = []


def _frame(tables: Sequence["Table"], render: bool) -> Frame:
    places = np.array([(*table.agent.position, *table.block_pose) for table in tables])
    outcome = np.array([SUCCESS if table.solved else RUNNING for table in tables], np.int8)
    outcome[~np.isfinite(places).all(axis=1)] = DIVERGED
    return Frame(
        state={"agent_pos": places[:, :2]},
        outcome=outcome,
        privileged={"block_pose": places[:, 2:]},
        images={"pixels": np.stack([table.picture() for table in tables])} if render else {},
        score=np.array([table.best_reward for table in tables]),
        measures={name: np.array([getattr(table, name) for table in tables], float) for name in _MEASURES},
    )
