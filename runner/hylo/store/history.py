"""When each card reached the branch, from one pass over each repository's log."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hylo.store.provenance import find_repository, origin_address, shallow_commits

if TYPE_CHECKING:
    from git import Repo

_CLOCK_ERROR = 600  # seconds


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


def _fill(repo: "Repo", names: dict[str, History]) -> None:
    from git import GitCommandError

    remote = origin_address(repo)
    for history in names.values():
        history.remote = remote
    # From the top folder, so that a card which moved within it keeps its date.
    top = os.path.commonpath(list(names)).partition("/")[0] or "."
    options = "-z", "--name-status", "-M100%", "--root", "--no-show-signature"
    try:
        # A submitter sets the dates of their own commits, so a merged card counts from its merge.
        log = repo.git(literal_pathspecs=True).log(*options, "--first-parent", "-m", "--format=%H", "--", top)
        times = _times(repo.git.rev_list("--first-parent", "--timestamp", "HEAD"))
    except GitCommandError:  # no commit yet, or a repository that git does not trust
        return
    cut = shallow_commits(repo)
    for commit, status, paths in _changes(log, times):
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


def _times(listing: str) -> dict[str, int]:
    """Each commit's time, held between its parent's and now: a fast-forward brings its author's own date."""
    commits = [(sha, int(stamp)) for stamp, sha in map(str.split, reversed(listing.splitlines()))]
    now, times, latest = int(time.time()), {}, 0
    for sha, stamp in commits:
        # A date that has not come yet must not drag all later commits along.
        times[sha] = latest = max(latest, stamp) if stamp <= now + _CLOCK_ERROR else latest or now
    return times


def _changes(log: str, times: dict[str, int]) -> Iterator[tuple[Commit, str, list[str]]]:
    """Each change of a `-z` log, newest first."""
    fields = iter(log.split("\0"))
    for field in map(str.strip, fields):
        if field in times:
            commit = Commit(field, times[field])
        elif field:
            yield commit, field[0], [next(fields) for _ in range(2 if field[0] == "R" else 1)]
