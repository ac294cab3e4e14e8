"""Recording each new version of a repository's protocols and suites in its lock file."""

import logging
import os
from contextlib import chdir
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus, ListedSuite
from hylo.catalogue.lockfile import Lock, Locked, needs_new_version, read_definitions, read_lock
from hylo.catalogue.protocol import warn_of_doubts
from hylo.catalogue.roots import find_protocols_root
from hylo.catalogue.suite import LockedSuite
from hylo.catalogue.suites import suite_boards
from hylo.core.errors import BadInput
from hylo.core.faults import shown

_log = logging.getLogger(__name__)


def lock_protocols(root: str | os.PathLike[str] | None = None) -> list[str]:
    """Record each new version of a repository's protocols and suites, and retire those that are gone.

    Args:
        root: the folder that holds `protocols/`; by default the repository that we are in.

    Returns:
        A line for each change.
    """
    folder = Path(root or find_protocols_root()) / "protocols"
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder. It holds a repository's own protocols")
    protocols, suites, faults = read_definitions(folder)
    old = read_lock(folder)
    new = Lock(
        {version: entry.model_copy(update={"retired": True}) for version, entry in old.protocols.items()},
        {version: entry.model_copy(update={"retired": True}) for version, entry in old.suites.items()},
    )
    for path, protocol in protocols.items():
        warn_of_doubts(path, protocol)
        with chdir(folder.parent):  # where its relative paths start when `verify` plays it
            entry = new.protocols[protocol.name, protocol.version] = Locked.of(protocol)
        if changes := old.protocols.get((entry.name, entry.version), entry).changes(entry):
            faults.append(needs_new_version(path, entry.version, changes))
    catalogue = Catalogue(folder.parent)
    retired = {entry.board for entry in new.protocols.values() if entry.retired}
    for path, suite in ({} if faults else suites).items():
        pinned = old.suites.get(version := (suite.name, suite.version))
        if pinned and not pinned.fits(suite):
            faults.append(needs_new_version(path, suite.version, ["boards"]))
            continue
        boards = suite_boards(ListedSuite(suite, BoardStatus.DRAFT, None, path, pinned), catalogue)
        new.suites[version] = LockedSuite.of(suite, boards)
        for name, number, _ in sorted(retired.intersection(boards)):
            text = (
                "%s: it keeps version %s of %s, which is retired. To move on, give the suite a new version."
            )
            _log.warning(text, shown(path), number, name)
    if faults:
        raise BadInput("\n".join(map(str, faults)))
    new.save(folder)
    return [
        f"{'retired' if one.retired else 'locked'} {kind}{one.name}, version {one.version} ({one.digest})"
        for kind, now, before in (("", new.protocols, old.protocols), ("the suite ", new.suites, old.suites))
        for version in sorted(now)
        if (one := now[version]) != before.get(version)
    ]
