"""Boards and cards, with all that the site adds to them: an address, a date and a trust level."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from hylo.catalogue.folder import BoardStatus, version_order
from hylo.catalogue.protocol import Protocol
from hylo.core.digest import digest
from hylo.core.environment import task_of
from hylo.core.scorecard import Scorecard
from hylo.core.text import slug
from hylo.results.board import Board, Row
from hylo.store.history import History, read_history
from hylo.store.report import Level, Report

_LAST_SECOND = 253_402_300_799  # of the year 9999


@dataclass(frozen=True)
class ListedCard:
    """A card on its board. `index` is its place in the board's rows and in its matrix."""

    index: int
    row: Row
    slug: str
    rank: int | None
    level: Level
    reason: str
    motion: Path | None
    history: History
    remote: str | None

    @property
    def card(self) -> Scorecard:
        return self.row.card

    @property
    def name(self) -> str:
        return self.card.policy

    @property
    def agent_type(self) -> str:
        kind = self.card.agent.get("type")
        return kind if isinstance(kind, str) else ""

    @cached_property
    def sha(self) -> str | None:
        """The commit that ran."""
        sha = self.card.code.get("git_sha")
        return sha if isinstance(sha, str) and re.fullmatch(r"[0-9a-fA-F]{7,64}", sha) else None

    @property
    def dirty(self) -> bool:
        return self.card.code.get("git_dirty") is True

    @cached_property
    def time(self) -> float | None:
        """When the card was added, or where git does not know, when it says that it was made."""
        time = self.history.added.time if self.history.added else self.card.created_at
        return time if day(time) else None

    @property
    def scored_time(self) -> float | None:
        """When its present score arrived: a card that is replaced must not rewrite the past."""
        changed = self.history.changed
        return changed.time if changed and day(changed.time) else self.time


@dataclass(eq=False)
class Listing:
    """A board on the site."""

    board: Board
    slug: str
    entries: list[ListedCard]
    versions: list["Listing"] = field(default_factory=list)  # the boards of this name, by precedence

    @property
    def protocol(self) -> Protocol | None:
        return self.board.info.protocol

    @property
    def run_as(self) -> str | None:
        return self.board.info.run_as

    @property
    def current(self) -> bool:
        """Whether this board stands for its name."""
        return self.versions[0] is self and not self.board.info.status.caution

    @cached_property
    def ranked(self) -> list[ListedCard]:
        return [entry for entry in self.entries if entry.rank is not None]

    @cached_property
    def time(self) -> float | None:
        return max((time for entry in self.entries if (time := entry.scored_time) is not None), default=None)

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        return by_task(self.board.keys)


def day(time: float | None) -> str | None:
    """The date in UTC, if `time` is one."""
    if time is None or not 0 <= time <= _LAST_SECOND:
        return None
    return datetime.fromtimestamp(time, UTC).date().isoformat()


def by_task(keys: Iterable[str]) -> dict[str, list[str]]:
    tasks = defaultdict(list)
    for key in keys:
        tasks[task_of(key)].append(key)
    return dict(tasks)


def list_boards(boards: Sequence[Board], report: Report, repository: str | None) -> list[Listing]:
    """By protocol, the one with the most entries first; within a protocol, the current board first."""
    histories = read_history(row.path for board in boards for row in board.rows)
    slugs = _distinct(
        (f"{b.protocol[:80]}-{b.digest[:16]}", [b.protocol, b.version, b.digest]) for b in boards
    )
    families: dict[str, list[Listing]] = defaultdict(list)
    for board, name in zip(boards, slugs, strict=True):
        family = families[board.protocol]
        entries = _entries(board, report, histories, repository)
        family.append(Listing(board, name, entries, family))
    for family in families.values():
        family.sort(key=_precedence, reverse=True)
    ordered = sorted(families.values(), key=lambda family: -len(family[0].entries))
    return [listing for family in ordered for listing in family]


def _entries(
    board: Board, report: Report, histories: dict[Path, History], repository: str | None
) -> list[ListedCard]:
    # An address goes by the file's name, so it stays when the ranking changes.
    rows = sorted(board.rows, key=lambda row: (slug(row.path.stem) != row.path.stem, row.path))
    names = _distinct((row.path.stem, row.card.policy) for row in rows)
    slugs = {row.path: name for row, name in zip(rows, names, strict=True)}
    entries = []
    for index, (row, rank) in enumerate(zip(board.rows, board.ranks, strict=True)):
        trust, history = report.entry(row.path), histories[row.path]
        facts = trust.level, trust.reason, report.motion(row.path), history, repository or history.remote
        entries.append(ListedCard(index, row, slugs[row.path], rank, *facts))
    return entries


def _distinct(wishes: Iterable[tuple[str, Any]]) -> list[str]:
    """A file name for each (name, identity), unlike all the others even where letter case is ignored."""
    taken: dict[str, str] = {}
    for name, identity in wishes:
        choice = plain = slug(name)
        while choice.lower() in taken:
            choice = f"{plain}-{digest([identity, choice])[:8]}"
        taken[choice.lower()] = choice
    return list(taken.values())


def _precedence(listing: Listing) -> tuple[Any, ...]:
    """The highest of a protocol's boards stands for its name."""
    info = listing.board.info
    return (
        -list(BoardStatus).index(info.status),
        version_order(info.id[1]),
        info.protocol is not None,
        listing.time or 0,
    )
