"""What a board's page says beyond its table: the lead, the matrix, the records, and the cost of realtime."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hylo.catalogue.policy_spec import without_runtime
from hylo.results.compare import timeless_digest
from hylo.results.comparison import Comparison, compare_cards, starts_differ
from hylo.site.listing import ListedCard, Listing
from hylo.stats import ALPHA
from hylo.stats.matrix import Matrix

TOP = 20  # the rows of the matrix, the heat map and the cost table on a board's page

_MAX_DOTS = 200
_STRENGTH = {"established": 2, "ahead when tested alone": 1, "not separated": 0}


class Cell(NamedTuple):
    """One pair, from the row's side. `p` is that of whichever of the two is ahead."""

    lead: int  # 2: established; 1: ahead when tested alone; 0: not separated; negative: the column leads
    wins: int | None
    losses: int | None
    p: float
    sensitive: bool


def cell(matrix: Matrix, i: int, j: int) -> Cell:
    paired = matrix.paired[i, j]
    return Cell(
        _STRENGTH[matrix.verdict(i, j)] or -_STRENGTH[matrix.verdict(j, i)],
        int(matrix.wins[i, j]) if paired else None,
        int(matrix.wins[j, i]) if paired else None,
        float(min(matrix.p_values[i, j], matrix.p_values[j, i])),
        bool(matrix.sensitive[i, j]),
    )


def holm_cutoff(matrix: Matrix) -> float:
    """A win between ranked rows is established if its p is below this.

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
        cell(matrix, leader.index, others[0].index) if others else None,
        next((entry for entry in listing.ranked if entry.level != "self-reported"), None),
    )


class Point(NamedTuple):
    """`x` runs from 0 to 1 over the board's dates."""

    x: float
    time: float
    entry: ListedCard


class Timeline(NamedTuple):
    records: list[Point]
    dots: list[Point]
    start: float
    end: float


def timeline_of(listing: Listing) -> Timeline | None:
    dated = sorted((time, entry.index) for entry in listing.ranked if (time := entry.scored_time) is not None)
    if not dated or not listing.board.keys:
        return None
    start, end = dated[0][0], dated[-1][0]
    records: list[Point] = []
    others = []
    for time, index in dated:
        point = Point((time - start) / (end - start) if end > start else 0.0, time, listing.entries[index])
        if not records or point.entry.row.n_solved > records[-1].entry.row.n_solved:
            records.append(point)
        else:
            others.append(point)
    return Timeline(records, others[:: 1 + len(others) // _MAX_DOTS], start, end)


class CostTest(NamedTuple):
    """The episodes that realtime lost and gained (None if unpaired), and the p that sync is ahead."""

    lost: int | None
    gained: int | None
    p: float
    verdict: str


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

    def test(self) -> CostTest:
        """What `compare SYNC REALTIME --across-timing` finds, with unscored episodes as unsolved."""
        cards = self.sync.card, self.realtime.card
        results = compare_cards(*cards, self.keys), compare_cards(cards[1], cards[0], self.keys)
        counted = [result.get("unscored_as_failure", result) for result in results]
        verdict, without = _ahead(*counted), _ahead(*results)
        if without != verdict:
            verdict += f"; {without} with unscored left out"
        test = counted[0]
        return CostTest(test.get("candidate_wins"), test.get("parent_wins"), test["p_value"], verdict)


def _ahead(sync: Comparison, realtime: Comparison) -> str:
    if sync["p_value"] <= ALPHA:
        return "worse in realtime"
    return "better in realtime" if realtime["p_value"] <= ALPHA else "not separated"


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
