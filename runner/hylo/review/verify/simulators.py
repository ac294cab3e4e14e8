"""A pull request that edits a lab's simulator changes what the cards on main are played on."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hylo.core.errors import BadInput, listed
from hylo.core.files import read_limited
from hylo.core.scorecard import BoardId
from hylo.review.verify.cache import SOURCES
from hylo.review.verify.verifier import Verifier
from hylo.store.repository import Base

_MAX_BYTES = 16 * 2**20


def edited_simulators(
    base: Base, verifier: Verifier, boards: Iterable[BoardId]
) -> Iterator[tuple[Path, str]]:
    """Each changed file that decides the episodes of `boards`, and what to say of it. None of it is run."""
    edited = {
        path: hashlib.sha256(old).hexdigest()
        for path in sorted(base.touched)
        if path.suffix in SOURCES
        and (old := base.content(path, _MAX_BYTES)) is not None
        and _matters(path, old)
    }
    users: dict[Path, list[str]] = {}
    for board in boards if edited else ():
        if (entry := verifier.catalogue.kept(board)) and not entry.retired:
            sources = verifier.own_sources(board)
            for path in (path for path, found in edited.items() if found in sources):
                users.setdefault(path, []).append(board[0])
    for path, names in users.items():
        text = (
            f"this file decides the episodes of {listed(names)}, whose cards may no longer pass. Unless "
            "`hylo bench verify` passes with it, give the protocol a new version"
        )
        yield path, text


def _matters(path: Path, old: bytes) -> bool:
    """False for Python whose comments or layout alone have changed."""
    with suppress(BadInput, SyntaxError, ValueError, RecursionError, MemoryError):
        if path.suffix == ".py":
            return ast.dump(ast.parse(old)) != ast.dump(ast.parse(read_limited(path, _MAX_BYTES)))
    return True
