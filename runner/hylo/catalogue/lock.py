"""The lock file: what each version of a repository's protocols measures, kept for good."""

import os
from collections.abc import Iterable
from contextlib import chdir
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from hylo.catalogue.protocol import SUFFIXES, Protocol, Remote, read_protocol, warn_of_doubts
from hylo.catalogue.roots import LOCK_NAME, find_protocols_root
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


class _Lock(Model):
    schema_version: Literal["hylo.lock/v0.1"]
    protocols: list[Locked]


def lock_protocols(root: str | os.PathLike[str] | None = None) -> list[str]:
    """Record each new version of a repository's protocols in its lock file, and retire those that are gone.

    Args:
        root: the folder that holds `protocols/`; by default the repository that we are in.

    Returns:
        A line for each change.
    """
    folder = Path(root or find_protocols_root()) / "protocols"
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder. It holds a repository's own protocols")
    protocols, faults = read_protocols(folder)
    old = read_lock(folder)
    new = {version: entry.model_copy(update={"retired": True}) for version, entry in old.items()}
    for path, protocol in protocols.items():
        warn_of_doubts(path, protocol)
        with chdir(folder.parent):  # where its relative paths start when `verify` plays it
            entry = new[protocol.name, protocol.version] = Locked.of(protocol)
        if changes := old.get((entry.name, entry.version), entry).changes(entry):
            faults.append(needs_new_version(path, entry.version, changes))
    if faults:
        raise BadInput("\n".join(map(str, faults)))
    entries = [new[version] for version in sorted(new)]
    write_json(folder / LOCK_NAME, _Lock(schema_version="hylo.lock/v0.1", protocols=entries).model_dump())
    return [
        f"{'retired' if entry.retired else 'locked'} {entry.name}, version {entry.version} ({entry.digest})"
        for entry in entries
        if entry != old.get((entry.name, entry.version))
    ]


def read_lock(folder: Path) -> dict[Version, Locked]:
    path = folder / LOCK_NAME
    if not path.exists():
        return {}
    entries = validated(_Lock, read_json(path), str(path)).protocols
    lock = {(entry.name, entry.version): entry for entry in entries}
    if len(lock) < len(entries):
        raise BadInput(f"{path}: protocols: one version is listed twice; restore the file from git")
    return lock


def read_protocols(folder: Path) -> tuple[dict[Path, Protocol], list[Fault]]:
    protocols: dict[Path, Protocol] = {}
    faults: list[Fault] = []
    first: dict[Version, Path] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in SUFFIXES:
            continue
        try:
            protocol = read_protocol(path)
        except BadInput as error:
            faults.append(Fault.of(path, error))
            continue
        if (other := first.setdefault((protocol.name, protocol.version), path)) == path:
            protocols[path] = protocol
        else:
            faults.append(Fault(path, f"version: {other.name} has the same name and version; change one"))
    return protocols, faults


def changed_fields(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    # By digest, for which 1 and 1.0 differ.
    return [key for key in sorted(old.keys() | new.keys()) if digest(old.get(key)) != digest(new.get(key))]


def needs_new_version(path: Path, version: str, changes: Iterable[str]) -> Fault:
    return Fault(
        path,
        f"version: {listed(changes)} changed under version {version}, so its cards would no longer be "
        "comparable. Undo that, or set a new version and run `hylo bench lock`",
    )
