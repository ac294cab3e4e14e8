"""The lock file: what each version of a repository's protocols and suites measures, kept for good."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import model_validator

from hylo.catalogue.protocol import SUFFIXES, Protocol, Remote
from hylo.catalogue.roots import LOCK_NAME
from hylo.catalogue.suite import LockedSuite, Suite, read_definition
from hylo.core.digest import digest
from hylo.core.environment import episode_key
from hylo.core.errors import BadInput, listed
from hylo.core.faults import Fault
from hylo.core.files import write_json
from hylo.core.models import Model, validated
from hylo.core.parsing import read_json
from hylo.core.scorecard import MAX_EPISODES, BoardId

Version = tuple[str, str]


class Locked(Model):
    """One version of a protocol, with its episodes, so that checking a card needs no benchmark's code."""

    name: str
    version: str
    digest: str
    retired: bool = False
    runtime: str | None = None
    measured: dict[str, Any]
    tasks: dict[str, int]  # each task's step limit
    seeds: list[tuple[int, int]]  # the first and the last of each run of seeds

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        """This builds the protocol's benchmark."""
        tasks, seeds = protocol.episodes()
        runs = (list(run) for _, run in groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]))
        return cls(
            name=protocol.name,
            version=protocol.version,
            digest=protocol.digest,
            runtime=protocol.runtime,
            measured=protocol.measured(),
            tasks={task.id: task.max_steps for task in tasks},
            seeds=[(run[0][1], run[-1][1]) for run in runs],
        )

    @property
    def board(self) -> BoardId:
        return self.name, self.version, self.digest

    @cached_property
    def limits(self) -> dict[str, int]:
        """Each episode's step limit, by key."""
        seeds = [seed for first, last in self.seeds for seed in range(first, last + 1)]
        return {episode_key(task, seed): limit for task, limit in self.tasks.items() for seed in seeds}

    @cached_property
    def protocol(self) -> Protocol:
        protocol = Protocol.model_validate(self.measured)
        remote = Remote(runtime=self.runtime) if self.runtime else None
        return protocol.model_copy(update={"env": protocol.env.model_copy(update={"remote": remote})})

    def changes(self, other: "Locked") -> list[str]:
        """What `other` measures differently."""
        episodes = (self.tasks, self.seeds) != (other.tasks, other.seeds)
        return changed_fields(self.measured, other.measured) or (["the episodes"] if episodes else [])

    @model_validator(mode="after")
    def _untouched(self) -> Self:
        count = len(self.tasks) * sum(abs(last - first) + 1 for first, last in self.seeds)
        stated = self.measured.get("name"), self.measured.get("version"), digest(self.measured)
        if stated != self.board or not 0 < count <= MAX_EPISODES:
            raise ValueError("this entry does not agree with itself; restore the file from git")
        validated(Protocol, self.measured, "measured")
        return self


class _LockFile(Model):
    schema_version: Literal["hylo.lock/v0.1"]
    protocols: list[Locked]
    suites: list[LockedSuite] = []


class Lock(NamedTuple):
    protocols: dict[Version, Locked]
    suites: dict[Version, LockedSuite]

    def save(self, folder: Path) -> None:
        fields = _LockFile(
            schema_version="hylo.lock/v0.1",
            protocols=[self.protocols[version] for version in sorted(self.protocols)],
            suites=[self.suites[version] for version in sorted(self.suites)],
        )
        # Without the key, releases from before suites can still read the file.
        write_json(folder / LOCK_NAME, fields.model_dump(exclude=None if self.suites else {"suites"}))


def read_lock(folder: Path) -> Lock:
    path = folder / LOCK_NAME
    if not path.exists():
        return Lock({}, {})
    file = validated(_LockFile, read_json(path), str(path))
    lock = Lock(
        {(entry.name, entry.version): entry for entry in file.protocols},
        {(entry.name, entry.version): entry for entry in file.suites},
    )
    if len(lock.protocols) + len(lock.suites) < len(file.protocols) + len(file.suites):
        raise BadInput(f"{path}: protocols: one version is listed twice; restore the file from git")
    return lock


class Definitions(NamedTuple):
    protocols: dict[Path, Protocol]
    suites: dict[Path, Suite]
    faults: list[Fault]


def read_definitions(folder: Path) -> Definitions:
    found = Definitions({}, {}, [])
    first: dict[Version, Path] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in SUFFIXES:
            continue
        try:
            one = read_definition(path)
        except BadInput as error:
            found.faults.append(Fault.of(path, error))
            continue
        if (other := first.setdefault((one.name, one.version), path)) != path:
            text = f"version: {other.name} has the same name and version; change one"
            found.faults.append(Fault(path, text))
        elif isinstance(one, Suite):
            found.suites[path] = one
        else:
            found.protocols[path] = one
    taken = {protocol.name: path for path, protocol in found.protocols.items()}
    for path, suite in found.suites.items():
        if suite.name in taken:
            text = f"name: the protocol in {taken[suite.name].name} has it too; call the suite something else"
            found.faults.append(Fault(path, text))
    return found


def changed_fields(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    # By digest, for which 1 and 1.0 differ.
    return [key for key in sorted(old.keys() | new.keys()) if digest(old.get(key)) != digest(new.get(key))]


def needs_new_version(path: Path, version: str, changes: Iterable[str]) -> Fault:
    return Fault(
        path,
        f"version: {listed(changes)} changed under version {version}, so its cards would no longer be "
        "comparable. Undo that, or set a new version and run `hylo bench lock`",
    )
