"""The scorecard: one policy's result under one protocol, in one JSON file."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from hylo.core.environment import SCORE
from hylo.core.errors import listed
from hylo.core.files import write_atomic
from hylo.core.models import Model, explain, should_be, validated
from hylo.core.parsing import read_json
from hylo.core.record import Status

SCHEMA: Final = "hylo.scorecard/v0.1"
MAX_NAME = 200
MAX_EPISODES = 1_000_000
MAX_MEASURES = 100

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Number = Annotated[
    Annotated[int, Field(strict=True, ge=-(2**63), le=2**63)] | Annotated[float, Field(strict=True)],
    should_be("a number"),
]
Value = Annotated[float, Field(ge=-1e100, le=1e100)]
BoardId = tuple[str, str, str]


class Imported(Model):
    model_config = ConfigDict(extra="allow")

    tool: str
    version: str | None = None
    paired: bool = False


class MethodTag(Model):
    """`code.method`: the recipe that a card's checkpoint comes from. `id` also names `methods/<id>.yaml`."""

    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$", max_length=100)]
    training_seed: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None


class MeasureInfo(Model):
    """An entry of `code.evidence.measure_info`: a `Measure`, for all of a card's tasks."""

    model_config = ConfigDict(extra="allow")

    name: Name
    unit: Annotated[str, Field(max_length=MAX_NAME)] = ""
    higher_is_better: bool = True
    milestone: Name | None = None
    thresholds: dict[str, Value] = {}  # by task


class Evidence(Model):
    """`code.evidence`. A card from another tool has none, which reads as all of these defaults."""

    model_config = ConfigDict(extra="allow")

    protocol: dict[str, Any] | None = None
    steps: dict[str, Count] = {}
    status: dict[str, Status] = {}
    interventions: dict[str, Count] | None = None
    scores: dict[str, Value] = {}  # of the scored episodes
    # `{name: {key: value}}`, of the scored episodes of the tasks that have that measure
    measures: dict[Name, dict[str, Value]] = Field(default={}, max_length=MAX_MEASURES)
    measure_info: list[MeasureInfo] = Field(default=[], max_length=MAX_MEASURES)  # milestones in their order
    endings: dict[str, Name] | None = None  # of the unsolved episodes that did not reach the step limit
    starts: str | None = None
    distinct_starts: dict[str, Count] = {}  # only of the tasks where most episodes repeat a start
    chunks: str | None = None
    artifacts: dict[str, str] = {}
    privileged: bool = False
    imported: Imported | None = None

    @property
    def paired(self) -> bool:
        """Whether an episode's key identifies its start."""
        return self.imported is None or self.imported.paired

    @property
    def measured(self) -> dict[str, dict[str, float]]:
        """`measures`, with the score as the first."""
        return ({SCORE: self.scores} if self.scores else {}) | self.measures

    def info(self, name: str) -> MeasureInfo:
        """A measure's unit and direction. Higher is better for one that is not declared, as for the score."""
        return next((one for one in self.measure_info if one.name == name), None) or MeasureInfo(name=name)


class Scorecard(Model):
    """A card as it is stored. Loading checks its form, not that its figures are true."""

    schema_version: Literal["hylo.scorecard/v0.1", "wc.scorecard/v0.1"]
    protocol: Name
    protocol_version: Name
    protocol_digest: Name
    policy: Name
    agent: dict[str, Any]
    metrics: dict[str, Number | None]
    success_ci95: tuple[float, float] | None = None
    per_task: dict[str, dict[str, Number | None]] = {}
    episodes: dict[str, float | None] = Field(default={}, max_length=MAX_EPISODES)
    run_dir: str | None = None
    config_digest: str | None = None
    code: dict[str, Any] = {}
    notes: str | None = None
    created_at: float | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a card, or raise BadInput that names the file and the fault.

        Args:
            path: the card's JSON file.
        """
        return validated(cls, read_json(Path(path)), str(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the card, whole or not at all.

        Args:
            path: the JSON file to write. Its folder is made if need be.
        """
        write_atomic(Path(path), self.model_dump_json(indent=2) + "\n")

    @property
    def board(self) -> BoardId:
        return self.protocol, self.protocol_version, self.protocol_digest

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.model_validate(self.code.get("evidence") or {})

    @property
    def method(self) -> MethodTag | None:
        """None without a usable `code.method`: in another tool's card, it may mean something else."""
        if given := self.code.get("method"):
            with suppress(ValidationError):
                return MethodTag.model_validate(given)
        return None

    @property
    def n_solved(self) -> int:
        """Of the episodes that it lists."""
        return list(self.episodes.values()).count(1)

    @property
    def paired(self) -> bool:
        """Whether an episode's key identifies its start."""
        return self.evidence.paired

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("evidence", None)  # the cached view must follow the new `code`
        return copy

    @field_validator("episodes")
    @classmethod
    def _outcomes(cls, episodes: dict[str, float | None]) -> dict[str, float | None]:
        if not set(episodes.values()) <= {1.0, 0.0, None}:
            odd = (f"{key} is {value}" for key, value in episodes.items() if value not in (1.0, 0.0, None))
            raise ValueError(f"an outcome must be 1, 0 or null, but {listed(odd, 3)}")
        return episodes

    @model_validator(mode="after")
    def _readable_evidence(self) -> Self:
        try:
            _ = self.evidence
        except ValidationError as error:
            raise ValueError(f"code.evidence: {explain(error)}") from None
        return self
