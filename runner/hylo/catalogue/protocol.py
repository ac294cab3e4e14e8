"""Protocols: everything about an evaluation but the policy."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, field_validator, model_validator

from hylo.core.digest import digest
from hylo.core.environment import Task, episode_key
from hylo.core.errors import BadInput, unknown
from hylo.core.models import Model, validated
from hylo.core.parsing import read_settings
from hylo.core.plugins import (
    PluginInfo,
    Spec,
    build,
    find_plugin,
    is_builtin,
    perturbation_name,
    plugin_info,
    traits_of,
)
from hylo.core.scorecard import MAX_EPISODES, MAX_MEASURES, MAX_NAME, BoardId
from hylo.core.traits import AdapterTraits, Traits
from hylo.engine.job import Job
from hylo.engine.measures import ACTION_CHANGE
from hylo.engine.settings import Safety, Timing, Tracing

SUFFIXES = (".yaml", ".yml", ".json")
MAX_WORKERS = 4096
MAX_STEPS = 100_000
MAX_PERTURBATIONS = 20
FRESH_SEEDS = range(2**30, 2**31)  # for rounds: above every counted split, and within a signed 32 bits

_TAKEN_NAMES = ("success", "score", "steps", ACTION_CHANGE)
_OLD_SCHEMA = "wc.protocol/v0.1"
UNMEASURED = {"description", "workers", "requires", "measures"}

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


class InfoMeasure(Model):
    """A `Measure` that is read from the `info` that a simulator's step returns."""

    info: Label
    unit: Annotated[str, Field(max_length=MAX_NAME)] = ""
    higher_is_better: bool = True
    milestone: Label | None = None
    threshold: Annotated[float, Field(ge=-1e100, le=1e100)] | None = None


class Trial(Model):
    """Only some of a protocol's episodes: the first so many seeds, of all tasks or of these."""

    episodes: Annotated[int, Field(ge=1)] | None = None
    tasks: list[str] = []


