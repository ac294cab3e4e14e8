"""Reading the result files of vla-eval, with what is known of its benchmark adapters."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, NonNegativeInt

from hylo.catalogue.policy_spec import names_home_folder, without_secrets
from hylo.core.errors import BadInput, listed
from hylo.core.models import should_be, validated
from hylo.core.nested import rewritten
from hylo.core.scorecard import MAX_EPISODES, Count
from hylo.results.importers.result_file import Loose, ResultFile, Solved, Total, Trial, contradictions

# Params that choose what a policy is sent or how its actions are read, but not which episodes run.
_POLICY_SIDE = re.compile(
    r"send_.*|.*(image|camera|render|resolution|video).*|obs(ervation)?_(type|mode)"
    r"|(state|proprio)_(format|type|mode)|quat_no_antipodal|absolute_action"
)
_LIBERO_DEFAULTS = {"suite": "libero_spatial", "seed": 7, "num_steps_wait": 10}
_LIBERO_LIMITS = {
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}
_TOTALS: dict[str, Total] = {
    "overall_success_rate": "rate",
    "success_rate": "rate",
    "mean_success": "rate",
    "num_episodes_total": "episodes",
    "num_episodes": "episodes",
    "total_episodes": "episodes",
}
_LIVE_DEFAULTS = {"hz": 10, "paced": True, "hold_policy": "repeat_last", "wait_first_action": False}
# The other adapters' defaults in vla-eval 0.8. Writing one out changes no episode.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "Behavior1K": {"partial_scene_load": True, "max_steps": 5000},
    "CALVIN": {"dataset_path": "/data/calvin/dataset/validation", "num_sequences": 1000, "seed": 0},
    "DuoBench": {
        "seed": 0,
        "frequency": 30,
        "control_mode": "cartesian_tquat",
        "relative_to": "last_step",
        "binary_gripper": False,
    },
    "Kinetix": {"seed": 0, "action_noise_std": 0},
    "LIBEROMem": {"seed": 7, "num_steps_wait": 10},
    "LIBEROPlus": {"seed": 7, "num_steps_wait": 10},
    "LIBEROPro": {"seed": 7, "num_steps_wait": 10},
    "ManiSkill2": {"episodes_per_task": 50, "max_episode_steps": 400, "max_steps": 400},
    "MIKASA": {"episodes_per_task": 10},
    "RLBench": {"max_steps": 200},
    "RoboCasa": {"robot": "PandaOmron", "obj_instance_split": "B", "eval_scenes": True},
    "RoboCasa365": {"split": "pretrain", "success_check_interval": 16},
    "RoboCerebra": {"seed": 7, "num_steps_wait": 15, "max_steps": 400},
    "RoboDojo": {"env_config": "arx_x5", "seed": 0, "enable_planner": False},
    "RoboMME": {
        "action_space": "joint_angle",
        "dataset": "test",
        "max_steps": 1300,
        "subgoal_mode": "grounded",
    },
    "RoboTwin": {
        "task_config": "demo_clean",
        "seed": 0,
        "instruction_type": "seen",
        "test_num": 100,
        "skip_expert_check": False,
        "fast_init": True,
        "use_bundled_expert_seeds": True,
        "max_steps": 1700,
    },
    "SimplerEnv": {"success_mode": "truncation", "deterministic_episodes": True, "gripper_mode": "binary"},
    "VLABench": {"robot": "franka"},
}


# An adapter may put anything under these names.
_Whole = Annotated[int | None, BeforeValidator(lambda v: v if isinstance(_plain(v), int) else None)]


class _VlaMetrics(Loose):
    success: Solved = None


class _VlaEpisode(Loose):
    episode_id: Annotated[NonNegativeInt | str, should_be("a name or a whole number from 0")]
    episode_idx: NonNegativeInt | None = None
    task_id: Any = None
    task_idx: _Whole = None
    seed: _Whole = None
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


class _VlaMerge(Loose):
    shards_missing: list[Any] = []


class _VlaFile(Loose):
    benchmark: str
    mode: str | None = None
    harness_version: str | None = None
    config: _VlaConfig | None = None
    shard: _VlaShard | None = None
    partial: bool = False
    merge_info: _VlaMerge | None = None
    tasks: list[_VlaTask]


def read_vla_eval(data: Any, path: Path) -> ResultFile:
    file = validated(_VlaFile, data, str(path))
    config = file.config or _VlaConfig()
    settings = _settings(file, config)
    gaps = ["the run was interrupted (`partial: true`)"] if file.partial else []
    if file.merge_info and file.merge_info.shards_missing:
        gaps.append(f"it was merged without the shards {listed(file.merge_info.shards_missing)}")
    tasks = [[_vla_trial(task.task, episode, path) for episode in task.episodes] for task in file.tasks]
    results = ResultFile(
        "vla-eval",
        file.harness_version,
        str(settings["params"].get("suite", file.benchmark)),
        "libero" in settings["benchmark"].lower(),  # there an episode's number is known to be its start
        settings,
        [trial for trials in tasks for trial in trials],
        config.episodes_per_task,
        (file.shard.id, file.shard.total) if file.shard else None,
        tuple(gaps),
        contradictions=tuple(_contradictions(data, tasks)),
    )
    return _as_robotwin(results, file) if "robotwin" in settings["benchmark"].lower() else results


def _contradictions(data: Any, tasks: list[list[Trial]]) -> Iterator[str]:
    every = [trial.solved for trials in tasks for trial in trials]
    yield from contradictions("", data, every, _TOTALS)
    yield from contradictions("merge_info.", data.get("merge_info"), every, _TOTALS)
    for place, trials in enumerate(tasks):
        outcomes = [trial.solved for trial in trials]
        yield from contradictions(f"tasks.{place}.", data["tasks"][place], outcomes, _TOTALS)


def _settings(file: _VlaFile, config: _VlaConfig) -> dict[str, Any]:
    """What decides the episodes, alike however much of it the config spelled out."""
    benchmark = (config.benchmark or file.benchmark).rpartition(":")[2]
    params = {
        key: _plain(value)
        for key, value in without_secrets(config.params or {}).items()
        if value is not None and not _POLICY_SIDE.fullmatch(key) and not names_home_folder(value)
    }
    params["max_steps"] = config.max_steps or params.get("max_steps")
    defaults = _DEFAULTS.get(benchmark.removesuffix("Benchmark"), {})
    if benchmark == "LIBEROBenchmark":
        params = _LIBERO_DEFAULTS | params
        defaults = {"env_seed": params["seed"], "max_steps": _LIBERO_LIMITS.get(str(params["suite"]))}
    params = {key: value for key, value in params.items() if value != defaults.get(key)}
    mode, limit = config.mode or file.mode or "sync", params.pop("max_steps", None)
    settings = {"benchmark": benchmark, "mode": mode, "max_steps": limit, "params": params}
    if mode != "sync":
        settings |= {key: _plain(getattr(config, key, usual)) for key, usual in _LIVE_DEFAULTS.items()}
    return settings


def _as_robotwin(results: ResultFile, file: _VlaFile) -> ResultFile:
    """Its adapter makes each seed a task of its own, under one name, so every episode has the number 0."""
    episodes = [episode for task in file.tasks for episode in task.episodes]
    seeded = all(episode.seed is not None for episode in episodes)
    repeats = results.planned or 1
    trials = []
    for place, (trial, episode) in enumerate(zip(results.trials, episodes, strict=True)):
        own = place + MAX_EPISODES * (file.shard.id if file.shard else 0)
        number = next(n for n in (episode.seed, episode.task_idx, own) if n is not None)
        name = f"{trial.task} (repeat {trial.number + 1})" if repeats > 1 else trial.task
        trials.append(trial._replace(task=name, number=number, task_id=None))
    planned = results.settings["params"].get("test_num", _DEFAULTS["RoboTwin"]["test_num"])
    planned = planned if isinstance(planned, int) else None
    return results._replace(trials=trials, paired=seeded, renumber=not seeded, planned=planned, by_seed=True)


def _vla_trial(task: str, episode: _VlaEpisode, path: Path) -> Trial:
    number = episode.episode_idx
    if number is None:
        if not (found := re.search(r"(?:^|_ep)([0-9]{1,9})$", str(episode.episode_id))):
            raise BadInput(
                f"{path}: episode_id {episode.episode_id!r} is no number and does not end in _ep<N>"
            )
        number = int(found[1])
    verdict = episode.metrics.success if episode.metrics and episode.success is None else episode.success
    task_id = episode.task_id if isinstance(episode.task_id, int | float) else episode.task_idx
    return Trial(task, number, None if episode.failure_reason else verdict, episode.steps, _plain(task_id))


def _plain(value: Any) -> Any:
    """7.0 and 7 are one seed, and a card holds only finite numbers."""

    def number(_: str, part: Any) -> Any:
        if not isinstance(part, float):
            return part
        return int(part) if part.is_integer() else part if math.isfinite(part) else str(part)

    return rewritten(value, number)
