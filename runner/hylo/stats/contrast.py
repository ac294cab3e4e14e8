"""The result of setting two things against each other. `stats.js` repeats it for the browser."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from typing import Self

import numpy as np

from hylo.stats.intervals import Interval
from hylo.stats.significance import ALPHA, holm, mcnemar

Total = tuple[int, int]  # the episodes solved, and those tried


class Leader(IntEnum):
    FIRST = 1
    NEITHER = 0
    SECOND = -1


class Verdict(StrEnum):
    ESTABLISHED = "established"  # it survives the correction for its whole family of tests
    AHEAD = "ahead when tested alone"
    NOT_SEPARATED = "not separated"  # which does not mean equal


@dataclass(frozen=True)
class Contrast:
    """The first against the second: two checkpoints, two methods, or one of either, clean and disturbed.

    Two checkpoints also have counts: the `wins` and `losses` of the first in `n_pairs` episodes, or `totals`
    where their episodes cannot be paired.
    """

    difference: float | None = None  # the first's mean less the second's, whichever way is better
    ci95: Interval | None = None
    p_first: float = 1.0  # one-sided, that the first is better
    p_second: float = 1.0
    wins: int | None = None
    losses: int | None = None
    n_pairs: int = 0
    totals: tuple[Total, Total] | None = None
    why_untested: str = ""  # a clause, if there is no test
    established: bool = False
    starts_differ: bool = False  # the episodes began differently, so a lead may be the simulator's doing
    sensitive: bool = False  # its p crosses 0.05 when unscored episodes are left out

    @classmethod
    def of_counts(cls, wins: int, losses: int, n_pairs: int) -> Self:
        """McNemar's exact test, which is also the sign test."""
        p_first, p_second = mcnemar([wins, losses], [losses, wins]).tolist()
        return cls(None, None, p_first, p_second, wins, losses, n_pairs)

    @property
    def p_two_sided(self) -> float | None:
        return None if self.why_untested else min(1.0, 2 * min(self.p_first, self.p_second))

    @property
    def leader(self) -> Leader:
        """By the two-sided p: choosing the direction after seeing the data would double the error."""
        if 2 * min(self.p_first, self.p_second) > ALPHA:
            return Leader.NEITHER
        return Leader.FIRST if self.p_first < self.p_second else Leader.SECOND

    @property
    def winner(self) -> Leader:
        """The leader, if its lead is established."""
        return self.leader if self.established else Leader.NEITHER

    @property
    def verdict(self) -> Verdict:
        return Verdict.ESTABLISHED if self.winner else Verdict.AHEAD if self.leader else Verdict.NOT_SEPARATED


def corrected(family: Sequence[Contrast]) -> list[Contrast]:
    """The same, each established if it survives Holm's correction over these."""
    survives = holm(np.array([2 * min(one.p_first, one.p_second) for one in family])).tolist()
    return [replace(one, established=mark) for one, mark in zip(family, survives, strict=True)]
