"""Reading the `eval_info.json` of lerobot-eval."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.results.importers.result_file import Loose, ResultFile, Score, Solved, Total, Trial, contradictions

_ENV_TYPES = ("aloha", "pusht", "xarm")  # all that it had while its files named no task
_SEED_FIXES_START = ("pusht",)
_NAMES_TASKS_ALIKE = ("aloha",)
_OLDER_NAMES = {"PushT-v0": "pusht"}  # from 0.7.1 a group goes by its Gymnasium id
_TOTALS: dict[str, Total] = {"pc_success": "percent", "n_success": "solved", "n_episodes": "episodes"}
_FIRST_SEED = 1000  # its default

_log = logging.getLogger(__name__)


class _LeRobotEpisode(Loose):
    episode_ix: NonNegativeInt | None = None
    success: Solved
    seed: int | None = None
    max_reward: Score = None


class _LeRobotMetrics(Loose):
    successes: list[Solved] | None = None
    max_rewards: list[Score] | None = None
    per_episode: list[_LeRobotEpisode] | None = None


class _LeRobotTask(Loose):
    task_group: str
    task_id: int
    metrics: _LeRobotMetrics

    @property
    def group(self) -> str:
        return _OLDER_NAMES.get(self.task_group.rpartition("/")[2], self.task_group)


class _LeRobotFile(Loose):
    per_episode: list[_LeRobotEpisode] = []
    per_task: list[_LeRobotTask] = []


def read_lerobot(data: Any, path: Path, suite: str | None) -> ResultFile:
    """Its three layouts give the same keys. The oldest names no benchmark, so `suite` does."""
    file = validated(_LeRobotFile, data, str(path))
    groups = sorted({task.group for task in file.per_task})
    tasks = [(f"{task.group}/{task.task_id}", _episodes(task, path)) for task in file.per_task]
    if not tasks and suite:
        groups = [next((name for name in _ENV_TYPES if suite.lower().startswith(name)), suite)]
    tasks = tasks or [(f"{groups[0]}/0" if groups else "task", file.per_episode)]
    if alike := [group for group in groups if group in _NAMES_TASKS_ALIKE and suite in (None, group)]:
        _log.warning(
            "lerobot-eval calls every %s task %s/0, so they would share this card's board. "
            "Name the task with --benchmark, such as %s-insertion.",
            *[alike[0]] * 3,
        )
    by_seed = len(groups) == 1 and groups[0] in _SEED_FIXES_START
    trials = [
        Trial(name, _number(episode, place, by_seed), episode.success, score=episode.max_reward)
        for name, episodes in tasks
        for place, episode in enumerate(episodes)
    ]
    seeded = all(episode.seed is not None for _, episodes in tasks for episode in episodes)
    return ResultFile(
        "lerobot-eval",
        None,
        "+".join(groups) or None,
        by_seed,
        {},
        trials,
        starts_known=seeded,
        renumber=bool(groups) and not by_seed,
        contradictions=tuple(_contradictions(data, file, [episodes for _, episodes in tasks])),
    )


def _contradictions(data: Any, file: _LeRobotFile, tasks: list[list[_LeRobotEpisode]]) -> Iterator[str]:
    outcomes = [[episode.success for episode in episodes] for episodes in tasks]
    for key in ("overall", "aggregated"):
        yield from contradictions(f"{key}.", data.get(key), [one for own in outcomes for one in own], _TOTALS)
    groups: dict[str, list[bool | None]] = {}
    for place, task in enumerate(file.per_task):
        groups.setdefault(task.task_group, []).extend(outcomes[place])
        yield from contradictions(f"per_task.{place}.", data["per_task"][place], outcomes[place], _TOTALS)
    if isinstance(stated := data.get("per_group"), dict):
        for group, own in groups.items():
            yield from contradictions(f"per_group.{group[:60]}.", stated.get(group), own, _TOTALS)


def _episodes(task: _LeRobotTask, path: Path) -> list[_LeRobotEpisode]:
    where = f"{path}: for {task.task_group}/{task.task_id},"
    successes, episodes = task.metrics.successes, task.metrics.per_episode
    if episodes and successes and [episode.success for episode in episodes] != successes:
        raise BadInput(f"{where} metrics.successes and metrics.per_episode disagree")
    if not episodes and successes is None:
        raise BadInput(f"{where} metrics has neither `successes` nor `per_episode`")
    episodes = episodes or [_LeRobotEpisode(success=solved) for solved in successes or ()]
    if len(rewards := task.metrics.max_rewards or []) != len(episodes):
        return episodes
    return [
        episode.model_copy(update={"max_reward": reward})
        for episode, reward in zip(episodes, rewards, strict=True)
    ]


def _number(episode: _LeRobotEpisode, place: int, by_seed: bool) -> int:
    """Without its seed, an episode on a board of seeds takes the default one's key, but is never paired."""
    if episode.seed is not None:
        return episode.seed
    return (_FIRST_SEED if by_seed else 0) + (place if episode.episode_ix is None else episode.episode_ix)
