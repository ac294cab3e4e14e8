"""The boards that a repository keeps: those of its own protocols, and the built-in ones."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from hylo.catalogue.lock import (
    LOCK_NAME,
    Locked,
    Version,
    changed_fields,
    needs_new_version,
    read_lock,
    read_protocols,
)
from hylo.catalogue.protocol import Protocol
from hylo.core.digest import digest
from hylo.core.errors import BadInput
from hylo.core.faults import Fault
from hylo.core.plugins import is_builtin
from hylo.core.scorecard import BoardId

_RELOCK = "run `hylo bench lock` and commit the lock file"


@cache
def _shipped() -> dict[Version, Locked]:
    return read_lock(Path(str(files("hylo.protocols"))))


class Catalogue:
    """Reads `root`/protocols and its lock file, and runs no code that they name."""

    def __init__(self, root: Path) -> None:
        self._folder = folder = root / "protocols"
        protocols, self.faults = read_protocols(folder)
        self._files = {(protocol.name, protocol.version): path for path, protocol in protocols.items()}
        self._own = {protocol.board: protocol for protocol in protocols.values()}
        self._lock: dict[Version, Locked] = {}
        self._damaged = False
        try:
            self._lock = read_lock(folder)
        except BadInput as error:
            self._damaged = True
            self.faults.append(Fault.of(folder / LOCK_NAME, error))
        self._versions = dict(self._lock)
        if not self.faults:  # else a version may only seem to be gone
            self._check_retired()
        for path, protocol in protocols.items():
            try:
                self._admit(path, protocol)
            except BadInput as error:
                self.faults.append(Fault.of(path, error))

        entries = (_shipped() | self._versions).values()
        self.boards = {entry.board: entry for entry in [*map(_before_renaming, entries), *entries]}

    def protocol(self, board: BoardId) -> Protocol | None:
        return self._own.get(board) or (self.boards[board].protocol if board in self.boards else None)

    def since(self, base: "Catalogue") -> list[Fault]:
        """A version that the base has must stay as it is, whatever the lock file now says."""
        faults, lock = [], self._folder / LOCK_NAME
        for version, old in base._versions.items():
            if version not in self._versions:
                gone = f"protocols: {old.name}, version {old.version}, is no longer listed"
                faults.append(Fault(lock, f"{gone}. Restore it; a version is retired, never removed"))
            elif changes := old.changes(self._versions[version]):
                faults.append(needs_new_version(self._files.get(version, lock), old.version, changes))
        return faults

    def _check_retired(self) -> None:
        for version, entry in self._lock.items():
            if entry.retired == (version in self._files):
                state = "is retired, but has a file" if entry.retired else "has no file, but is not retired"
                text = f"protocols: {entry.name}, version {entry.version}, {state}; {_RELOCK}"
                self.faults.append(Fault(self._folder / LOCK_NAME, text))

    def _admit(self, path: Path, protocol: Protocol) -> None:
        locked = self._lock.get((protocol.name, protocol.version))
        fresh = Locked.of(protocol) if is_builtin("benchmark", protocol.benchmark.type) else None
        if locked is None:
            if not self._damaged:
                self.faults.append(Fault(path, f"version: {protocol.version} is not locked yet; {_RELOCK}"))
            if fresh:
                self._versions[protocol.name, protocol.version] = fresh
        elif changes := changed_fields(locked.measured, protocol.measured()) or locked.changes(
            fresh or locked
        ):
            self.faults.append(needs_new_version(path, protocol.version, changes))


def _before_renaming(entry: Locked) -> Locked:
    """The board of cards that hashed this protocol under the older schema id. It takes no new ones."""
    measured = entry.measured | {"schema_version": "wc.protocol/v0.1"}
    return entry.model_copy(update={"digest": digest(measured), "retired": True})
