"""The statistics, as pure functions of counts. SciPy is imported on use: a run needs none of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
Z = 1.96


def wilson(solved: int, n: int) -> tuple[float, float]:
    """The Wilson 95% interval of a rate, for n > 0."""
    rate, pull = solved / n, Z * Z / n
    centre = (rate + pull / 2) / (1 + pull)
    half = Z * math.sqrt(rate * (1 - rate) / n + pull / (4 * n)) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def success_ci95(solved: int, n: int) -> tuple[float, float] | None:
    """The Wilson interval as cards and boards give it."""
    return _rounded(*wilson(solved, n)) if n else None


def mcnemar(wins: ArrayLike, losses: ArrayLike) -> NDArray[np.float64]:
    """The one-sided exact p: P(X ≥ wins) for X ~ Binomial(wins + losses, ½). Also the sign test."""
    from scipy.special import betainc

    won, lost = np.asarray(wins, np.float64), np.asarray(losses, np.float64)
    return np.where(won > 0, betainc(np.maximum(won, 1), lost + 1, 0.5), 1.0)


def fisher(solved: Any, n: Any, other_solved: Any, other_n: Any) -> NDArray[np.float64]:
    """The one-sided exact p that the first of two unpaired rates is the higher. Takes arrays too."""
    from scipy.stats import hypergeom

    p = hypergeom.sf(solved - 1, n + other_n, solved + other_solved, n)
    # 3/3 against 0/3 is exactly 1/20, and an error in the last digit would put it past 0.05.
    rounded = np.vectorize(lambda value: float(f"{value:.12g}"), otypes=[float])
    return np.asarray(rounded(np.nan_to_num(np.minimum(p, 1.0), nan=1.0)), np.float64)


def holm(p_values: NDArray[np.float64], alpha: float = ALPHA) -> NDArray[np.bool_]:
    """Which of a flat array of tests survive Holm's correction."""
    ascending = np.sort(p_values)
    failed = ascending > alpha / np.arange(len(ascending), 0, -1)
    return p_values < (ascending[failed.argmax()] if failed.any() else np.inf)


def difference_ci95(both: int, wins: int, losses: int, neither: int) -> tuple[float, float]:
    """The interval of a difference of paired rates: method 10 of Newcombe (1998)."""
    n = both + wins + losses + neither
    margins = (both + wins) * (losses + neither) * (both + losses) * (wins + neither)
    agreement: float = both * neither - wins * losses
    if agreement > 0:
        agreement = max(agreement - n / 2, 0)
    return _combined(both + wins, n, both + losses, n, agreement / math.sqrt(margins) if margins else 0.0)


def unpaired_difference_ci95(solved: int, n: int, other_solved: int, other_n: int) -> tuple[float, float]:
    """The same interval for independent samples."""
    return _combined(solved, n, other_solved, other_n, 0.0)


def _combined(solved: int, n: int, other_solved: int, other_n: int, phi: float) -> tuple[float, float]:
    def arm(a: float, b: float) -> float:
        return math.sqrt(max(a * a - 2 * phi * a * b + b * b, 0.0))

    rate, other = solved / n, other_solved / other_n
    (low, high), (other_low, other_high) = wilson(solved, n), wilson(other_solved, other_n)
    below, above = arm(rate - low, other_high - other), arm(high - rate, other - other_low)
    return _rounded(rate - other - below, rate - other + above)


def _rounded(low: float, high: float) -> tuple[float, float]:
    return round(low, 4) + 0.0, round(high, 4) + 0.0
