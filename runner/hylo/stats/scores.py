"""Student's t tests of two policies' scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hylo.stats.pairs import Leader
from hylo.stats.significance import ALPHA, mcnemar


@dataclass(frozen=True)
class ScoreTest:
    """The first's mean score less the second's. What too few scores cannot tell is None."""

    n_pairs: int
    difference: float | None = None
    difference_ci95: tuple[float, float] | None = None
    p_two_sided: float | None = None

    @classmethod
    def paired(cls, first: Sequence[float], second: Sequence[float]) -> Self:
        gaps, n = np.subtract(first, second, dtype=np.float64), len(first)
        if n < 2:
            return cls(n, float(gaps[0]) if n else None)
        mean, error = float(gaps.mean()), float(gaps.std(ddof=1)) / math.sqrt(n)
        if error <= 1e-12 * abs(mean):
            # The t test would call two equal gaps certain. The sign test is exact.
            return cls(n, mean, None if mean else (0.0, 0.0), 2 * float(mcnemar(n, 0)) if mean else 1.0)
        return cls(n, mean, *_student(mean, error, n - 1))

    @classmethod
    def unpaired(cls, first: Sequence[float], second: Sequence[float]) -> Self:
        """Welch's test."""
        if not (first and second):
            return cls(0)
        mean = float(np.mean(first) - np.mean(second))
        if min(len(first), len(second)) < 2 or not (np.ptp(first) or np.ptp(second)):
            return cls(0, mean)
        ours, theirs = (float(np.var(scores, ddof=1)) / len(scores) for scores in (first, second))
        if not (total := ours + theirs):
            return cls(0, mean)
        freedom = 1 / ((ours / total) ** 2 / (len(first) - 1) + (theirs / total) ** 2 / (len(second) - 1))
        return cls(0, mean, *_student(mean, math.sqrt(total), freedom))

    @property
    def leader(self) -> Leader:
        if self.p_two_sided is None or self.p_two_sided > ALPHA or not self.difference:
            return Leader.NEITHER
        return Leader.FIRST if self.difference > 0 else Leader.SECOND


def _student(mean: float, error: float, freedom: float) -> tuple[tuple[float, float], float]:
    from scipy.special import stdtr, stdtrit

    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    return (mean - reach, mean + reach), 2 * float(stdtr(freedom, -abs(mean) / error))
