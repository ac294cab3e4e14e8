"""What a round showed: each sealed entry's fresh score beside its public one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hylo.catalogue.beacon import beacon_url, published_at
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.round import Result, Round, SealedEntry, utc
from hylo.core.scorecard import Scorecard
from hylo.results.board import Board, Row
from hylo.results.shapes import RoundEntry
from hylo.stats.intervals import success_ci95
from hylo.stats.significance import fisher, holm

DROPPED = (
    "It solved significantly fewer of the fresh episodes than of the public ones (Fisher's one-sided test, "
    "with Holm's correction over the round's entries). It may have been fitted to the public episodes."
)


@dataclass(frozen=True)
class FreshEntry:
    """Until it is played, or if its card failed its check, `fresh_solved` and `p_drop` are None."""

    sealed: SealedEntry
    public_episodes: int
    fresh_episodes: int
    fresh_solved: int | None = None
    failure: str | None = None  # why it lost all its episodes
    row: Row | None = None  # of its card on the round's board
    p_drop: float | None = None
    dropped: bool = False

    @property
    def policy(self) -> str:
        return self.sealed.policy

    @property
    def public_solved(self) -> int:
        return self.sealed.public_solved

    @property
    def public(self) -> float:
        return self.public_solved / self.public_episodes

    @property
    def fresh(self) -> float | None:
        return None if self.fresh_solved is None else self.fresh_solved / self.fresh_episodes

    @property
    def fresh_ci95(self) -> tuple[float, float] | None:
        return None if self.fresh_solved is None else success_ci95(self.fresh_solved, self.fresh_episodes)

    def as_json(self) -> RoundEntry:
        return RoundEntry(
            policy=self.policy, public=self.public, fresh=self.fresh, p_drop=self.p_drop, dropped=self.dropped
        )


class RoundReport:
    """A result counts only if the card that it pins is on `board`, and has not failed its checks."""

    def __init__(self, path: Path, sealed: Round, board: Board | None) -> None:
        self.path, self.round, self.board = path, sealed, board
        # A board's failed rows come last, and give way to a sound one of their name.
        rows = {row.card.policy: row for row in reversed(board.rows if board else [])}
        entries = [self._entry(entry, rows.get(entry.policy)) for entry in sealed.entries]
        # Those that are not played yet count too, so that no mark is taken back when they are.
        marks = holm(np.array([1.0 if entry.p_drop is None else entry.p_drop for entry in entries]))
        self.entries = [
            replace(entry, dropped=bool(mark)) for entry, mark in zip(entries, marks, strict=True)
        ]

    @property
    def drawn(self) -> bool:
        return self.round.beacon is not None

    @property
    def beacon_url(self) -> str | None:
        return beacon_url(self.round.drand_round) if self.round.drand_round else None

    @property
    def origin(self) -> str:
        """Who draws it, as a sentence."""
        verb = "Drawn" if self.drawn else "Not drawn yet. It is to be drawn"
        if (number := self.round.drand_round) is None:
            return f"{verb} by the maintainer, so you have their word that its episodes were not chosen."
        when = utc(published_at(number))
        return f"{verb} by drand, a public source of randomness: its round {number}, of {when}."

    def _entry(self, sealed: SealedEntry, row: Row | None) -> FreshEntry:
        result, sizes = (
            self.round.results.get(sealed.policy),
            (self.round.public_episodes, self.round.episodes),
        )
        if result and result.card and row and row.failed:
            return FreshEntry(sealed, *sizes, row=row)
        pinned = row and (Scorecard.load(row.path) if row.trust.corrected else row.card)
        if result is None or (result.card and not (pinned and Result.of(pinned) == result)):
            return FreshEntry(sealed, *sizes)
        solved = row.n_solved if row and result.card else result.solved
        p_drop = float(fisher(sealed.public_solved, sizes[0], solved, sizes[1]))
        return FreshEntry(sealed, *sizes, solved, result.failure, row if result.card else None, p_drop)


def round_reports(catalogue: Catalogue, boards: Iterable[Board]) -> list[RoundReport]:
    """Every round that was sealed, drawn or not, the newest first."""
    played = {
        listed.round: board for board in boards if (listed := catalogue.round_boards.get(board.info.id))
    }
    reports = [RoundReport(path, sealed, played.get(path)) for path, sealed in catalogue.rounds.items()]
    return sorted(reports, key=lambda report: (-report.round.number, report.round.protocol))


def fresh_entry(card: Scorecard, reports: Sequence[RoundReport]) -> tuple[RoundReport, FreshEntry] | None:
    """A public card's newest result. It goes by spec and hashes, so that a new name sheds no mark."""
    for report in (report for report in reports if report.round.public == card.board):
        same = [one for one in report.entries if (one.row or one.fresh is not None) and one.sealed.ran(card)]
        if same:
            return report, min(same, key=lambda entry: entry.policy != card.policy)
    return None
