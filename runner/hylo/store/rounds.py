"""What a repository holds for its rounds: the entries to seal, and each version that git remembers."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hylo.catalogue.beacon import published_at
from hylo.catalogue.folder import Listed
from hylo.catalogue.rerun import is_runnable
from hylo.catalogue.round import MAX_BYTES, Round, SealedEntry, is_round, parse_round, utc
from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import board_folders
from hylo.store.models import submitted_model
from hylo.store.provenance import find_repository, shallow_commits
from hylo.store.tree import load_cards

if TYPE_CHECKING:
    from git import Repo


class Committed(NamedTuple):
    round: Round
    commit: str
    time: int | None  # the committer's own word. None at the cut of a shallow clone
    proposed: bool  # the base does not have this commit


def board_cards(root: Path, board: BoardId) -> dict[Path, Scorecard]:
    folders = [root / "scorecards" / name for name in board_folders(board[0])]
    cards, _ = load_cards([folder for folder in folders if folder.is_dir()])  # `check` reports the others
    return {path: card for path, card in cards.items() if card.board == board}


def runnable_entries(root: Path, public: Listed) -> Iterator[SealedEntry]:
    """The board's built-in policies and submitted models."""
    for path, card in board_cards(root, public.board).items():
        with suppress(BadInput):  # `check` reports it
            if is_runnable(card.agent, has_model=submitted_model(card, path) is not None):
                hashed = card.evidence.chunks or card.evidence.artifacts
                fields = {
                    "policy": card.policy,
                    "agent": card.agent,
                    "artifacts": card.evidence.artifacts if hashed else None,
                    "method": card.method,
                    "public_solved": sum(card.episodes.get(key) == 1 for key in public.episodes.limits),
                }
                yield validated(SealedEntry, fields, str(path))


def committed_rounds(root: Path, base: str | None = None) -> dict[Path, list[Committed]] | None:
    """Each readable version of each round, the oldest first. None outside a git repository."""
    if (repo := find_repository(root)) is None:
        return None
    from git import GitCommandError

    found: dict[Path, dict[bytes, Committed]] = {}
    with repo, suppress(GitCommandError):  # no commit yet
        folder = (root.resolve() / "rounds").relative_to(Path(repo.working_dir).resolve()).as_posix()
        fork = "HEAD" if base is None else repo.git.merge_base("--end-of-options", base, "HEAD")
        # All of a proposal's commits count, since a rebase would put each of them on the branch.
        for proposed, span in (
            (False, ["--first-parent", fork]),
            (True, ["--full-history", f"{fork}..HEAD"]),
        ):
            for sha, moment in _commits(repo, span, folder):
                for name, content in _files(repo, sha, folder):
                    if content not in found.get(path := root / "rounds" / name, ()):
                        with suppress(BadInput):  # it never was a round
                            version = Committed(parse_round(content, path), sha, moment, proposed)
                            found.setdefault(path, {})[content] = version
    return {path: list(versions.values()) for path, versions in found.items()}


def why_too_late(sealed: Round, versions: list[Committed], now: float) -> str | None:
    """Why nothing shows that a seal came before its beacon. Only our own clock vouches for a new one."""
    if sealed.drand_round is None:
        return None
    due = published_at(sealed.drand_round)
    beacon = f"drand published its round {sealed.drand_round} at {utc(due)}"
    if not versions or versions[0].proposed:
        return f"{beacon}, and the seal is new to this branch" if now >= due or sealed.beacon else None
    first = versions[0]
    if first.time is not None and (first.time >= due or first.round.beacon):
        return f"{beacon}, and no earlier commit has the seal ({first.commit[:12]} is the first)"
    return None


def _commits(repo: "Repo", span: list[str], folder: str) -> Iterator[tuple[str, int | None]]:
    listing = repo.git.rev_list(
        "--reverse", "--topo-order", "--timestamp", *span, "--", f":(literal){folder}"
    )
    cut = shallow_commits(repo)
    for stamp, sha in map(str.split, listing.splitlines()):
        yield sha, None if sha in cut else int(stamp)


def _files(repo: "Repo", sha: str, folder: str) -> Iterator[tuple[str, bytes]]:
    with suppress(KeyError):  # this commit removed the folder
        for blob in getattr(repo.commit(sha).tree / folder, "blobs", ()):
            if is_round(blob.name) and blob.size <= MAX_BYTES:
                yield blob.name, blob.data_stream.read()
