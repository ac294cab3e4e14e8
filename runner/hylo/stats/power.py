"""What a number of episodes can show: the exact power of the two-sided tests at 0.05."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hylo.stats.contrast import Contrast, Total
from hylo.stats.significance import ALPHA, fisher, mcnemar

POWER = 0.8
MAX_PAIRS = 1_000_000

_STEPS = 1000  # a detectable difference is rounded up to a tenth of a point
_MAX_EXACT = 1000  # unpaired episodes a side; Fisher's test is slow beyond that

Ints = NDArray[np.int64]


def paired_power(n: int, gain: float, disagree: float) -> float:
    """The chance that McNemar's test on `n` pairs puts a policy ahead that is truly better by `gain`.

    The two policies differ on a share `disagree` of all episodes, which cannot be less than `gain`.
    """
    from scipy.special import betainc

    differing, chances = _binomial(n, disagree)
    near = (differing / 2 + 0.98 * np.sqrt(differing)).astype(np.int64)  # by the normal approximation
    wins = _least(
        lambda w: mcnemar(w, differing - w) <= ALPHA / 2,
        np.maximum(near - 1, 0),
        np.minimum(near + 2, differing),
    )
    enough = betainc(wins, np.maximum(differing - wins + 1, 1), min((1 + gain / disagree) / 2, 1.0))
    return float(chances @ np.where(wins <= differing, enough, 0.0))


def unpaired_power(rate: float, n: int, lower_rate: float, other_n: int) -> float:
    """The chance that Fisher's test puts the policy with the higher true rate ahead."""
    from scipy.special import bdtrc

    other_solved, chances = _binomial(other_n, lower_rate)
    return float(chances @ bdtrc(_fisher_thresholds(n, other_n)[other_solved] - 1, n, rate))


def pairs_needed(gain: float, disagree: float, power: float = POWER) -> int | None:
    """The fewest pairs at which `paired_power` reaches `power`. None if that is more than `MAX_PAIRS`."""
    n = _first(lambda n: paired_power(n, gain, disagree) >= power, MAX_PAIRS)
    if n is None:
        return None
    # An exact test's power rises in small saw teeth, so a slightly smaller n may reach it too.
    return next(k for k in range(max(n - 30, 1), n + 1) if paired_power(k, gain, disagree) >= power)


def detectable_difference(test: Contrast) -> float | None:
    """The smallest true difference in two checkpoints' success rates that `test` finds 80% of the time.

    None if not even 100% against 0% would do.
    """
    if test.totals:
        return _detectable_unpaired(*test.totals)
    return _detectable_paired(test.n_pairs, (test.wins or 0) + (test.losses or 0))


@lru_cache(maxsize=4096)
def _detectable_paired(n: int, differing: int) -> float | None:
    """The policies are taken to differ as often as they did, or as often as the difference requires."""
    return _smallest(lambda gain: paired_power(n, gain, max(differing / n, gain))) if n else None


@lru_cache(maxsize=4096)
def _detectable_unpaired(first: Total, second: Total) -> float | None:
    """The two true rates are taken to lie around the pooled one, whichever policy has the higher."""
    if not (first[1] and second[1]):
        return None
    pooled = (first[0] + second[0]) / (first[1] + second[1])
    n, other_n = min(first[1], _MAX_EXACT), min(second[1], _MAX_EXACT)

    def power(gain: float) -> float:
        low = min(max(pooled - gain / 2, 0.0), 1 - gain)
        high = min(low + gain, 1.0)
        return min(unpaired_power(high, n, low, other_n), unpaired_power(high, other_n, low, n))

    found = _smallest(power)
    # Past the cap, the difference shrinks as its standard error does.
    shrink = math.sqrt((1 / first[1] + 1 / second[1]) / (1 / n + 1 / other_n))
    return found and math.ceil(round(found * shrink * _STEPS, 6)) / _STEPS


def _smallest(power: Callable[[float], float]) -> float | None:
    step = _first(lambda step: power(step / _STEPS) >= POWER, _STEPS)
    return step and step / _STEPS


def _first(holds: Callable[[int], bool], most: int) -> int | None:
    """The first of 1 to `most` from which `holds` is true."""
    high = 1
    while high < most and not holds(high):  # from below, since a large number costs the most to try
        high *= 2
    found = bisect_left(range(most + 1), True, high // 2 + 1, min(high, most + 1), key=holds)
    return found if found <= most else None


@lru_cache(maxsize=64)
def _fisher_thresholds(n: int, other_n: int) -> Ints:
    """For each count that the other policy may solve, the fewest of `n` that beat it."""
    other = np.arange(other_n + 1)
    none, every = np.zeros_like(other), np.full_like(other, n)
    return _least(lambda solved: fisher(solved, n, other, other_n) <= ALPHA / 2, none, every)


def _least(holds: Callable[[Ints], NDArray[np.bool_]], low: Ints, most: Ints) -> Ints:
    """`_first` above `low` for many at once, with `most` + 1 where there is none."""
    high = most + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        found = holds(middle)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return high


def _binomial(n: int, p: float) -> tuple[Ints, NDArray[np.float64]]:
    """The counts that have a chance worth adding, and their chances."""
    from scipy.special import gammaln, xlog1py, xlogy

    width = 7 * math.sqrt(n * p * (1 - p)) + 12
    k = np.arange(max(math.floor(n * p - width), 0), min(math.ceil(n * p + width), n) + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return k, np.exp(ways + xlogy(k, p) + xlog1py(n - k, -p))
