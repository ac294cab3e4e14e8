"""Protocols: everything about an evaluation but the policy."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hylo.core.digest import digest
from hylo.core.environment import Task, episode_key
from hylo.core.errors import BadInput, unknown
from hylo.core.models import Model, validated
from hylo.core.parsing import dump_yaml, parse_yaml, read_settings
from hylo.core.plugins import PluginInfo, Spec, build, plugin_info, traits_of
from hylo.core.scorecard import MAX_EPISODES, MAX_NAME, BoardId
from hylo.engine.runner import Job
from hylo.engine.settings import Safety, Timing, Tracing

MAX_WORKERS = 4096
MAX_STEPS = 100_000

_OLD_SCHEMA = "wc.protocol/v0.1"
_UNMEASURED = {"description", "workers", "requires"}

_log = logging.getLogger(__name__)


def _whole_number_as_text(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("put it in quotes, since as a number 1.10 and 1.1 are the same")
    return str(value) if type(value) is int else value


Label = Annotated[str, Field(min_length=1, max_length=MAX_NAME), BeforeValidator(_whole_number_as_text)]
Word = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class BenchmarkSpec(Spec):
    split: str = "validation"


class Remote(Model):
    """Where a simulator runs. With nothing set, in a subprocess of this interpreter."""

    runtime: Word | None = None
    python: str | None = None
    env: dict[str, Word] = {}


class EnvSpec(Spec):
    remote: Remote | None = None


class Protocol(Model):
    schema_version: Literal["hylo.protocol/v0.1"] = "hylo.protocol/v0.1"
    name: Label
    version: Label
    description: str = ""
    benchmark: BenchmarkSpec
    env: EnvSpec
    safety: dict[str, Any] = {}  # hashed as written, so it is checked but not filled in
    trace: Tracing = Field(default_factory=Tracing)
    timing: Timing = Field(default_factory=Timing)
    seed: int = 0
    workers: int = Field(default=1, ge=1, le=MAX_WORKERS)
    requires: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, data: Any) -> Any:
        if isinstance(data, dict):
            if "digest" in data:
                raise ValueError("digest: it is computed from the other keys; remove this line")
            if data.get("schema_version") == _OLD_SCHEMA:
                return {key: value for key, value in data.items() if key != "schema_version"}
        return data

    @field_validator("safety")
    @classmethod
    def _valid_safety(cls, safety: dict[str, Any]) -> dict[str, Any]:
        Safety.model_validate(safety)
        return safety

    def measured(self) -> dict[str, Any]:
        """The fields that the digest covers."""
        fields = self.model_dump(exclude=_UNMEASURED)
        fields["env"]["remote"] = None
        if self.timing == Timing():
            del fields["timing"]
        return fields

    @property
    def digest(self) -> str:
        return digest(self.measured())

    @property
    def board(self) -> BoardId:
        return self.name, self.version, self.digest

    @property
    def runtime(self) -> str | None:
        """The runtime that its simulator runs in, if it names one."""
        return self.env.remote.runtime if self.env.remote else None

    def episodes(self) -> tuple[Sequence[Task], Sequence[int]]:
        """The tasks, and the seeds that each runs on. This builds the benchmark, but no simulator."""
        return self._built_benchmark()[:2]

    def episode_keys(self) -> list[str]:
        tasks, seeds = self.episodes()
        return [episode_key(task.id, seed) for task in tasks for seed in seeds]

    def job(self) -> Job:
        """What the engine needs to run this protocol, or BadInput if no run of it could be repeated."""
        label = f"protocol {self.name}"
        if reason := self.timing.unrepeatable():
            raise BadInput(f"{label}: {reason}")
        env = Spec(type=self.env.type, params=self.env.params)
        if self.env.remote is not None:
            where = self.env.remote.model_dump(exclude_defaults=True)
            env = Spec(type="remote", params={"ref": env.type, "params": env.params, **where})
        safety = Safety.model_validate(self.safety)
        tasks, seeds, sources = self._built_benchmark()
        needs = self._runtime_advice() + self._needs()
        return Job(env, tasks, seeds, safety, self.timing, self.trace, self.seed, sources, label, needs)

    def plugins(self) -> list[PluginInfo]:
        """Its benchmark, its environment and its guards. Raises BadInput if one is unknown here."""
        guards = [plugin_info("guard", guard.type) for guard in Safety.model_validate(self.safety).guards]
        return [
            plugin_info("benchmark", self.benchmark.type),
            plugin_info("environment", self.env.type),
            *guards,
        ]

    def on_rsi_split(self, split: str) -> "Protocol":
        """The same protocol on one of the `rsi` splits, which are for training and choosing a policy."""
        params = self.benchmark.params | {"protocol": "rsi"}
        benchmark = self.benchmark.model_copy(update={"split": split, "params": params})
        return self.model_copy(update={"benchmark": benchmark})

    def _built_benchmark(self) -> tuple[Sequence[Task], Sequence[int], dict[str, str]]:
        try:
            benchmark, sources = build("benchmark", self.benchmark)
            tasks, seeds = benchmark.tasks(), benchmark.seeds(self.benchmark.split)
            _check_episodes(tasks, seeds, self.benchmark.split)
        except ValueError as error:
            raise BadInput(f"protocol {self.name}: {error}{self._needs()}") from None
        return tasks, seeds if isinstance(seeds, range) else sorted(map(int, seeds)), sources

    def _runtime_advice(self) -> str:
        runtime = traits_of("environment", self.env.type).runtime
        if runtime is None or self.env.remote is not None:
            return ""
        return f"\nIt needs a runtime: give the protocol's env `remote: {{runtime: {runtime}}}`"

    def _needs(self) -> str:
        return f"\nThis protocol requires: {'; '.join(self.requires)}" if self.requires else ""


ProtocolLike = Protocol | str | os.PathLike[str]


def _check_episodes(tasks: Sequence[Task], seeds: Sequence[int], split: str) -> None:
    if not 0 < len(tasks) * len(seeds) <= MAX_EPISODES:
        count = f"{len(tasks)} tasks on {len(seeds):,} seeds"
        raise BadInput(f"the split {split!r} has {count}; a protocol needs 1 to {MAX_EPISODES:,} episodes")
    if len({task.id for task in tasks}) < len(tasks) or len(set(seeds)) < len(seeds):
        raise BadInput("the benchmark lists a task or a seed twice")
    if not all(0 < task.max_steps <= MAX_STEPS for task in tasks):
        raise BadInput(f"a task's step limit must lie between 1 and {MAX_STEPS:,}")


@cache
def _builtin_files() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("hylo.protocols"))).glob("*.yaml")}


def list_protocols() -> list[Protocol]:
    """The built-in protocols, by name."""
    return [load_protocol(name) for name in sorted(_builtin_files())]


def load_protocol(protocol: ProtocolLike) -> Protocol:
    """A built-in protocol by its name, or any other by its path."""
    if isinstance(protocol, Protocol):
        return protocol
    path = _builtin_files().get(str(protocol), Path(protocol))
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            raise BadInput(f"{path}: no such file. `hylo bench list` names the built-in protocols")
        raise BadInput(f"{unknown('protocol', str(protocol), _builtin_files())}. Give any other by its path")
    loaded = validated(Protocol, read_settings(path, text_keys=("name", "version")), str(path))
    for doubt in _doubts(loaded):
        _log.warning("%s: %s.", path, doubt)
    return loaded


def _doubts(protocol: Protocol) -> Iterator[str]:
    """What is valid, but probably not what its author meant."""
    if protocol.timing.mode == "sync" and protocol.timing.latency_s:
        yield "timing.latency_s has no effect in sync, where the world waits; add `mode: realtime`"
    for key, value in protocol.benchmark.params.items():
        if not isinstance(value, int) and (whole := re.fullmatch(r"([0-9]+)(\.0)?", str(value))):
            yield f"benchmark.params.{key}: {value!r} gives another digest than {whole[1]} would"


def show_protocol(protocol: ProtocolLike) -> str:
    """The protocol as YAML with its defaults filled in, and its digest first."""
    protocol = load_protocol(protocol)
    return dump_yaml({"digest": protocol.digest, **protocol.model_dump()})


def apply_settings(protocol: Protocol, settings: Iterable[str]) -> tuple[Protocol, str | None]:
    """Apply `KEY=VALUE` settings, none of which may be measured. Also returns `output_dir`, if it is set."""
    data, output_dir = protocol.model_dump(), None
    for setting in settings:
        key, equals, text = setting.partition("=")
        path = key.strip().split(".")
        if not equals:
            raise BadInput(f"--set {key}: write it as KEY=VALUE")
        value = parse_yaml(text, f"--set {key}")
        if path == ["output_dir"] and text:
            output_dir = value if isinstance(value, str) else text
        elif path == ["workers"] or path[:2] == ["env", "remote"]:
            _assign(data, path, value)
        elif path[0] in data.keys() - _UNMEASURED:
            raise BadInput(
                f"--set {key}: this field is measured, so changing it would make another protocol. Copy the "
                "protocol to a file and give it a new name or version. "
                "--set takes env.remote.*, workers and output_dir"
            )
        else:
            raise BadInput(f"--set: {unknown('key', key, ['env.remote.*', 'output_dir', 'workers'])}")
    return validated(Protocol, data, "--set"), output_dir


def _assign(data: dict[str, Any], path: list[str], value: Any) -> None:
    for part in path[:-1]:
        if not isinstance(data.get(part), dict):
            data[part] = {}
        data = data[part]
    data[path[-1]] = value
