"""Reading the result files of vla-eval, with what is known of its benchmark adapters."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, NonNegativeInt

from hylo.catalogue.policy_spec import names_home_folder, without_secrets
from hylo.core.errors import BadInput
from hylo.core.models import should_be, validated
from hylo.core.nested import rewritten
from hylo.core.scorecard import Count
from hylo.results.importers.trials import Loose, ResultFile, Solved, Trial

# Params that choose what a policy is sent or how its actions are read, but not which episodes run.
_POLICY_SIDE = re.compile(
    r"send_.*|.*(image|camera|render|resolution|video).*|obs(ervation)?_(type|mode)"
    r"|quat_no_antipodal|absolute_action"
)
_LIBERO_DEFAULTS = {"suite": "libero_spatial", "seed": 7, "num_steps_wait": 10}
_LIVE_SETTINGS = ("hz", "paced", "hold_policy", "wait_first_action")


class _VlaMetrics(Loose):
    success: Solved = None


class _VlaEpisode(Loose):
    episode_id: Annotated[NonNegativeInt | str, should_be("a name or a whole number from 0")]
    episode_idx: NonNegativeInt | None = None
    task_id: Any = None
    success: Solved = None
    metrics: _VlaMetrics | None = None
    steps: Count | None = None
    failure_reason: str | None = None


class _VlaTask(Loose):
    task: str
    episodes: list[_VlaEpisode]


class _VlaConfig(Loose):
    model_config = ConfigDict(extra="allow")

    benchmark: str | None = None
    mode: str | None = None
    episodes_per_task: NonNegativeInt | None = None
    max_steps: int | None = None
    params: dict[str, Any] | None = None


class _VlaShard(Loose):
    id: NonNegativeInt
    total: Count


class _VlaFile(Loose):
    benchmark: str
    mode: str | None = None
    harness_version: str | None = None
    config: _VlaConfig | None = None
    shard: _VlaShard | None = None
    tasks: list[_VlaTask]


def read_vla_eval(data: Any, path: Path) -> ResultFile:
    file = validated(_VlaFile, data, str(path))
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


def _plain(value: Any) -> Any:
    """7.0 and 7 are one seed, and a card holds only finite numbers."""

    def number(_: str, part: Any) -> Any:
        if not isinstance(part, float):
            return part
        return int(part) if part.is_integer() else part if math.isfinite(part) else str(part)

    return rewritten(value, number)
