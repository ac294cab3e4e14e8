"""A board's variants, folded into it: what each disturbance costs each method, and which inputs it needs.

The figures are those of `table --suite BASE+stress`, and the probes' verdicts those of `stress`.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hylo.catalogue.variants import STRESS, level_unit, standard_variants
from hylo.core.errors import BadInput
from hylo.results.stress import ProbeReport, stress_report
from hylo.results.tables.notes import Note, own_notes
from hylo.results.tables.rows import Cell, MethodRow, method_rows
from hylo.site.listing import OTHER_POLICY, Checked, ListedCard, Listing, Tag, some_seeds
from hylo.site.ranking import Line
from hylo.site.suites import SuitePage
from hylo.stats.drops import Drop
from hylo.stats.estimates import Interval
from hylo.store.report import FAILED

Cards = Mapping[Path, ListedCard]


class Point(NamedTuple):
    level: str
    mean: float
    ci95: Interval | None
    clean: float | None = None  # of a level's own episodes


class Spot(NamedTuple):
    point: Point
    x: float
    y: float
    low: float
    high: float
    clean: float


class Fall(NamedTuple):
    """One method on one axis. Its `drop` is None unless the same seeds have a clean card."""

    line: Line
    drop: Drop | None = None
    points: Sequence[Point] = ()  # from clean to the hardest level

    @property
    def hurts(self) -> bool:
        return bool(self.drop and self.drop.ci95 and self.drop.ci95[0] > 0)


class Need(NamedTuple):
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
    falls: dict[Listing, Fall] = field(default_factory=dict)
    needs: dict[Listing, Need] = field(default_factory=dict)

    @cached_property
    def worst_first(self) -> list[tuple[Listing, Fall]]:
        return sorted(self.falls.items(), key=lambda one: -one[1].drop.mean if one[1].drop else float("inf"))

    def weakest(self, axes: Container[Listing]) -> tuple[Listing, Fall] | None:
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
        falls = [(axis, fall) for one in self.profiles for axis, fall in one.falls.items() if fall.hurts]
        for axis, fall in sorted(falls, key=lambda one: -one[1].drop.mean if one[1].drop else 0):
            for entry in fall.line.entries:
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
        if not self.base.board.scale.by_score:
            return 0.0, 1.0
        points = [point for one in self.profiles for fall in one.falls.values() for point in fall.points]
        ends = [
            end
            for point in points
            for end in (point.mean, point.clean, *(point.ci95 or ()))
            if end is not None
        ] or [0.0]
        return (min(ends), max(ends)) if min(ends) < max(ends) else (ends[0] - 1, ends[0] + 1)

    @cached_property
    def warnings(self) -> list[Note]:
        return [note for note in own_notes(self.suite.table) if note.warning] if self.suite else []

    def falls(self, axis: Listing, profiles: Sequence[Profile]) -> list[Fall | None]:
        return [one.falls.get(axis) for one in profiles]

    def share(self, mean: float) -> float:
        """From 0 to 1 over the `span`."""
        return (mean - self.span[0]) / (self.span[1] - self.span[0])

    def spots(self, fall: Fall, left: float, width: float) -> list[Spot]:
        """In a chart whose `span` runs from 108 up to 8, with a column of this `width` for each level."""
        found = []
        for place, point in enumerate(fall.points):
            means = (
                point.mean,
                *(point.ci95 or (point.mean, point.mean)),
                point.mean if point.clean is None else point.clean,
            )
            heights = (round(108 - 100 * self.share(mean), 1) for mean in means)
            found.append(Spot(point, round(left + width * (place + 0.5), 1), *heights))
        return found

    def shade(self, fall: Fall) -> int:
        """From 0 for no clear drop, to 4 for one of 40% of the `span`."""
        if not (fall.drop and fall.hurts):
            return 0
        return 1 + sum(fall.drop.mean / (self.span[1] - self.span[0]) >= edge for edge in (0.1, 0.2, 0.4))

    def telling(self, profiles: Sequence[Profile]) -> list[Listing]:
        """The axes, first those that cost one of these methods most."""

        def cost(axis: Listing) -> float:
            falls = self.falls(axis, profiles)
            return max((fall.drop.mean for fall in falls if fall and fall.drop), default=-float("inf"))

        return sorted(self.axes, key=cost, reverse=True)


def list_stress(listings: Iterable[Listing], suites: Sequence[SuitePage]) -> dict[Listing, Stress]:
    """Of each board that has variants. It also gives that board's cards their stressed scores."""
    return {base: _stress(base, _suite_of(base, suites)) for base in listings if base.variants}


