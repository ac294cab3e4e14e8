"""A ranking's lines, and whether its lead is significant.

A board ranks its cards, as `leaderboard` does. Once a method there has several training seeds, it ranks
methods, as `table` does: else the luckiest seed would take the headline. A suite always ranks methods.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, starmap
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hylo.catalogue.methods import Method
from hylo.results.episodes import score_text
from hylo.results.metric import Metric
from hylo.results.table.methods import MethodRow
from hylo.results.table.model import Table
from hylo.site.listing import Checked, ListedCard, Listing, Tag, cautions_among, merged, some_seeds
from hylo.site.trust import CHECKED
from hylo.stats.contrast import Contrast
from hylo.stats.intervals import Interval
from hylo.stats.ranking import Ranking
from hylo.store.report import doubt

PAIRED_LINES = 10  # the methods whose pairs are listed


@dataclass(eq=False)
class Line:
    """One card, or all the cards of a method."""

    entries: Sequence[ListedCard]
    rate: float | None  # its success rate, or its mean score where ranks go by that
    ci95: Interval | None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    row: MethodRow | None = None  # where methods are ranked
    left_out: bool = False  # of its method's mean

    def __post_init__(self) -> None:
        self.entry = self.entries[0] if len(self.entries) == 1 else None
        self.metric = self.entries[0].row.metric
        self.standing = max((entry.standing for entry in self.entries), key=doubt)
        self.time = max((entry.time for entry in self.entries if entry.time is not None), default=None)
        self.n_unscored = sum(entry.row.n_unscored for entry in self.entries)
        self.steps = _mean([entry.row.solved_steps_mean for entry in self.entries])
        self.interventions = _mean([entry.row.interventions_mean for entry in self.entries])

    @property
    def method(self) -> str:
        return self.entries[0].method_id

    @property
    def name(self) -> str:
        """Its method's, which is the same on every page."""
        return self.entries[0].title

    @property
    def tags(self) -> tuple[Tag, ...]:
        if self.entry:
            return (
                (*self.entry.tags, Tag("repeats a seed", caution=True)) if self.left_out else self.entry.tags
            )
        tags = merged(tag for entry in self.entries for tag in entry.tags if tag.kind != "unscored")
        return (*tags, *[Tag(f"{self.n_unscored:,} unscored", True, "unscored")] * bool(self.n_unscored))

    @property
    def cautions(self) -> tuple[Tag, ...]:
        return cautions_among(self.tags)

    @property
    def n_checked(self) -> int:
        return sum(entry.standing in CHECKED for entry in self.entries)

    @property
    def figure(self) -> str:
        return self.metric.figure(self.rate)

    @property
    def interval(self) -> str:
        return self.metric.interval(self.ci95)

    @property
    def success(self) -> float | None:
        return _mean([entry.row.success_mean for entry in self.entries])

    @property
    def why_unranked(self) -> str:
        if self.left_out:
            return "Its method counts another card for this seed"
        reasons = (entry.row.why_unranked for entry in self.entries)
        return next(filter(None, reasons), "Its method has no mean")

    @property
    def fresh(self) -> Checked | None:
        return Checked.over([entry.fresh_rate for entry in self.entries])

    @property
    def stressed(self) -> Checked | None:
        """Over the seeds that have every axis."""
        found = [entry.stressed for entry in self.entries if entry.stressed]
        counted = [one for one in found if one.mean is not None]
        if not (counted and (whole := Checked.over(counted))):
            return Checked.over(found)
        return whole._replace(cautions=whole.cautions + some_seeds(len(counted), len(self.entries)))

    @property
    def score_mean(self) -> float | None:
        return _mean([entry.row.score_mean for entry in self.entries])

    @property
    def score(self) -> str:
        rows = [entry.row for entry in self.entries]
        counts = sum(row.n_scores for row in rows), sum(row.n_episodes for row in rows)
        return score_text(self.score_mean, *counts)


def card_line(entry: ListedCard, rank_range: tuple[int, int] | None = None, left_out: bool = False) -> Line:
    """It has its card's rank only if it is given a range."""
    row, rank = entry.row, entry.rank if rank_range else None
    return Line([entry], row.mean, row.mean_ci95, rank, rank_range, None, left_out)


def _mean(values: list[float | None]) -> float | None:
    return values[0] if len(values) == 1 else None if None in values else fmean(v or 0 for v in values)


class Pair(NamedTuple):
    """Two ranked lines, the better first."""

    first: Line
    second: Line
    test: Contrast


@dataclass(frozen=True)
class Lead:
    """`rivals` counts the ranked lines that the leader is not established to beat, `untested` or not."""

    leader: Line
    tied: int
    rivals: int
    untested: int
    pair: Pair | None  # with the first rival, or else the next line. Only the runner-up may lack a test
    best_checked: Line | None  # a ranked line, or one seed of a line that is not checked as a whole

    @property
    def wins_its_tests(self) -> bool:
        tested = self.pair is not None and not self.pair.test.why_untested
        return tested and self.rivals == self.untested and not self.tied


