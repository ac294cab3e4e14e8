"""Committing one card, with its replay, on a branch of its own."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hylo.catalogue.rerun import why_not_rerun
from hylo.catalogue.roots import find_root
from hylo.core.errors import BadInput
from hylo.core.faults import Fault
from hylo.core.files import write_atomic
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable, slug
from hylo.review.check import check
from hylo.store.cards import card_path
from hylo.store.provenance import find_repository
from hylo.store.replay import attach_replay, find_run, load_replay, replay_hash, replay_path

if TYPE_CHECKING:
    from git import Repo

_log = logging.getLogger(__name__)


class Submission(NamedTuple):
    """`branch` is None if `faults` kept the card from being committed."""

    branch: str | None
    files: list[Path]
    faults: list[Fault]


def submit(
    card: str | os.PathLike[str], *, run_dir: str | os.PathLike[str] | None = None, replay: bool = True
) -> Submission:
    """Check a card, and commit it with its replay on a new branch of the repository that we are in.

    Nothing is left changed if this fails.

    Args:
        card: the card's file. One from elsewhere is copied into the repository's `scorecards/`.
        run_dir: the run that made the card, if it has moved since.
        replay: false to submit the card alone.

    Returns:
        A result with the `branch`, the committed `files` and any `faults`.
    """
    source, root = Path(card), find_root()
    loaded, repo = Scorecard.load(source), find_repository(root)
    if repo is None or not repo.head.is_valid():
        raise BadInput(
            f"{root}: this is no git repository with a commit. Clone the leaderboard's, and submit from there"
        )
    tree = root / "scorecards"
    target = source.resolve() if source.resolve().is_relative_to(tree) else card_path(loaded, tree)
    files = [target, replay_path(target)]
    with repo, _undone(files) as kept:
        if target != source.resolve():
            write_atomic(target, source.read_bytes())
        if replay and loaded.evidence.chunks:
            _attach(loaded, source, target, run_dir)
        else:
            replay_path(target).unlink(missing_ok=True)
        if not replay_path(target).exists() and why_not_rerun(loaded.agent):
            _log.warning("Without a replay this card is self-reported, so a maintainer has to accept it.")
        result = check([target], base="HEAD")
        faults = [fault for fault in result.faults if fault.path == target or not fault.warning]
        if not result.passed:
            return Submission(None, [], faults)
        if target not in result.changes:
            raise BadInput(f"{source}: this card is committed already, as it is; push the branch")
        files = [file for file in files if file.exists() or repo.git.ls_files("--", _literal(file))]
        if repo.git.status("--porcelain", "--", _literal(root / "protocols")):
            _log.warning("protocols/ has changes that this commit leaves out. Merge a new protocol first.")
        verb = "Add" if result.changes[target] == "added" else "Update"
        branch = _commit(repo, loaded, files, verb)
        kept.append(True)
    return Submission(branch, files, faults)


def _attach(card: Scorecard, source: Path, target: Path, run_dir: str | os.PathLike[str] | None) -> None:
    if folder := run_dir or find_run(card, source):
        attach_replay(target, folder)
        return
    with suppress(BadInput):
        if replay_hash(load_replay(replay_path(source))) == card.evidence.chunks:
            write_atomic(replay_path(target), replay_path(source).read_bytes())
            return
    raise BadInput(
        f"{source}: run_dir: its run {card.run_dir} is not here, and the replay comes from it. Name the "
        "run's folder with --run, or submit the card alone with --no-replay"
    )


@contextmanager
def _undone(files: list[Path]) -> Iterator[list[bool]]:
    """Put `files` back as they were, unless something is added to the list."""
    before = {file: file.read_bytes() if file.is_file() else None for file in files}
    kept: list[bool] = []
    try:
        yield kept
    finally:
        for file, content in ({} if kept else before).items():
            if content is None:
                file.unlink(missing_ok=True)
            else:
                write_atomic(file, content)


def _commit(repo: "Repo", card: Scorecard, files: list[Path], verb: str) -> str:
    from git import GitCommandError

    stem = "submit/" + re.sub(r"\.+", "-", f"{slug(card.protocol)[:60]}-{slug(card.policy)[:60]}")
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    branch = next(name for name in names if name not in repo.heads)
    solved = list(card.episodes.values()).count(1)
    message = (
        printable(f"{verb} {card.policy} on {card.protocol}")
        + f"\n\nIt solved {solved} of {len(card.episodes)} episodes."
    )
    paths = list(map(_literal, files))
    back = ["--detach"] if repo.head.is_detached else ["--", repo.active_branch.name]
    if back[-1].startswith("submit/"):
        _log.warning(
            "This branch starts from %s, so it holds that card too. To avoid that, submit from main.",
            back[-1],
        )
    else:
        _warn_of_other_commits(repo)
    try:
        repo.git.switch("--create", branch)
    except GitCommandError as error:
        raise BadInput(f"git cannot start the branch {branch}:{error.stderr}") from None
    try:
        repo.git.add("--force", "--", *paths)
        repo.git.commit("--only", "--message", message, "--", *paths)
    except GitCommandError as error:
        repo.git.reset("--quiet", "--", *paths)
        repo.git.switch(*back)
        repo.git.branch("--delete", "--force", branch)
        raise BadInput(f"git did not commit, so nothing was changed:{error.stderr}") from None
    return branch


def _warn_of_other_commits(repo: "Repo") -> None:
    from git import GitCommandError

    with suppress(GitCommandError):  # no remote to compare with
        if ahead := int(repo.git.rev_list("--count", "origin/HEAD..HEAD")):
            _log.warning("The pull request will also hold %d commit(s) that origin's main lacks.", ahead)


def _literal(path: Path) -> str:
    return f":(literal){path}"