def _suite_of(base: Listing, suites: Sequence[SuitePage]) -> SuitePage | None:
    name = f"{base.board.protocol}+{STRESS}"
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
    for axis in axes:
        in_suite = suite and axis.board.info.id in suite.table.boards
        rows = suite.table.rows if suite and in_suite else method_rows([base.board, axis.board], {}, True)
        for row in rows:
            if row.method in profiles and (fall := _fall(row, base, axis, cards)):
                profiles[row.method].falls[axis] = fall
        for entry in axis.entries:
            if entry.row.failed and entry.method_id in profiles:
                profiles[entry.method_id].falls.setdefault(axis, Fall(Line([entry], None, None)))
    for method, probe, need in _needs(axes, probes):
        profiles[method].needs[probe] = need
    found = [one for one in profiles.values() if one.falls or one.needs]
    found.sort(key=_best_first)
    stress = Stress(base, suite, axes, probes, found)
    _score_cards(stress)
    return stress


def _best_first(profile: Profile) -> tuple[bool, bool, float]:
    line = profile.stressed
    return not line, bool(line and OTHER_POLICY in line.tags), -(line.rate or 0) if line else 0


def _line(cell: Cell, cards: Cards) -> Line:
    return Line([cards[row.path] for row in cell.rows], cell.mean, cell.ci95)


def _fall(row: MethodRow, base: Listing, axis: Listing, cards: Cards) -> Fall | None:
    clean, cell = (row.boards.get(one.board.info.id) for one in (base, axis))
    if not (clean and cell and axis.protocol):
        return None
    cell = cell if cell.drop else cell.against(clean, axis.protocol)
    if not cell.drop or clean.mean is None or cell.mean is None:
        return Fall(_line(cell, cards))
    levels = [Point(f"{one.level:g}", one.mean, one.mean_ci95, one.clean_mean) for one in cell.levels]
    points = [Point("clean", clean.mean, clean.ci95), *(levels or [Point("on", cell.mean, cell.ci95)])]
    return Fall(_line(cell, cards), cell.drop, points)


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
    return Checked(entry.row.mean, entry.standing, (OTHER_POLICY,) * (OTHER_POLICY in entry.tags))


def _needs(axes: Sequence[Listing], probes: Sequence[Listing]) -> Iterator[tuple[str, Listing, Need]]:
    played: dict[ListedCard, dict[Listing, ListedCard]] = defaultdict(dict)
    for variant in (*axes, *probes):
        for entry in variant.entries:
            if entry.clean and not entry.row.failed and OTHER_POLICY not in entry.tags:
                played[entry.clean].setdefault(variant, entry)
    found: dict[tuple[str, Listing], list[tuple[ListedCard, ProbeReport]]] = defaultdict(list)
    for clean, own in played.items():
        if probed := [probe for probe in probes if probe in own]:
            cards = ({one.slug: own[one].card for one in kind if one in own} for kind in (axes, probed))
            with suppress(BadInput):  # another tool's card may lack its protocol, or some episodes
                for probe, report in zip(probed, stress_report(clean.card, *cards)["probes"], strict=True):
                    found[clean.method_id, probe].append((own[probe], report))
    for (method, probe), reports in found.items():
        yield method, probe, _need(reports)
    for probe in probes:
        for entry in probe.entries:
            if entry.clean and (entry.method_id, probe) not in found:
                verdict = "unknown" if entry.row.failed else "not tested"
                yield entry.method_id, probe, Need(Line([entry], None, None), verdict)


def _need(reports: Sequence[tuple[ListedCard, ProbeReport]]) -> Need:
    entries = sorted((entry for entry, _ in reports), key=lambda entry: entry.name)
    verdicts = {report["verdict"] for _, report in reports}
    verdict = verdicts.pop() if len(verdicts) == 1 else "differs by seed"
    drops = [drop for _, report in reports if (drop := report["drop"]) is not None]
    if len(drops) < len(reports):
        return Need(Line(entries, None, None), verdict)
    line = Line(entries, fmean(entry.row.mean or 0.0 for entry in entries), None)
    return Need(line, verdict, fmean(drops), None if reports[1:] else reports[0][1]["drop_ci95"])
