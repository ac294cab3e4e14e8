"""What a board's page says beyond its table: the lead, the matrix, the records, and the cost of realtime."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from hylo.catalogue.policy_spec import without_runtime
from hylo.results.compare import timeless_digest
from hylo.results.comparison import Comparison, compare_cards, starts_differ
from hylo.site.listing import ListedCard, Listing
from hylo.stats import ALPHA
from hylo.stats.matrix import Matrix
from hylo.stats.pairs import Leader, PairTest, Verdict

TOP = 20  # the rows of the matrix, the heat map and the cost table on a board's page

_MAX_DOTS = 200
_COSTS = {
    Leader.FIRST: "worse in realtime",
    Leader.SECOND: "better in realtime",
    Leader.NEITHER: "not separated",
}


class Cell(NamedTuple):
    """One pair of the matrix, with the row as the first."""

    test: PairTest
    sensitive: bool  # to how unscored episodes count

    @classmethod
    def of(cls, matrix: Matrix, i: int, j: int) -> Self:
        return cls(matrix.pair(i, j), bool(matrix.sensitive[i, j]))

    @property
    def lead(self) -> int:
        """For its sign and colour: 2 is established, 1 ahead when tested alone, and negative the column's."""
        return self.test.leader * (2 if self.test.verdict is Verdict.ESTABLISHED else 1)


class TaskScore(NamedTuple):
    solved: int
    total: int

    @classmethod
    def of(cls, entry: ListedCard, keys: Sequence[str]) -> Self:
        return cls(sum(entry.card.episodes.get(key) == 1 for key in keys), len(keys))

    @property
    def shade(self) -> int:
        """From 0 to 5, which only a task with every episode solved gets."""
        return 5 * self.solved // self.total


def holm_cutoff(matrix: Matrix) -> float:
    """A win between ranked rows is established if its one-sided p is below this.

    It lies halfway between two of Holm's steps, so rounding in a browser cannot move a p across it.
    """
    n = int(matrix.ranked.sum())
    return ALPHA / (n * (n - 1) - int(matrix.established.sum()) + 0.5)


@dataclass(frozen=True)
class Lead:
    """`rivals` are the ranked entries that the leader is not established to beat."""

    leader: ListedCard
    tied: int
    rivals: list[ListedCard]
    runner_up: ListedCard | None
    margin: Cell | None
    best_checked: ListedCard | None


def lead_of(listing: Listing) -> Lead | None:
    if not listing.ranked or not listing.board.keys:
        return None
    matrix, (leader, *others) = listing.board.matrix, listing.ranked
    return Lead(
        leader,
        sum(entry.rank == 1 for entry in others),
        [entry for entry in others if not matrix.established[leader.index, entry.index]],
        others[0] if others else None,
        Cell.of(matrix, leader.index, others[0].index) if others else None,
        next((entry for entry in listing.ranked if entry.level != "self-reported"), None),
    )


class DatedScore(NamedTuple):
    """`x` runs from 0 to 1 over the board's dates."""

    x: float
    time: float
    entry: ListedCard


class Timeline(NamedTuple):
    records: list[DatedScore]
    dots: list[DatedScore]
    start: float
    end: float


def timeline_of(listing: Listing) -> Timeline | None:
    dated = sorted((time, entry.index) for entry in listing.ranked if (time := entry.scored_time) is not None)
    if not dated or not listing.board.keys:
        return None
    start, end = dated[0][0], dated[-1][0]
    records: list[DatedScore] = []
    others = []
    for time, index in dated:
        point = DatedScore(
            (time - start) / (end - start) if end > start else 0.0, time, listing.entries[index]
        )
        if not records or point.entry.row.n_solved > records[-1].entry.row.n_solved:
            records.append(point)
        else:
            others.append(point)
    return Timeline(records, others[:: 1 + len(others) // _MAX_DOTS], start, end)


@dataclass(frozen=True)
class Cost:
    """One policy, on the sync board and on the realtime one."""

    sync: ListedCard
    realtime: ListedCard
    keys: Sequence[str]

    @property
    def same_spec(self) -> bool:
        return bool(without_runtime(self.sync.card.agent) == without_runtime(self.realtime.card.agent))

    @property
    def starts_differ(self) -> bool:
        return starts_differ(self.sync.card, self.realtime.card)

    @cached_property
    def comparison(self) -> Comparison:
        """What `compare SYNC REALTIME --across-timing` finds."""
        return compare_cards(self.sync.card, self.realtime.card, self.keys)

    @property
    def change(self) -> float:
        """In percentage points."""
        return 100 * ((self.realtime.row.success_mean or 0) - (self.sync.row.success_mean or 0))

    @property
    def verdict(self) -> str:
        counted, scored = _COSTS[self.comparison.counted.leader], _COSTS[self.comparison.scored.leader]
        return counted if counted == scored else f"{counted}; {scored} with unscored left out"


@dataclass(frozen=True)
class Twins:
    """Two boards whose protocols differ only in name, version and timing."""

    sync: Listing
    realtime: Listing
    costs: list[Cost]


def find_twins(listings: Sequence[Listing]) -> Iterator[Twins]:
    alike: dict[tuple[str, str], list[Listing]] = defaultdict(list)
    for listing in listings:
        if listing.protocol is not None:
            alike[timeless_digest(listing.protocol), listing.protocol.timing.mode].append(listing)
    for (timeless, mode), group in alike.items():
        for sync in group if mode == "sync" else ():
            for realtime in alike.get((timeless, "realtime"), ()):
                named = {entry.name: entry for entry in reversed(realtime.entries) if entry.card.episodes}
                costs = [
                    Cost(entry, named[entry.name], sync.board.keys)
                    for entry in sync.entries
                    if entry.name in named and entry.card.episodes
                ]
                if costs:
                    yield Twins(sync, realtime, costs)
