"""Reading the `eval_info.json` of lerobot-eval."""

from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.results.importers.trials import Loose, ResultFile, Solved, Trial


class _LeRobotEpisode(Loose):
    episode_ix: NonNegativeInt | None = None
    success: Solved
    seed: int | None = None


class _LeRobotMetrics(Loose):
    successes: list[Solved] | None = None
    per_episode: list[_LeRobotEpisode] | None = None


class _LeRobotTask(Loose):
    task_group: str
    task_id: int
    metrics: _LeRobotMetrics


class _LeRobotFile(Loose):
    per_episode: list[_LeRobotEpisode] = []
    per_task: list[_LeRobotTask] = []


def read_lerobot(data: Any, path: Path) -> ResultFile:
    file = validated(_LeRobotFile, data, str(path))
    trials = [] if file.per_task else _numbered("task", file.per_episode)
    for task in file.per_task:
        name, successes, episodes = f"{task.task_group}/{task.task_id}", *dict(task.metrics).values()
        if episodes and successes and [episode.success for episode in episodes] != successes:
            raise BadInput(f"{path}: for {name}, metrics.successes and metrics.per_episode disagree")
        if not episodes and successes is None:
            raise BadInput(f"{path}: for {name}, metrics has neither `successes` nor `per_episode`")
        trials += _numbered(name, episodes or [_LeRobotEpisode(success=solved) for solved in successes])
    suite = "+".join(sorted({task.task_group for task in file.per_task})) or None
    # It never records an episode's start, so no two of its files can be paired.
    return ResultFile("lerobot-eval", None, suite, False, {}, trials)


def _numbered(task: str, episodes: list[_LeRobotEpisode]) -> list[Trial]:
    """Episodes go by their seed, else by their place. The number only tells them apart."""
    return [
        Trial(
            task, next(n for n in (episode.seed, episode.episode_ix, place) if n is not None), episode.success
        )
        for place, episode in enumerate(episodes)
    ]