class Protocol(Model):
    """Everything about an evaluation except the policy. Its attributes are the keys of its YAML file."""

    schema_version: Literal["hylo.protocol/v0.1"] = "hylo.protocol/v0.1"
    name: Label
    version: Label
    description: str = ""
    benchmark: BenchmarkSpec
    env: EnvSpec
    safety: dict[str, Any] = {}  # hashed as written, so it is checked but not filled in
    trace: Tracing = Field(default_factory=Tracing)
    timing: Timing = Field(default_factory=Timing)
    perturb: Annotated[list[Spec], Field(max_length=MAX_PERTURBATIONS)] = []
    rank_by: Literal["success", "score"] = "success"
    seed: int = 0
    trial: Trial | None = None
    workers: int = Field(default=1, ge=1, le=MAX_WORKERS)
    requires: list[str] = []
    measures: dict[str, InfoMeasure] = Field(default={}, max_length=MAX_MEASURES - 1)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("schema_version") == _OLD_SCHEMA:
            return {key: value for key, value in data.items() if key != "schema_version"}
        return data

    @model_validator(mode="wrap")
    @classmethod
    def _stated_digest(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict) or "digest" not in data:
            return validate(data)
        protocol = validate({key: value for key, value in data.items() if key != "digest"})
        if data["digest"] != protocol.digest:
            raise ValueError(
                f"digest: the other keys give {protocol.digest}, not {data['digest']!s:.40}. "
                "If you changed them on purpose, remove this line and set a new name or version"
            )
        return protocol

    @field_validator("safety")
    @classmethod
    def _valid_safety(cls, safety: dict[str, Any]) -> dict[str, Any]:
        Safety.model_validate(safety)
        return safety

    @model_validator(mode="after")
    def _something_to_rank_by(self) -> Self:
        if not self.has_success and self.rank_by == "success":
            raise ValueError(
                "env.params.success_key is null, so no episode is ever solved; add `rank_by: score`"
            )
        return self

    @model_validator(mode="after")
    def _measures_fit(self) -> Self:
        named = self.measures or "measures" in self.env.params
        has_info = named and traits_of("environment", self.env.type).info_measures
        if has_info and "measures" in self.env.params:
            raise ValueError(
                "env.params.measures: move it to the top level, where it leaves the digest alone"
            )
        if self.measures and not has_info:
            raise ValueError(
                "measures: these name keys of a step's `info`, and this simulator declares its own"
            )
        for name in self.measures:
            if name in _TAKEN_NAMES or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
                raise ValueError(
                    f"measures: {name!r:.80} cannot name one. Use up to 60 letters, digits and _, "
                    f"and none of {', '.join(_TAKEN_NAMES)}"
                )
        return self

    @property
    def has_success(self) -> bool:
        """False if its episodes only have a score, and none can be solved."""
        return self.env.params.get("success_key", "") is not None

    def measured(self) -> dict[str, Any]:
        """The fields that the digest covers."""
        fields = self.model_dump(exclude=UNMEASURED)
        fields["env"]["remote"] = None
        if self.timing == Timing():
            del fields["timing"]
        if not self.perturb:
            del fields["perturb"]
        if self.trial is None:
            del fields["trial"]
        if self.rank_by == "success":
            del fields["rank_by"]
        return fields

    @property
    def digest(self) -> str:
        """The hash of the measured fields. Cards with one digest ran the same episodes and rules."""
        return digest(self.measured())

    @property
    def board(self) -> BoardId:
        return self.name, self.version, self.digest

    @property
    def runtime(self) -> str | None:
        """The runtime that its simulator runs in, if it names one."""
        return self.env.remote.runtime if self.env.remote else None

    @property
    def is_round(self) -> bool:
        return self.benchmark.split.startswith("fresh:")

    @property
    def has_stored_starts(self) -> bool:
        """Whether its seeds only pick from a fixed set of starts, so that others bring no new episode."""
        parts = traits_of("benchmark", self.benchmark.type), traits_of("environment", self.env.type)
        return any(traits.stored_starts for traits in parts)

    def episodes(self) -> tuple[Sequence[Task], Sequence[int]]:
        """The tasks, and the seeds that each runs on. This builds the benchmark, but no simulator."""
        return self._of_trial(*self._built_benchmark()[:2])

    def task_ids(self) -> list[str]:
        """Its tasks, in the order that a policy's input `task` counts them in."""
        return [task.id for task in self._built_benchmark()[0]]

    def episode_keys(self) -> list[str]:
        """Every episode's key, `task#seed`, in the order of a card."""
        tasks, seeds = self.episodes()
        return [episode_key(task.id, seed) for task in tasks for seed in seeds]

    def job(self) -> Job:
        """What the engine needs to run this protocol, or BadInput if no run of it could be repeated."""
        label = f"protocol {self.name}"
        if reason := self.timing.unrepeatable():
            raise BadInput(f"{label}: {reason}")
        measures = self.model_dump(include={"measures"}) if self.measures else {}
        env = Spec(type=self.env.type, params=self.env.params | measures)
        if self.env.remote is not None:
            where = self.env.remote.model_dump(exclude_defaults=True)
            env = Spec(type="remote", params={"ref": env.type, "params": env.params, **where})
        safety = Safety.model_validate(self.safety)
        tasks, seeds, sources = self._built_benchmark()
        needs = self._runtime_advice() + self._needs()
        simulator, perturb = find_plugin("environment", self.env.type), self._perturbations()
        traits = simulator.traits if simulator and simulator.builtin else Traits()
        # In this process, the caller may have replaced what a task's name stands for.
        tested = (
            isinstance(traits, AdapterTraits)
            and self.runtime
            and all(traits.is_tested(self.env.params, one.params) for one in tasks)
        )
        return Job(
            env,
            *self._of_trial(tasks, seeds),
            safety,
            self.timing,
            self.trace,
            self.seed,
            sources,
            label,
            needs,
            perturb,
            numbered=tasks if self.trial else (),
            needs_score=self.rank_by == "score",
            own_simulator=not (traits.self_contained or tested),
            own_perturbations=not all(is_builtin("perturbation", spec.type) for spec in perturb),
        )

    def plugins(self) -> list[PluginInfo]:
        """Its benchmark, environment, guards and perturbations. Raises BadInput if one is unknown here."""
        guards = [plugin_info("guard", guard.type) for guard in Safety.model_validate(self.safety).guards]
        return [
            plugin_info("benchmark", self.benchmark.type),
            plugin_info("environment", self.env.type),
            *guards,
            *(plugin_info("perturbation", spec.type) for spec in self._perturbations()),
        ]

    def _perturbations(self) -> list[Spec]:
        try:
            return [
                Spec(type=perturbation_name(one.type, self.env.type), params=one.params)
                for one in self.perturb
            ]
        except BadInput as error:
            raise BadInput(f"protocol {self.name}: perturb: {error}") from None

    def on_rsi_split(self, split: str) -> Self:
        """The same protocol on one of the `rsi` splits, which are for training and choosing a policy.

        Args:
            split: such as `search` or `gate`.
        """
        params = self.benchmark.params | {"protocol": "rsi"}
        benchmark = self.benchmark.model_copy(update={"split": split, "params": params})
        return self.model_copy(update={"benchmark": benchmark})

    def _built_benchmark(self) -> tuple[Sequence[Task], Sequence[int], dict[str, str]]:
        try:
            benchmark, sources, _ = build("benchmark", self.benchmark)
            tasks, seeds = benchmark.tasks(), self._fresh_seeds() or benchmark.seeds(self.benchmark.split)
            _check_episodes(tasks, seeds, self.benchmark.split)
        except ValueError as error:
            raise BadInput(f"protocol {self.name}: {error}{self._needs()}") from None
        return tasks, seeds if isinstance(seeds, range) else sorted(map(int, seeds)), sources

    def _of_trial(self, tasks: Sequence[Task], seeds: Sequence[int]) -> tuple[Sequence[Task], Sequence[int]]:
        if self.trial is None:
            return tasks, seeds
        known, wanted = {task.id for task in tasks}, self.trial.tasks
        if strangers := [task for task in wanted if task not in known]:
            raise BadInput(f"protocol {self.name}: {unknown('task', strangers[0], sorted(known))}")
        if (self.trial.episodes or 0) > len(seeds):
            raise BadInput(f"protocol {self.name}: it has only {len(seeds):,} episodes of each task")
        return [task for task in tasks if task.id in (wanted or known)], seeds[: self.trial.episodes]

    def _fresh_seeds(self) -> range | None:
        """Those that a round's split names. Any benchmark that can draw new starts has such splits."""
        if not (named := re.fullmatch(r"fresh:([0-9]{10})-([0-9]{10})", self.benchmark.split)):
            return None
        first, last = map(int, named.groups())
        if self.has_stored_starts or not FRESH_SEEDS.start <= first <= last < FRESH_SEEDS.stop:
            raise BadInput(f"the benchmark has no new starts for the split {self.benchmark.split!r}")
        return range(first, last + 1)

    def _runtime_advice(self) -> str:
        runtime = traits_of("environment", self.env.type).runtime
        if runtime is None or self.env.remote is not None:
            return ""
        return f"\nIf a package is missing, give the protocol's env `remote: {{runtime: {runtime}}}`"

    def _needs(self) -> str:
        return f"\nThis protocol requires: {'; '.join(self.requires)}" if self.requires else ""


