"""When each card arrived, from one pass over each repository's log."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hylo.store.provenance import find_repository

if TYPE_CHECKING:
    from git import Repo

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<site>[\w.:-]+)/"
    r"|ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<short>[\w.-]+):/?)"
    r"(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Commit:
    sha: str
    time: int


@dataclass
class History:
    """`changed` is the last commit that touched the card's content, if that is not the one that added it."""

    remote: str | None = None
    added: Commit | None = None
    changed: Commit | None = None


def read_history(cards: Iterable[Path]) -> dict[Path, History]:
    histories = {card: History() for card in cards}
    folders: dict[Path, list[Path]] = defaultdict(list)
    for card in histories:
        folders[card.parent].append(card)
    repos: dict[Path, tuple[Repo, dict[str, History]]] = {}
    for folder, held in folders.items():
        real = folder.resolve()
        repo = find_repository(real)
        if repo is not None and real.is_relative_to(root := Path(repo.working_dir).resolve()):
            inside = real.relative_to(root)
            names = repos.setdefault(root, (repo, {}))[1]
            names.update({(inside / card.name).as_posix(): histories[card] for card in held})
    for repo, names in repos.values():
        with repo:
            _fill(repo, names)
    return histories


def web_address(remote: str) -> str | None:
    """The web page of a git remote, without any login."""
    found = _REMOTE.fullmatch(remote)
    if found is None:
        return None
    return (
        f"{found['scheme'] or 'https'}://{found['site'] or found['host'] or found['short']}/{found['path']}"
    )


def _fill(repo: "Repo", names: dict[str, History]) -> None:
    from git import GitCommandError

    remote = web_address(repo.git.config("--get", "remote.origin.url", with_exceptions=False))
    for history in names.values():
        history.remote = remote
    # From the top folder, so that a card which moved within it keeps its date.
    top = os.path.commonpath(list(names)).partition("/")[0] or "."
    options = "-z", "--name-status", "-M100%", "--root", "--topo-order", "--no-show-signature"
    try:
        log = repo.git(literal_pathspecs=True).log(*options, "--format=%H %ct", "--", top)
    except GitCommandError:  # no commit yet, or a repository that git does not trust
        return
    # The oldest commit of a shallow clone only seems to add every file.
    shallow = Path(repo.common_dir) / "shallow"
    cut = set(shallow.read_text().split()) if shallow.exists() else set()
    for commit, status, paths in _changes(log):
        if commit.sha in cut or paths[-1] not in names:
            continue
        if status == "M":
            names[paths[-1]].changed = names[paths[-1]].changed or commit
        elif status == "R":
            names.setdefault(paths[0], names.pop(paths[-1]))
        elif status == "A":
            names.pop(paths[-1]).added = commit
        else:  # deleted, so the file that is there now is not committed
            del names[paths[-1]]


def _changes(log: str) -> Iterator[tuple[Commit, str, list[str]]]:
    """Each change of a `-z` log, newest first."""
    fields = iter(log.split("\0"))
    for field in map(str.strip, fields):
        if " " in field:
            sha, time = field.split()
            commit = Commit(sha, int(time))
        elif field:
            yield commit, field[0], [next(fields) for _ in range(2 if field[0] == "R" else 1)]
