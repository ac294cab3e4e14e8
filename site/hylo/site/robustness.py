"""A board's variants, folded into it: what each disturbance costs each method, and which inputs it needs.

The figures are those of `table --suite BASE+stress`, and the probes' verdicts those of `stress`.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hylo.catalogue.variants import STRESS, level_unit, standard_variants, variant_name
from hylo.results.disturbances import Disturbed, method_drops
from hylo.results.stress_report import NEEDS, drops_from, probe_verdict
from hylo.results.table.methods import Cell, method_rows
from hylo.results.table.notes import Note, own_notes
from hylo.site.lines import Line, span_of
from hylo.site.listing import OTHER_POLICY, Checked, ListedCard, Listing, Tag, cautions_among, some_seeds
from hylo.site.suites import SuitePage
from hylo.stats.contrast import Contrast, Leader
from hylo.stats.intervals import Interval
from hylo.store.report import FAILED

Cards = Mapping[Path, ListedCard]


class Point(NamedTuple):
    level: str
    mean: float
    ci95: Interval | None
    clean: float | None = None  # of a level's own episodes


class ChartPoint(NamedTuple):
    point: Point
    x: float
    y: float
    low: float
    high: float
    clean: float


class AxisResult(NamedTuple):
    """One method on one axis. Its `drop` is None unless the same seeds have a clean card."""

    line: Line
    drop: Contrast | None = None
    points: Sequence[Point] = ()  # from clean to the hardest level
    onset: float | None = None  # the level from which it hurts, where it has several

    @property
    def hurts(self) -> bool:
        return self.drop is not None and self.drop.winner is Leader.FIRST

    @property
    def cost(self) -> float:
        return -math.inf if self.drop is None or self.drop.difference is None else self.drop.difference


class ProbeResult(NamedTuple):
    """One method on one probe, over the checkpoints that have played it."""

    line: Line
    verdict: str
    drop: float | None = None
    ci95: Sequence[float] | None = None  # of one checkpoint's drop


@dataclass(eq=False)
class Profile:
    """One method under stress."""

    clean: Line
    stressed: Line | None  # its line in BASE+stress, if it has every axis
    cautions: tuple[Tag, ...]
    on_axes: dict[Listing, AxisResult] = field(default_factory=dict)
    on_probes: dict[Listing, ProbeResult] = field(default_factory=dict)

    @cached_property
    def worst_first(self) -> list[tuple[Listing, AxisResult]]:
        return sorted(self.on_axes.items(), key=lambda one: -one[1].cost)

    def weakest(self, axes: Container[Listing]) -> tuple[Listing, AxisResult] | None:
        return next((one for one in self.worst_first if one[0] in axes and one[1].hurts), None)


@dataclass(eq=False)
class Stress:
    """`profiles` are best first. Only the `counted` axes are in a stressed score."""

    base: Listing
    suite: SuitePage | None
    axes: list[Listing]
    probes: list[Listing]
    profiles: list[Profile]

    @property
    def showpiece(self) -> tuple[str, str] | None:
        """The clean card and the axis of the largest drop that can be watched."""
        results = [
            (axis, result) for one in self.profiles for axis, result in one.on_axes.items() if result.hurts
        ]
        for axis, result in sorted(results, key=lambda one: -one[1].cost):
            for entry in result.line.entries:
                if entry.motion and entry.clean and entry.clean.motion:
                    return entry.clean.slug, axis.axis
        return None

    @cached_property
    def counted(self) -> list[Listing]:
        return [one for one in self.axes if self.suite and one.board.info.id in self.suite.table.counted]

    @cached_property
    def units(self) -> dict[Listing, str]:
        return {axis: level_unit(axis.protocol) if axis.protocol else "" for axis in self.axes}

    @cached_property
    def missing(self) -> list[str]:
        """The axes that a stressed score needs, and that have no card."""
        table = self.suite and self.suite.table
        return [one.title for one in table.columns if one.board not in table.boards] if table else []

    @cached_property
    def span(self) -> Interval:
        """The two ends of its charts."""
        points = (
            point for one in self.profiles for result in one.on_axes.values() for point in result.points
        )
        ends = (end for point in points for end in (point.mean, point.clean, *(point.ci95 or ())))
        return span_of(self.base.board.metric, ends)

    @cached_property
    def warnings(self) -> list[Note]:
        return [note for note in own_notes(self.suite.table) if note.warning] if self.suite else []

    def results_on(self, axis: Listing, profiles: Sequence[Profile]) -> list[AxisResult | None]:
        """For a chart, which has no room to say that a curve is another policy's."""
        found = (one.on_axes.get(axis) for one in profiles)
        return [one if one and OTHER_POLICY not in one.line.tags else None for one in found]

    def share(self, mean: float) -> float:
        """From 0 to 1 over the `span`."""
        return (mean - self.span[0]) / (self.span[1] - self.span[0])

    def chart_points(self, result: AxisResult, left: float, width: float) -> list[ChartPoint]:
        """In a chart whose `span` runs from 108 up to 8, with a column of this `width` for each level."""
        found = []
        for place, point in enumerate(result.points):
            means = (
                point.mean,
                *(point.ci95 or (point.mean, point.mean)),
                point.mean if point.clean is None else point.clean,
            )
            heights = (round(108 - 100 * self.share(mean), 1) for mean in means)
            found.append(ChartPoint(point, round(left + width * (place + 0.5), 1), *heights))
        return found

    def shade(self, result: AxisResult) -> int:
        """From 0 for no clear drop, to 4 for one of 40% of the `span`."""
        if not result.hurts:
            return 0
        return 1 + sum(result.cost / (self.span[1] - self.span[0]) >= edge for edge in (0.1, 0.2, 0.4))

    def telling(self, profiles: Sequence[Profile]) -> list[Listing]:
        """The axes, first those that cost one of these methods most."""

        def cost(axis: Listing) -> float:
            results = self.results_on(axis, profiles)
            return max((result.cost for result in results if result), default=-math.inf)

        return sorted(self.axes, key=cost, reverse=True)


