"""Suites: named lists of boards, whose score is the plain mean of the boards' rates."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from hylo.catalogue.protocol import Label, Protocol
from hylo.core.digest import digest
from hylo.core.models import Model, validated
from hylo.core.parsing import read_settings
from hylo.core.scorecard import BoardId

SCHEMA: Final = "hylo.suite/v0.1"
MAX_BOARDS = 200


class BoardRef(Model):
    """A board as a suite's file names it: by its name alone, unless that could mean several."""

    name: Label
    version: Label | None = None
    digest: Label | None = None
    title: Label | None = None  # its column's heading

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: Any) -> Any:
        return data if isinstance(data, dict | BoardRef) else {"name": data}

    def admits(self, board: BoardId) -> bool:
        stated = self.name, self.version, self.digest
        return all(mine in (None, theirs) for mine, theirs in zip(stated, board, strict=True))


class Suite(Model):
    """A list of boards that are reported together. Its attributes are the keys of its YAML file."""

    schema_version: Literal["hylo.suite/v0.1"] = SCHEMA
    name: Label
    version: Label
    description: str = ""
    boards: Annotated[list[BoardRef], Field(min_length=1, max_length=MAX_BOARDS)]

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        ref, times = Counter((ref.name, ref.version, ref.digest) for ref in self.boards).most_common(1)[0]
        if times > 1:
            raise ValueError(f"boards: {ref[0]} is listed twice; keep one")
        return self


class LockedSuite(Model):
    """One version of a suite, with each board pinned to its version and digest."""

    name: str
    version: str
    digest: str
    retired: bool = False
    boards: Annotated[list[BoardId], Field(min_length=1, max_length=MAX_BOARDS)]

    @classmethod
    def of(cls, suite: Suite, boards: Sequence[BoardId]) -> Self:
        stated = _digest(suite.name, suite.version, boards)
        return cls(name=suite.name, version=suite.version, digest=stated, boards=list(boards))

    def fits(self, suite: Suite) -> bool:
        """Whether the file still lists these boards. A protocol's newer version does not move the pin."""
        same_number = len(suite.boards) == len(self.boards)
        return same_number and all(map(BoardRef.admits, suite.boards, self.boards))

    def as_suite(self) -> Suite:
        boards = [BoardRef(name=name, version=version, digest=pin) for name, version, pin in self.boards]
        return Suite(name=self.name, version=self.version, boards=boards)

    @model_validator(mode="after")
    def _untouched(self) -> Self:
        if self.digest != _digest(self.name, self.version, self.boards):
            raise ValueError("this entry does not agree with itself; restore the file from git")
        self.as_suite()
        return self


def read_definition(path: Path) -> Protocol | Suite:
    """A file of a `protocols/` folder, whichever of the two it holds."""
    data = read_settings(path, text_keys=("name", "version", "digest"))
    if isinstance(data, dict) and ("boards" in data or data.get("schema_version") == SCHEMA):
        return validated(Suite, data, str(path))
    return validated(Protocol, data, str(path))


def _digest(name: str, version: str, boards: Sequence[BoardId]) -> str:
    return digest({"schema_version": SCHEMA, "name": name, "version": version, "boards": list(boards)})
