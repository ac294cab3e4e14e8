"""Blocks: the episodes that run in step, and the unit that is handed out, saved and resumed."""

from collections.abc import Sequence
from typing import NamedTuple

from hylo.core.environment import Task, episode_key


class Block(NamedTuple):
    number: int
    task: Task
    seeds: Sequence[int]
    attempt: int = 0  # counts the runs before this one that met an infrastructure fault

    @property
    def keys(self) -> list[str]:
        return [episode_key(self.task.id, seed) for seed in self.seeds]

    @property
    def trace(self) -> str:
        """The block's file, relative to the run folder."""
        return f"traces/{self.number:06d}{f'-{self.attempt}' if self.attempt else ''}.npz"


class BlockPlan:
    """A run's blocks by number. The protocol and the policy fix them; workers and shards never do."""

    def __init__(self, tasks: Sequence[Task], seeds: Sequence[int], block_size: int) -> None:
        self._tasks, self._seeds, self._size = tasks, seeds, block_size
        self._per_task = -(-len(seeds) // block_size)

    def __getitem__(self, number: int) -> Block:
        task, place = divmod(number, self._per_task)
        return Block(number, self._tasks[task], self._seeds[place * self._size : (place + 1) * self._size])

    def shard(self, index: int, count: int) -> range:
        """The numbers in shard `index` (from 1) of `count`. Neighbours stay together: they share a scene."""
        total = self._per_task * len(self._tasks)
        return range((index - 1) * total // count, index * total // count)