def list_stress(listings: Iterable[Listing], suites: Sequence[SuitePage]) -> dict[Listing, Stress]:
    """Of each board that has variants. It also gives that board's cards their stressed scores."""
    return {base: _stress(base, _suite_of(base, suites)) for base in listings if base.variants}


def _suite_of(base: Listing, suites: Sequence[SuitePage]) -> SuitePage | None:
    name = variant_name(base.board.protocol, STRESS)
    return next(
        (one for one in suites if (one.suite.name, one.table.base) == (name, base.board.info.id)), None
    )


def _stress(base: Listing, suite: SuitePage | None) -> Stress:
    places = {
        name: place for place, name in enumerate(standard_variants(base.protocol) if base.protocol else ())
    }
    variants = sorted(base.variants, key=lambda one: (places.get(one.axis, len(places)), one.axis))
    axes, probes = ([one for one in variants if one.board.rules.probe is kind] for kind in (False, True))
    cards = {entry.row.path: entry for listing in (base, *variants) for entry in listing.entries}
    counted = {line.method: line for line in suite.ranking.lines} if suite else {}
    profiles = {}
    for row in method_rows([base.board], {}, same_seeds=False):
        if not row.failed:
            line = counted.get(row.method)
            whole = line if line and line.rate is not None else None
            source = whole.row if whole and whole.row else row
            clean = _line(source.boards[base.board.info.id], cards)
            profiles[row.method] = Profile(clean, whole, some_seeds(len(clean.entries), len(row.rows)))
    drops = method_drops(base.board, [one.board for one in variants], suite.table if suite else None)
    for axis in axes:
        for method, profile in profiles.items():
            if disturbed := drops[method].get(axis.board):
                profile.on_axes[axis] = _axis_result(axis, disturbed, cards)
        for entry in axis.entries:
            if entry.row.failed and entry.method_id in profiles:
                profiles[entry.method_id].on_axes.setdefault(axis, AxisResult(Line([entry], None, None)))
    for method, probe, need in _probe_results(axes, probes):
        profiles[method].on_probes[probe] = need
    found = [one for one in profiles.values() if one.on_axes or one.on_probes]
    found.sort(key=_best_first)
    stress = Stress(base, suite, axes, probes, found)
    _score_cards(stress)
    return stress


