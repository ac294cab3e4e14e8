"""The test of two policies against each other. Every verdict in words comes from here."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Self

from hylo.stats.significance import ALPHA, fisher, mcnemar

Total = tuple[int, int]  # the episodes solved, and those tried


class Leader(IntEnum):
    FIRST = 1
    NEITHER = 0
    SECOND = -1


class Verdict(StrEnum):
    ESTABLISHED = "established"  # it survives the correction for all the pairs of a board
    AHEAD = "ahead when tested alone"
    NOT_SEPARATED = "not separated"  # which does not mean equal


@dataclass(frozen=True)
class PairTest:
    """`wins` and `losses` count the episodes that only the first, or only the second, solved.

    They are None where the episodes cannot be paired, and `totals` are compared instead.
    """

    wins: int | None
    losses: int | None
    p_first: float  # one-sided, that the first is better
    p_second: float
    totals: tuple[Total, Total] | None = None
    established: bool = False
    starts_differ: bool = False  # the episodes began differently, so a lead may be the simulator's doing

    @classmethod
    @lru_cache(maxsize=4096)  # a site asks for tens of thousands, with few distinct counts
    def paired(cls, wins: int, losses: int) -> Self:
        """McNemar's exact test, which is also the sign test."""
        return cls(wins, losses, *mcnemar([wins, losses], [losses, wins]).tolist())

    @classmethod
    def unpaired(cls, first: Total, second: Total) -> Self:
        """Fisher's exact test."""
        return cls(
            None, None, float(fisher(*first, *second)), float(fisher(*second, *first)), (first, second)
        )

    @property
    def p_two_sided(self) -> float:
        return min(1.0, 2 * min(self.p_first, self.p_second))

    @property
    def leader(self) -> Leader:
        """By the two-sided p: choosing the direction after seeing the data would double the error."""
        if self.p_two_sided > ALPHA:
            return Leader.NEITHER
        return Leader.FIRST if self.p_first < self.p_second else Leader.SECOND

    @property
    def verdict(self) -> Verdict:
        if self.leader is Leader.NEITHER:
            return Verdict.NOT_SEPARATED
        return Verdict.ESTABLISHED if self.established else Verdict.AHEAD
