"""What a board's page says beyond its ranking: the matrix, curves, records, and the cost of realtime."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hylo.catalogue.policy_spec import without_runtime
from hylo.catalogue.variants import variant_differences
from hylo.core.environment import Floats
from hylo.results.board import Row
from hylo.results.compare.report import Comparison
from hylo.results.metric import SCORE, SUCCESS
from hylo.site.lines import Line, ListedRanking
from hylo.site.listing import ListedCard, Listing, day
from hylo.stats.contrast import Leader, Verdict
from hylo.store.report import FAILED

TOP = 20  # the rows of the matrix, the heat map and the cost table on a board's page

_MAX_DOTS = 200
_CURVES, _POINTS = 12, 60
_COSTS = {
    Leader.FIRST: "worse in realtime",
    Leader.SECOND: "better in realtime",
    Leader.NEITHER: Verdict.NOT_SEPARATED.value,
}


class TaskCell(NamedTuple):
    text: str
    shade: int  # from 0 to 5


def task_cells(listing: Listing, entries: Sequence[ListedCard]) -> list[list[TaskCell]]:
    """For each entry, how it did on each task. The darkest shade takes every episode, or the best score."""
    if listing.board.metric != SUCCESS:
        return _score_cells(listing, entries)
    rows = []
    for entry in entries:
        marks, cells, start = listing.outcomes[entry.index], [], 0
        for keys in listing.tasks.values():
            own = marks[start : (start := start + len(keys))]
            solved, total = own.count("1"), len(own) - own.count(".")
            cells.append(TaskCell(f"{solved}/{total}" if total else "–", total and 5 * solved // total))
        rows.append(cells)
    return rows


def _score_cells(listing: Listing, entries: Sequence[ListedCard]) -> list[list[TaskCell]]:
    rows: list[list[TaskCell]] = [[] for _ in entries]
    whole = [entry for entry in listing.entries if not entry.row.lacks_scores]
    for keys in listing.tasks.values():
        means = {entry: fmean(map(entry.card.evidence.scores.__getitem__, keys)) for entry in whole}
        low, high = min(means.values(), default=0.0), max(means.values(), default=0.0)
        for cells, mean in zip(rows, map(means.get, entries), strict=True):
            shade = 0 if mean is None else 5 if mean == high else int(5 * (mean - low) / (high - low))
            cells.append(TaskCell(SCORE.figure(mean), shade))
    return rows


class Curve(NamedTuple):
    """The share of a line's episodes that are solved within each of evenly spaced step limits."""

    line: Line
    rates: list[float]
    at_half: float  # with half the steps


class Curves(NamedTuple):
    longest: int  # the steps of the longest episode
    curves: list[Curve]


def curves_of(listing: Listing, lines: Sequence[Line]) -> Curves | None:
    """For the top lines whose cards give their steps."""
    if listing.board.metric != SUCCESS:
        return None
    if listing.protocol and listing.protocol.env.params.get("success_at") == "end":
        return None  # only the last step counts, so the steps do not say when an episode was solved
    shown = [line for line in lines if line.steps is not None and line.standing != FAILED][:_CURVES]
    entries = [entry for line in shown for entry in line.entries]
    longest = max((e.card.evidence.steps.get(key, 0) for e in entries for key in e.row.keys), default=0)
    if longest < 2:
        return None
    limits = np.arange(_POINTS + 1) * longest // _POINTS

    def rates(entry: ListedCard) -> Floats:
        card, keys = entry.card, entry.row.keys
        taken = sorted(card.evidence.steps[key] for key in keys if card.episodes.get(key))
        return np.searchsorted(taken, limits, side="right") / len(keys)

    means = (np.mean([rates(entry) for entry in line.entries], axis=0).tolist() for line in shown)
    return Curves(
        longest, [Curve(line, mean, mean[_POINTS // 2]) for line, mean in zip(shown, means, strict=True)]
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
    if not dated or day(dated[0][0]) == day(dated[-1][0]) or not listing.board.keys or listing.is_round:
        return None
    start, end = dated[0][0], dated[-1][0]
    records: list[DatedScore] = []
    others = []
    for time, index in dated:
        point = DatedScore((time - start) / (end - start), time, listing.entries[index])
        if not records or (point.entry.row.mean or 0) > (records[-1].entry.row.mean or 0):
            records.append(point)
        else:
            others.append(point)
    return Timeline(records, others[:: 1 + len(others) // _MAX_DOTS], start, end)


@dataclass(frozen=True)
class Cost:
    """One policy, on the sync board and on the realtime one."""

    sync: ListedCard
    realtime: ListedCard

    @property
    def same_spec(self) -> bool:
        return bool(without_runtime(self.sync.card.agent) == without_runtime(self.realtime.card.agent))

    @cached_property
    def comparison(self) -> Comparison:
        """What `compare SYNC REALTIME --across-timing` finds."""
        sync = self.sync.row
        realtime = Row(self.realtime.card, sync.rules, trust=self.realtime.trust)
        return Comparison(sync, realtime, sync.starts_differ(realtime))

    @property
    def verdict(self) -> str:
        found = self.comparison
        if found.test.why_untested:
            return "no test: an episode lacks a score"
        cost = _COSTS[found.test.leader]
        if found.test.sensitive and found.scored.leader != found.test.leader:
            cost += f"; {_COSTS[found.scored.leader]} with unscored left out"
        return cost


@dataclass(frozen=True)
class Twins:
    """Two boards whose protocols differ only in name, version and timing."""

    sync: Listing
    realtime: Listing
    costs: list[Cost]


def find_twins(listings: Sequence[Listing]) -> Iterator[Twins]:
    known = [(listing, listing.protocol) for listing in listings if listing.protocol]
    in_realtime = [pair for pair in known if pair[1].timing.mode == "realtime"]
    for sync, protocol in (pair for pair in known if pair[1].timing.mode == "sync"):
        for realtime, other in in_realtime:
            if variant_differences(protocol, other) == ["timing"]:
                named = {entry.name: entry for entry in reversed(realtime.entries) if _usable(entry)}
                costs = [
                    Cost(entry, named[entry.name])
                    for entry in sync.entries
                    if entry.name in named and _usable(entry)
                ]
                if costs:
                    yield Twins(sync, realtime, costs)


def _usable(entry: ListedCard) -> bool:
    return bool(entry.card.episodes) and not entry.row.failed


def watched(ranking: ListedRanking, motions: Container[Path]) -> list[ListedCard]:
    """The best card that can be watched, and the best of another line that has another result."""
    lines = ranking.ranked + [line for line in ranking.lines if line.rank is None]
    found = (next((e for e in line.entries if e.row.path in motions), None) for line in lines)
    cards = [entry for entry in found if entry]
    return cards[:1] + sorted(cards[1:], key=lambda entry: entry.row.mean == cards[0].row.mean)[:1]
