"""Exact tests, as pure functions of counts. SciPy is imported on use: a run needs none of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
STOP_AT = 20  # 1 / ALPHA: the e-value at which a sequential test may stop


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


def e_value(wins: int, losses: int) -> float:
    """The evidence against a fair coin, valid however often one looks: 2^(w + l) · B(w + 1, l + 1)."""
    log = (wins + losses) * math.log(2) + math.lgamma(wins + 1) + math.lgamma(losses + 1)
    log = min(log - math.lgamma(wins + losses + 2), 690.0)  # JSON has no infinity
    return float(f"{math.exp(log):.12g}")


def crosses(p: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where two one-sided p-values disagree on significance, as they are or doubled."""
    differ: NDArray[np.bool_] = (p <= ALPHA) != (other <= ALPHA)
    differ |= (p <= ALPHA / 2) != (other <= ALPHA / 2)
    return differ


def holm(p_values: NDArray[np.float64], alpha: float = ALPHA) -> NDArray[np.bool_]:
    """Which of a flat array of tests survive Holm's correction."""
    ascending = np.sort(p_values)
    failed = ascending > alpha / np.arange(len(ascending), 0, -1)
    return p_values < (ascending[failed.argmax()] if failed.any() else np.inf)
