"""How well one benchmark's order of some methods agrees with another's, as SimplerEnv measures it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hylo.core.environment import Floats
from hylo.stats.estimates import Estimate
from hylo.stats.intervals import Interval, Z, rounded

MIN_METHODS = 3

_DRAWS = 2000


class Agreement(NamedTuple):
    """`pearson_r` is None if all methods are level on one side, and `mmrv_range` if one has no interval."""

    pearson_r: float | None
    pearson_r_ci95: Interval | None
    mmrv: float
    mmrv_range: Interval | None  # holds 95% of its values when each mean is drawn again from its interval


def agreement(simulated: Sequence[Estimate], real: Sequence[Estimate]) -> Agreement:
    """Of the same methods, at least `MIN_METHODS`, in the same order."""
    ours, theirs = (np.array([float(one.mean) for one in side]) for side in (simulated, real))
    r, ends, span = None, None, None
    if np.ptp(ours) and np.ptp(theirs):
        r = float(np.corrcoef(ours, theirs)[0, 1])
        ends = _fisher_interval(r, len(ours))
    found = float(mmrv(ours, theirs))
    if all(one.ci95 for one in (*simulated, *real)):
        rng = np.random.default_rng(0)
        low, high = np.quantile(mmrv(_drawn(simulated, rng), _drawn(real, rng)), [0.025, 0.975]).tolist()
        span = rounded(min(low, found), max(high, found))
    return Agreement(r, ends, found, span)


def mmrv(simulated: Floats, real: Floats) -> Floats:
    """The mean over methods of the largest real gap to a method that simulation orders the other way.

    Both are (methods,) or (methods, draws). A tie in simulation counts against the one that is really better.
    """
    worst = [
        (np.abs(own_real - real) * ((own > simulated) != (own_real > real))).max(axis=0)
        for own, own_real in zip(simulated, real, strict=True)
    ]
    return np.asarray(np.mean(worst, axis=0))


def _fisher_interval(r: float, n: int) -> Interval:
    if n <= MIN_METHODS:
        return -1.0, 1.0
    centre, width = math.atanh(min(max(r, -1 + 1e-12), 1 - 1e-12)), Z / math.sqrt(n - 3)
    return rounded(math.tanh(centre - width), math.tanh(centre + width))


def _drawn(methods: Sequence[Estimate], rng: np.random.Generator) -> Floats:
    """(methods, draws): normal on each side of the mean, with 95% inside its interval."""
    means, lows, highs = np.array([(float(one.mean), *(one.ci95 or ())) for one in methods]).T[..., None]
    steps = rng.standard_normal((len(methods), _DRAWS)) / Z
    drawn: Floats = means + steps * np.where(steps > 0, highs - means, means - lows)
    return drawn.clip(0, 1) if methods[0].binary else drawn
