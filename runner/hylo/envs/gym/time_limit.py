"""Finding a time limit inside an environment, which cuts the protocol's short. Imports only NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hylo.core.environment import FAILURE, Task
from hylo.envs.gym.rollout import Rollout

_PROBES = 3
_TRUNCATIONS = 3  # at one step, which tell of a limit even if no other actions get that far


@dataclass
class LongestEpisodes:
    """A task's longest episodes so far, and how many of them the environment `ended` or `truncated`."""

    task: Task
    steps: int = 0
    ended: int = 0
    truncated: int = 0
    failed: bool = False

    def add(self, rollout: Rollout) -> None:
        """An episode that is over, or was solved."""
        if rollout.steps > self.steps:
            self.steps, self.ended, self.truncated, self.failed = rollout.steps, 0, 0, False
        if rollout.steps == self.steps and rollout.over:
            self.ended, self.truncated = self.ended + 1, self.truncated + rollout.truncated
            self.failed |= rollout.outcome == FAILURE

    def inner_limit(self, start: Callable[[Task, int], Rollout]) -> str | None:
        """A fall, or the arena's edge, comes at another step with other actions. A time limit does not."""
        task, limit, reached = self.task, self.steps, 0
        if limit >= task.max_steps or not (self.failed or self.truncated or self.ended > 1):
            return None
        for seed in range(_PROBES):
            rollout = start(task, seed)
            box, rng = rollout.env.action_space, np.random.default_rng(seed)
            while not rollout.over and rollout.steps <= limit:
                rollout.step((seed * rng.normal(size=box.shape) / 4).clip(box.low, box.high))
            if rollout.steps > limit:
                return None
            reached += rollout.steps == limit
        if reached < 2 and self.truncated < _TRUNCATIONS:
            return None
        return (
            f"the episodes of {task.id} are truncated at step {limit}, before the protocol's max_steps of "
            f"{task.max_steps}. Raise the environment's own limit, such as an inner TimeLimit or a horizon, "
            f"or set max_steps to {limit}"
        )
