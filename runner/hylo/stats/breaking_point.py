"""The level at which a policy has lost a quarter of its clean result, found by bisection over a ladder."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hylo.core.environment import Floats
from hylo.stats.intervals import Z
from hylo.stats.student import half_width

KEPT = 0.75  # of the clean result, at the breaking point
MIN_SOLVED = 10

_OUTWARD = 2  # rungs, on each side
_CLIFF = 1 / 3  # of the clean result, lost between two neighbouring rungs
_MANY = 30  # episodes, from which on the normal quantile will do for scores


class Margin(NamedTuple):
    """By how much a rung's result exceeds three quarters of the clean one, as a share of the clean one."""

    low: float
    mean: float
    high: float


def margin_of(clean: Floats, disturbed: Floats, binary: bool) -> Margin:
    """Each array has a result for each episode. The clean mean is positive."""
    gaps, n = disturbed - KEPT * clean, len(clean)
    variance = float(gaps.var(ddof=1))
    if binary:  # where all or none are lost, the episodes show no spread
        variance = max(variance, KEPT * (1 - KEPT) * float(clean.mean()))
    quantile = Z if binary or n >= _MANY else float(half_width(np.ones(()), np.array(n - 1.0)))
    width, mean = quantile * math.sqrt(variance / n), float(gaps.mean())
    return Margin(*(value / float(clean.mean()) for value in (mean - width, mean, mean + width)))


class Reading(NamedTuple):
    """A level. If `outside` is -1 the true one is milder than this, and if it is 1, harder."""

    level: float
    outside: int = 0

    @property
    def exact(self) -> float | None:
        return None if self.outside else self.level


class BreakingPoint(NamedTuple):
    """With the mild and the hard end of its 95% interval."""

    mild: Reading
    point: Reading
    hard: Reading


@dataclass(frozen=True)
class Ladder:
    levels: Sequence[float]
    clean: float

    @property
    def sign(self) -> int:
        """-1 if lower levels are harder, as for a light that dims."""
        return 1 if self.levels[0] > self.clean else -1

    def distance(self, level: float) -> float:
        """The logarithm of its distance from clean."""
        return math.log(abs(level - self.clean))

    def at_distance(self, distance: float) -> Reading:
        if distance < self.distance(self.levels[0]) - 1e-9:
            return Reading(self.levels[0], -1)
        if distance > self.distance(self.levels[-1]) + 1e-9:
            return Reading(self.levels[-1], 1)
        return Reading(round(self.clean + self.sign * math.exp(distance), 10))

    def at_rung(self, rung: float) -> Reading:
        distances = list(map(self.distance, self.levels))
        return self.at_distance(float(np.interp(rung, range(len(distances)), distances)))


class Search(NamedTuple):
    """`low` is the rung that holds, or -1, and `high` its neighbour that does not, or the number of rungs."""

    low: int
    high: int
    margins: dict[int, Margin]  # of the rungs that it asked for, in the ladder's order


def search(n_rungs: int, margin_at: Callable[[int], Margin]) -> Search:
    """`margin_at` is asked once for each rung that is needed. It may play that rung, or look its card up."""
    margins: dict[int, Margin] = {}

    def ask(rung: int) -> Margin:
        if rung not in margins:
            margins[rung] = margin_at(rung)
        return margins[rung]

    low, high = -1, n_rungs
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if ask(middle).mean > 0 else (low, middle)
    for rung in range(low, max(low - _OUTWARD, 0) - 1, -1):
        if ask(rung).low > 0:
            break
    for rung in range(high, min(high + _OUTWARD + 1, n_rungs)):
        if ask(rung).high < 0:
            break
    return Search(low, high, dict(sorted(margins.items())))


def breaking_point(found: Search, ladder: Ladder) -> BreakingPoint:
    margins = found.margins

    def crossing(end: int, widen: Callable[[float], float]) -> Reading:
        rung = _first_zero({rung: margin[end] for rung, margin in margins.items()})
        if math.isinf(rung):
            side = 1 if rung > 0 else -1
            return Reading(ladder.levels[(max if rung > 0 else min)(margins)], side)
        below, above = margins.get(math.ceil(rung) - 1), margins.get(math.ceil(rung))
        return ladder.at_rung(widen(rung) if below and above and _is_steep(below, above) else rung)

    return BreakingPoint(crossing(0, math.floor), crossing(1, float), crossing(2, math.ceil))


def _is_steep(below: Margin, above: Margin) -> bool:
    """Whether not knowing the curve between two rungs may outweigh the noise of their episodes."""
    noise = max(below.high - below.low, above.high - above.low)
    return below.mean - above.mean > min(_CLIFF, 0.75 * noise)


def _first_zero(values: Mapping[int, float]) -> float:
    """Infinite where it lies outside these rungs."""
    before = None
    for rung, value in values.items():
        if value <= 0:
            if before is None:
                return -math.inf
            return before + (rung - before) * values[before] / (values[before] - value)
        before = rung
    return math.inf


def over_seeds(points: Sequence[BreakingPoint], ladder: Ladder) -> BreakingPoint | None:
    """The geometric mean of their distances from clean, with Student's interval.

    Seeds share their episodes and their rungs, so they can agree and all be off. Each end therefore lies at
    least as far out as the mean of their own. If some points lie outside the ladder it is only a bound, and
    if they lie outside on both sides there is none.
    """
    if len(set(points)) == 1:
        return points[0]
    if len(sides := {one.point.outside for one in points} - {0}) > 1:
        return None
    distances = np.array([ladder.distance(one.point.level) for one in points])
    mean, df = float(distances.mean()), np.array(len(points) - 1.0)
    width = float(half_width(np.array(distances.var(ddof=1) / len(points)), df))

    def mean_of(ends: Iterable[Reading], side: int) -> float:
        return fmean(side * math.inf if end.outside == side else ladder.distance(end.level) for end in ends)

    low, high = mean_of((one.mild for one in points), -1), mean_of((one.hard for one in points), 1)
    mild, point, hard = map(ladder.at_distance, (min(mean - width, low), mean, max(mean + width, high)))
    if sides:
        point = point._replace(outside=sides.pop())
        return BreakingPoint(point, point, point)
    return BreakingPoint(mild, point, hard)