ProtocolLike = Protocol | str | os.PathLike[str]


def fresh_split(first: int, last: int) -> str:
    return f"fresh:{first}-{last}"


def _check_episodes(tasks: Sequence[Task], seeds: Sequence[int], split: str) -> None:
    if not 0 < len(tasks) * len(seeds) <= MAX_EPISODES:
        count = f"{len(tasks)} tasks on {len(seeds):,} seeds"
        raise BadInput(f"the split {split!r} has {count}; a protocol needs 1 to {MAX_EPISODES:,} episodes")
    if len({task.id for task in tasks}) < len(tasks) or len(set(seeds)) < len(seeds):
        raise BadInput("the benchmark lists a task or a seed twice")
    if not all(0 < task.max_steps <= MAX_STEPS for task in tasks):
        raise BadInput(f"a task's step limit must lie between 1 and {MAX_STEPS:,}")


def read_protocol(path: Path) -> Protocol:
    """A protocol's file. It may state its digest, as `show` prints it, and is then held to that."""
    data = read_settings(path, text_keys=("name", "version", "digest"))
    return validated(Protocol, data, str(path))


def warn_of_doubts(path: Path, protocol: Protocol) -> None:
    for doubt in _doubts(protocol):
        _log.warning("%s: %s.", path, doubt)


def _doubts(protocol: Protocol) -> Iterator[str]:
    """What is valid, but probably not what its author meant."""
    if protocol.timing.mode == "sync" and protocol.timing.latency_s:
        yield "timing.latency_s has no effect in sync, where the world waits; add `mode: realtime`"
    for key, value in protocol.benchmark.params.items():
        if not isinstance(value, int) and (whole := re.fullmatch(r"([0-9]+)(\.0)?", str(value))):
            yield f"benchmark.params.{key}: {value!r} gives another digest than {whole[1]} would"
