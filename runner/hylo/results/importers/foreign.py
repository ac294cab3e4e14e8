"""Reading the result files of vla-eval and lerobot-eval. Each shape is recognised by its keys."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, NonNegativeInt

from hylo.catalogue.policy_spec import names_home_folder, without_secrets
from hylo.core.errors import BadInput
from hylo.core.models import Model, validated
from hylo.core.nested import rewritten
from hylo.core.parsing import read_json
from hylo.core.scorecard import Count

# Params that choose what a policy is sent or how its actions are read, but not which episodes run.
_POLICY_SIDE = re.compile(
    r"send_.*|.*(image|camera|render|resolution|video).*|obs(ervation)?_(type|mode)"
    r"|quat_no_antipodal|absolute_action"
)
_LIBERO_DEFAULTS = {"suite": "libero_spatial", "seed": 7, "num_steps_wait": 10}
_LIVE_SETTINGS = ("hz", "paced", "hold_policy", "wait_first_action")


class Trial(NamedTuple):
    task: str
    number: int
    solved: bool | None  # None: it never got a verdict
    steps: int | None = None
    task_id: int | None = None


class ResultFile(NamedTuple):
    """`settings` are those that decide the episodes. `planned` is how many each task was to have."""

    tool: str
    version: str | None
    suite: str | None
    paired: bool
    settings: dict[str, Any]
    trials: list[Trial]
    planned: int | None = None
    shard: tuple[int, int] | None = None


Solved = Annotated[
    bool | None, BeforeValidator(lambda v: None if isinstance(v, float) and math.isnan(v) else v)
]


class _Loose(Model):
    model_config = ConfigDict(extra="ignore")


class _VlaMetrics(_Loose):
    success: Solved = None


class _VlaEpisode(_Loose):
    episode_id: NonNegativeInt | str
    episode_idx: NonNegativeInt | None = None
    task_id: Any = None
    success: Solved = None
    metrics: _VlaMetrics | None = None
    steps: Count | None = None
    failure_reason: str | None = None


class _VlaTask(_Loose):
    task: str
    episodes: list[_VlaEpisode]


class _VlaConfig(_Loose):
    model_config = ConfigDict(extra="allow")

    benchmark: str | None = None
    mode: str | None = None
    episodes_per_task: NonNegativeInt | None = None
    max_steps: int | None = None
    params: dict[str, Any] | None = None


class _VlaShard(_Loose):
    id: NonNegativeInt
    total: Count


class _VlaFile(_Loose):
    benchmark: str
    mode: str | None = None
    harness_version: str | None = None
    config: _VlaConfig | None = None
    shard: _VlaShard | None = None
    tasks: list[_VlaTask]


class _LeRobotEpisode(_Loose):
    episode_ix: NonNegativeInt | None = None
    success: Solved
    seed: int | None = None


class _LeRobotMetrics(_Loose):
    successes: list[Solved] | None = None
    per_episode: list[_LeRobotEpisode] | None = None


class _LeRobotTask(_Loose):
    task_group: str
    task_id: int
    metrics: _LeRobotMetrics


class _LeRobotFile(_Loose):
    per_episode: list[_LeRobotEpisode] = []
    per_task: list[_LeRobotTask] = []


def read_results(path: Path) -> ResultFile:
    data = read_json(path, allow_nan=True)
    keys = data.keys() if isinstance(data, dict) else set()
    if "protocol_digest" in keys:
        raise BadInput(f"{path}: this is a scorecard already; copy it into scorecards/ as it is")
    if {"benchmark", "tasks"} <= keys:
        return _vla_eval(validated(_VlaFile, data, str(path)), path)
    if keys & {"per_episode", "per_task"}:
        return _lerobot(validated(_LeRobotFile, data, str(path)), path)
    raise BadInput(
        f"{path}: this is neither a vla-eval result (with `benchmark` and `tasks`) nor lerobot-eval's "
        "eval_info.json (with `per_task` or `per_episode`)"
    )


def _vla_eval(file: _VlaFile, path: Path) -> ResultFile:
    config = file.config or _VlaConfig()
    benchmark = (config.benchmark or file.benchmark).rpartition(":")[2]
    params = {
        key: _plain(value)
        for key, value in without_secrets(config.params or {}).items()
        if value is not None and not _POLICY_SIDE.fullmatch(key) and not names_home_folder(value)
    }
    if benchmark == "LIBEROBenchmark":
        params = _LIBERO_DEFAULTS | params
    mode, limit = config.mode or file.mode or "sync", params.pop("max_steps", None)
    settings = {
        "benchmark": benchmark,
        "mode": mode,
        "max_steps": config.max_steps or limit,
        "params": params,
    }
    if mode != "sync":
        settings |= {key: _plain(getattr(config, key, None)) for key in _LIVE_SETTINGS}
    trials = [_vla_trial(task.task, episode, path) for task in file.tasks for episode in task.episodes]
    return ResultFile(
        "vla-eval",
        file.harness_version,
        str(params.get("suite", file.benchmark)),
        "libero" in benchmark.lower(),  # only there is an episode's number known to be its start
        settings,
        trials,
        config.episodes_per_task,
        (file.shard.id, file.shard.total) if file.shard else None,
    )


def _vla_trial(task: str, episode: _VlaEpisode, path: Path) -> Trial:
    number = episode.episode_idx
    if number is None:
        if not (found := re.search(r"(?:^|_ep)([0-9]{1,9})$", str(episode.episode_id))):
            raise BadInput(
                f"{path}: episode_id {episode.episode_id!r} is no number and does not end in _ep<N>"
            )
        number = int(found[1])
    verdict = episode.metrics.success if episode.metrics and episode.success is None else episode.success
    task_id = episode.task_id if isinstance(episode.task_id, int | float) else None
    return Trial(task, number, None if episode.failure_reason else verdict, episode.steps, _plain(task_id))


def _lerobot(file: _LeRobotFile, path: Path) -> ResultFile:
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


def task_names(trials: list[Trial]) -> list[str]:
    """Each trial's task. Some suites use one instruction in several scenes, which their ids tell apart."""
    ids: dict[str, set[int]] = defaultdict(set)
    for trial in trials:
        if trial.task_id is not None:
            ids[trial.task].add(trial.task_id)
    return [f"{t.task} (task {t.task_id})" if len(ids[t.task]) > 1 else t.task for t in trials]


def _plain(value: Any) -> Any:
    """7.0 and 7 are one seed, and a card holds only finite numbers."""

    def number(_: str, part: Any) -> Any:
        if not isinstance(part, float):
            return part
        return int(part) if part.is_integer() else part if math.isfinite(part) else str(part)

    return rewritten(value, number)
