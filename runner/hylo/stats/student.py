"""Student's t, with Satterthwaite's degrees of freedom."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hylo.core.environment import Floats
from hylo.stats.significance import mcnemar

Variance = tuple[ArrayLike, ArrayLike]  # with its degrees of freedom


def satterthwaite(parts: Sequence[Variance]) -> tuple[Floats, Floats]:
    """The sum of variances and its degrees of freedom, from each one's."""
    total = np.asarray(sum(np.asarray(variance) for variance, _ in parts), np.float64)
    whole = np.where(total > 0, total, 1.0)
    inverse = np.asarray(sum(np.square(variance / whole) / np.maximum(df, 1) for variance, df in parts))
    return total, np.divide(1.0, inverse, out=np.ones_like(total), where=inverse > 0)


def half_width(variance: Floats, df: Floats) -> Floats:
    """Of the 95% interval."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(df, 0.975) * np.sqrt(variance), np.float64)


def p_above_zero(mean: ArrayLike, variance: Floats, df: Floats) -> Floats:
    """The one-sided p that the true mean is positive."""
    from scipy.special import stdtr

    return np.asarray(stdtr(df, -np.asarray(mean) / np.sqrt(variance)), np.float64)


def paired_t(boards: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The paired t test of every ordered pair of rows, on the plain mean over boards.

    Args:
        boards: for each board, an array of (rows, episodes).

    Returns:
        Two arrays of (rows, rows): the one-sided p that i is higher than j, and the half-width of their
        difference's interval. Where the gaps do not vary, the t test would call two of them certain. The
        half-width is then NaN, and p is the sign test's.
    """
    n = len(boards[0])
    p_values, widths = np.empty((n, n)), np.empty((n, n))
    for i in range(n):
        gaps = [board[i] - board for board in boards]
        mean = np.sum([one.mean(axis=1) for one in gaps], axis=0)
        variance, df = satterthwaite(
            [(one.var(axis=1) / max(one.shape[1] - 1, 1), one.shape[1] - 1) for one in gaps]
        )
        variance[(still := np.sqrt(variance) <= 1e-12 * np.abs(mean))] = np.nan
        p_values[i], widths[i] = p_above_zero(mean, variance, df), half_width(variance, df) / len(boards)
        same = np.hstack([one[still] for one in gaps])
        p_values[i, still] = mcnemar((same > 0).sum(axis=1), (same < 0).sum(axis=1))
    return p_values, widths