def _best_first(profile: Profile) -> tuple[bool, bool, float]:
    line = profile.stressed
    return not line, bool(line and OTHER_POLICY in line.tags), -(line.rate or 0) if line else 0


def _line(cell: Cell, cards: Cards) -> Line:
    return Line([cards[row.path] for row in cell.rows], cell.mean, cell.ci95)


def _axis_result(axis: Listing, disturbed: Disturbed, cards: Cards) -> AxisResult:
    clean, cell = disturbed
    if not cell.drop or clean.mean is None or cell.mean is None:
        return AxisResult(_line(cell, cards))
    levels = [Point(f"{one.level:g}", one.mean, one.mean_ci95, one.clean_mean) for one in cell.levels]
    points = [Point("clean", clean.mean, clean.ci95), *(levels or [Point("on", cell.mean, cell.ci95)])]
    onset = disturbed.onset(axis.protocol) if axis.protocol and levels[1:] else None
    return AxisResult(_line(cell, cards), cell.drop, points, onset)


def _score_cards(stress: Stress) -> None:
    """A failed card leaves its checkpoint without a stressed score, and says why."""
    for axis in stress.counted:
        for entry in axis.entries:
            if entry.row.failed and entry.clean:
                entry.clean.stressed = Checked(None, FAILED)
    for profile in stress.profiles:
        if stress.suite and (line := profile.stressed) and line.row:
            cards = {entry.row.path: entry for entry in line.entries}
            axes = (_line(line.row.boards[board], cards).entries for board in stress.suite.table.counted)
            for clean, *own in zip(profile.clean.entries, *axes, strict=True):
                clean.stressed = Checked.over([_checked(entry) for entry in own])


def _checked(entry: ListedCard) -> Checked:
    return Checked(
        entry.row.mean, entry.standing, cautions_among(tag for tag in entry.tags if tag.kind != "unscored")
    )


def _probe_results(
    axes: Sequence[Listing], probes: Sequence[Listing]
) -> Iterator[tuple[str, Listing, ProbeResult]]:
    played: dict[ListedCard, dict[Listing, ListedCard]] = defaultdict(dict)
    for variant in (*axes, *probes):
        for entry in variant.entries:
            if entry.clean and entry.same_as_clean and not entry.row.failed:
                played[entry.clean].setdefault(variant, entry)
    found: dict[tuple[str, Listing], list[tuple[ListedCard, str, Contrast]]] = defaultdict(list)
    for clean, own in played.items():
        if own.keys() & probes:
            drops = dict(zip(own, drops_from(clean.row, [entry.row for entry in own.values()]), strict=True))
            for probe in (probe for probe in probes if probe in own):
                verdict = NEEDS[probe_verdict(clean.row, drops[probe])]
                found[clean.method_id, probe].append((own[probe], verdict, drops[probe]))
    for (method, probe), seeds in found.items():
        yield method, probe, _probe_result(seeds)
    for probe in probes:
        for entry in probe.entries:
            if entry.clean and (entry.method_id, probe) not in found:
                verdict = "unknown" if entry.row.failed else "not tested"
                yield entry.method_id, probe, ProbeResult(Line([entry], None, None), verdict)


def _probe_result(seeds: Sequence[tuple[ListedCard, str, Contrast]]) -> ProbeResult:
    entries = sorted((entry for entry, _, _ in seeds), key=lambda entry: entry.name)
    verdicts = {verdict for _, verdict, _ in seeds}
    verdict = verdicts.pop() if len(verdicts) == 1 else "differs by seed"
    drops = [drop.difference for *_, drop in seeds if drop.difference is not None]
    if len(drops) < len(seeds):
        return ProbeResult(Line(entries, None, None), verdict)
    line = Line(entries, fmean(entry.row.mean or 0.0 for entry in entries), None)
    return ProbeResult(line, verdict, fmean(drops), None if seeds[1:] else seeds[0][2].ci95)
