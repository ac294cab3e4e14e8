"""A board's breaking points, as `table --suite BASE+limits` has them, and the cards on their two sides."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.methods import Method
from hylo.results.disturbances import sure_wins
from hylo.results.limits import Limit, results_of
from hylo.results.sheet import Text
from hylo.results.table.limits import LimitRow, LimitsTable
from hylo.site.lines import Line, ListedRanking, Pair, span_of
from hylo.site.listing import ListedCard, Listing, Tag, some_seeds
from hylo.store.motion import pictured
from hylo.store.report import Standing


class Side(NamedTuple):
    level: float | None  # None when clean
    listing: Listing
    card: ListedCard

    @property
    def figure(self) -> str:
        """As the search counts it, also where an episode has no score."""
        return self.card.row.metric.figure(float(results_of(self.card.row).mean()))


class Edge(NamedTuple):
    """One checkpoint at the hardest level at which it holds, and at the next. It may hold at all of them."""

    clean: ListedCard
    inside: Side
    outside: Side | None

    @property
    def plays(self) -> bool:
        return bool(
            self.outside and self.clean.motion and self.inside.card.motion and self.outside.card.motion
        )

    @property
    def episode(self) -> str:
        """The one that loses most between the two levels, if possible of those that have their images."""
        assert self.outside
        keys, with_images = self.clean.row.keys, pictured(list(self.clean.row.keys))
        losses = dict(
            zip(keys, results_of(self.inside.card.row) - results_of(self.outside.card.row), strict=True)
        )
        return max(keys, key=lambda key: (losses[key] > 0, key in with_images, losses[key]))


@dataclass(eq=False)
class AxisLimit:
    """One method on one axis, with an edge for each training seed."""

    text: Text
    line: Line  # all the cards that it rests on
    edges: list[Edge]
    cautions: tuple[Tag, ...]

    @property
    def standing(self) -> Standing:
        return self.line.standing

    @property
    def watched(self) -> Edge | None:
        return next((edge for edge in self.edges if edge.plays), None)


class MethodLimits(NamedTuple):
    clean: Line
    on_axes: dict[str, AxisLimit]
    notes: list[str]


class Limits:
    """`methods` are those that have cards at single levels, best clean result first."""

    def __init__(self, base: Listing, records: Mapping[str, Method]) -> None:
        assert base.protocol
        self.base = base
        self._table = LimitsTable(base.board, base.protocol, [one.board for one in base.levels], records)
        self.units = self._table.units
        self._cards: dict[Path, tuple[Listing, ListedCard]] = {
            entry.row.path: (listing, entry) for listing in (base, *base.levels) for entry in listing.entries
        }
        self.methods = {row.method.method: self._method(row) for row in self._table.rows}

    def _method(self, row: LimitRow) -> MethodLimits:
        on_axes = {}
        for axis in (axis for axis in self._table.axes if axis.name in row.cells):
            cell = row.cells[axis.name]
            line = Line([self._cards[one.path][1] for one in cell.rows], None, None)
            edges = [self._edge(clean.path, limit) for clean, limit in cell.seeds.items()]
            on_axes[axis.name] = AxisLimit(
                self._table.text_of(cell, axis),
                line,
                edges,
                line.cautions + some_seeds(len(edges), len(row.clean.rows)),
            )
        clean = [self._cards[one.path][1] for one in row.clean.rows]
        return MethodLimits(Line(clean, row.clean.mean, row.clean.ci95), on_axes, row.notes)

    def _edge(self, clean: Path, limit: Limit) -> Edge:
        inside, outside = (
            None if level is None else Side(level, *self._cards[limit.rows[level].path])
            for level in limit.edge
        )
        return Edge(self._cards[clean][1], inside or Side(None, *self._cards[clean]), outside)

    def commonest(self, count: int, rather_not: str | None) -> list[str]:
        """The axes that the most methods have a point on."""
        points = Counter(axis for one in self.methods.values() for axis in one.on_axes)
        best = sorted(self.units, key=lambda axis: (-points[axis], axis == rather_not))[:count]
        return [axis for axis in self.units if axis in best]

    @cached_property
    def playing(self) -> list[tuple[str, Edge, str]]:
        """Each edge that can be watched, between its axis and its episode."""
        limits = (one for method in self.methods.values() for one in method.on_axes.items())
        return [(axis, edge, edge.episode) for axis, limit in limits for edge in limit.edges if edge.plays]


def list_limits(listings: Iterable[Listing], records: Mapping[str, Method]) -> dict[Listing, Limits]:
    return {base: Limits(base, records) for base in listings if base.levels and base.protocol}


def edge_episodes(every: Iterable[Limits]) -> dict[Listing, list[str]]:
    """For each board, the episodes that it must have room for before any other."""
    found = defaultdict(list)
    for _, edge, key in (one for limits in every for one in limits.playing):
        for side in filter(None, (edge.inside, edge.outside)):
            found[side.listing].append(key)
    return found


class Reversal(NamedTuple):
    """A single level at which the leader of the clean board is significantly behind another method."""

    level: Listing
    lines: dict[str, Line]  # by method
    pair: Pair  # the best other method at that level, and the clean leader
    clean: ListedRanking

    @property
    def axis(self) -> str:
        return self.level.axis.rpartition("=")[0]

    def share(self, mean: float) -> float:
        """From 0 to 1 over the clean results and those at its level."""
        low, high = span_of(
            self.clean.metric,
            (line.rate for line in (*self.clean.ranked, *self.lines.values()) if line.method in self.lines),
        )
        return (mean - low) / (high - low)


def reversal_of(base: Listing, rankings: Mapping[Listing, ListedRanking]) -> Reversal | None:
    """Of several, the one that the most methods have played, and then the one with the widest gap."""
    clean, tried = rankings[base], []
    for level in base.levels:
        lines = _whole_lines(clean, rankings[level]) if level in rankings else {}
        if clean.lead and len(lines) > 1 and (leader := lines.get(clean.lead.leader.method)):
            rival = min(
                (line for line in lines.values() if line is not leader), key=lambda line: line.rank or 0
            )
            tried.append(Reversal(level, lines, rankings[level].pair(rival, leader), clean))
    found = compress(tried, sure_wins([one.pair.test for one in tried]))
    return max(found, key=lambda one: (len(one.lines), one.pair.test.difference or 0.0), default=None)


def _whole_lines(clean: ListedRanking, disturbed: ListedRanking) -> dict[str, Line]:
    """A search plays other levels for each seed, and a mean of some seeds is not the method's."""
    whole = {frozenset(line.entries) for line in clean.ranked}
    return {
        line.method: line
        for line in reversed(disturbed.ranked)
        if frozenset(entry.clean if entry.same_as_clean else None for entry in line.entries) in whole
    }