class ListedRanking:
    """`lines` are in order, and `ranking` goes by the places of those that have a rank."""

    def __init__(
        self, lines: list[Line], ranking: Ranking, metric: Metric, table: Table | None = None
    ) -> None:
        self.lines, self.metric, self.table = lines, metric, table
        self.ranked = [line for line in lines if line.rank is not None]
        self.sharing = Counter(line.rank for line in self.ranked)
        places = dict(zip(ranking.ranked, self.ranked, strict=True))
        self.lead = _lead(ranking, places) if places and (self.ranked[0].rate or not metric.limits) else None
        self._ranking, self._places = ranking, {line: place for place, line in places.items()}
        self.pairs = list(starmap(self.pair, combinations(self.ranked[:PAIRED_LINES] if table else (), 2)))

    def pair(self, first: Line, second: Line) -> Pair:
        return Pair(first, second, self._ranking.contrast(self._places[first], self._places[second]))

    @cached_property
    def entries(self) -> list[ListedCard]:
        return [entry for line in self.lines for entry in line.entries]

    def label(self, line: Line) -> str:
        """Its name, with its card's where the method has several lines."""
        repeated = self._lines_of[line.method] > 1 and line.entry and line.entry.name != line.name
        return f"{line.name} ({line.entries[0].name})" if repeated else line.name

    @cached_property
    def _lines_of(self) -> Counter[str]:
        return Counter(line.method for line in self.lines)

    @cached_property
    def span(self) -> Interval:
        """The two ends of its bars and charts."""
        ends = (end for line in self.lines for end in (line.rate, *(line.ci95 or ())))
        return span_of(self.metric, [*ends, *(entry.row.mean for entry in self.entries)])

    def share(self, mean: float) -> float:
        """From 0 to 1 over the `span`."""
        low, high = self.span
        return min(max((mean - low) / (high - low), 0.0), 1.0)

    def bar(self, line: Line) -> tuple[float | None, Interval | None]:
        """Where its mark and its band go."""
        if line.rate is None or self.metric.limits:
            return line.rate, line.ci95
        low, high = line.ci95 or (line.rate, line.rate)
        return self.share(line.rate), (self.share(low), self.share(high))


def span_of(metric: Metric, shown: Iterable[float | None]) -> Interval:
    """Scores that are all positive start at 0 as rates do, so that half the return is half the bar."""
    low, high = metric.span(shown)
    return min(low, 0.0), high


def _lead(ranking: Ranking, lines: Mapping[int, Line]) -> Lead:
    # Of several that share the first rank, the best checked takes the headline.
    first = [place for place, line in lines.items() if line.rank == 1]
    best = min(first, key=lambda place: doubt(lines[place].standing))
    others, beaten = [place for place in lines if place != best], ranking.beats[best].tolist()
    untested = {place for place in others if not ranking.is_tested(best, place)}
    # A win over a lesser rival says little while the runner-up cannot be tested.
    rival = min(others, key=lambda i: (i in untested and i != others[0], beaten[i]), default=None)
    return Lead(
        lines[best],
        len(first) - 1,
        len(others) - sum(beaten),
        len(untested),
        None if rival is None else Pair(lines[best], lines[rival], ranking.contrast(best, rival)),
        max(_checked(lines.values()), key=lambda line: line.rate or 0.0, default=None),
    )


def _checked(lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.standing in CHECKED:
            yield line
        elif not line.row or len(line.row.boards) == 1:  # one card is no result on a suite
            yield from (card_line(entry) for entry in line.entries if entry.standing in CHECKED)


def rank_board(listing: Listing, records: Mapping[str, Method]) -> ListedRanking:
    board = listing.board
    seeds = defaultdict(set)
    for entry in listing.entries:
        if entry.method and entry.method.training_seed is not None and not entry.row.failed:
            seeds[entry.method.id].add(entry.method.training_seed)
    if board.keys and any(len(found) > 1 for found in seeds.values()):
        return rank_methods(Table([board], records=records), listing.entries, every_card=True)
    lines = [card_line(entry, board.ranking.rank_ranges[entry.index]) for entry in listing.entries]
    return ListedRanking(lines, board.ranking, board.metric)


def rank_methods(table: Table, entries: Iterable[ListedCard], *, every_card: bool = False) -> ListedRanking:
    """With `every_card`, each card that is in no method's mean gets a line of its own, without a rank."""
    rest: dict[Path, ListedCard] = {entry.row.path: entry for entry in entries}
    lines = []
    for row in (row for row in table.rows if not row.failed):
        own = [rest.pop(one.path) for one in row.rows]
        mean, ci95 = row.mean, row.mean_ci95
        if every_card and not table.counted:  # a probe is in no mean, but its own board shows its cell
            (cell,) = row.boards.values()
            mean, ci95 = cell.mean, cell.ci95
        lines.append(Line(own, mean, ci95, row.rank, row.rank_range, row))
    if every_card:
        lines += [card_line(entry, left_out=not entry.row.failed) for entry in rest.values()]
    return ListedRanking(lines, table.ranking, table.metric, table)
