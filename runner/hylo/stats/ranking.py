"""The one ranker: of a board's cards, a table's methods, one column of a table, or a run's checkpoints."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hylo.core.environment import Bools
from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Estimate
from hylo.stats.pair_tests import PairTests
from hylo.stats.significance import ALPHA, holm


class Entry(NamedTuple):
    """A method. A lone card is a method with one seed."""

    estimate: Estimate | None
    competes: bool = True  # else it has no rank, and its pairs are only ever tested alone
    starts: Sequence[Collection[str]] = ()  # for each board, the hashes of its cards' first states


class Ranking:
    """All lists and arguments go by the places of `entries`, which are best first.

    Every pair is tested when that is first needed, with Holm's correction over the pairs that have a rank.
    """

    def __init__(self, entries: Sequence[Entry], higher_is_better: bool = True) -> None:
        self._entries, self._higher_is_better = entries, higher_is_better
        means = {i: one.estimate.mean for i, one in enumerate(entries) if one.estimate and one.competes}
        self.ranked = list(means)
        self.ranks: list[int | None] = [None] * len(entries)
        for rank, (place, before) in enumerate(zip(means, [None, *means], strict=False), 1):
            tied = before is not None and means[before] == means[place]
            self.ranks[place] = self.ranks[before or 0] if tied else rank

    def contrast(self, i: int, j: int) -> Contrast:
        established = bool(self.beats[i, j] or self.beats[j, i])
        return self.tests.contrast(
            i, j, established=established, starts_differ=bool(self.starts_differ[i, j])
        )

    @cached_property
    def tests(self) -> PairTests:
        return PairTests([one.estimate for one in self._entries], self._higher_is_better)

    def forget_tests(self) -> None:
        """To free their memory. They are made again if they are asked for."""
        vars(self).pop("tests", None)

    @cached_property
    def starts_differ(self) -> Bools:
        """The pairs with two cards, one of each, that began one board's episodes differently."""
        differ = np.zeros((len(self._entries),) * 2, bool)
        for starts in zip(*(one.starts for one in self._entries), strict=True):
            codes = {start: code for code, start in enumerate(set().union(*starts), 1)}
            if len(codes) > 1:
                # 0 if its cards do not tell, and a code of its own if they disagree.
                group = np.array(
                    [
                        -1 - i if len(own) > 1 else sum(map(codes.__getitem__, own))
                        for i, own in enumerate(starts)
                    ]
                )
                differ |= np.outer(group != 0, group != 0) & (group[:, None] != group)
        return differ

    @cached_property
    def beats(self) -> Bools:
        """[i, j]: the lead of i over j is established."""
        beats = np.zeros_like(family := self._family())
        beats[family] = holm(np.where(self._decidable(), self.tests.p_values, 1.0)[family])
        return beats

    @cached_property
    def rank_ranges(self) -> list[tuple[int, int] | None]:
        best, worst = 1 + self.beats.sum(axis=0), len(self.ranked) - self.beats.sum(axis=1)
        spans = zip(best.tolist(), worst.tolist(), strict=True)
        return [span if rank else None for rank, span in zip(self.ranks, spans, strict=True)]

    @cached_property
    def tied_with_best(self) -> list[bool | None]:
        """Whether no entry of the first rank beats it. None without a rank, or a test that could tell."""
        best, tested = [i for i in self.ranked if self.ranks[i] == 1], self._decidable()
        known = np.where([rank == 1 for rank in self.ranks], tested.any(axis=1), tested[best].any(axis=0))
        known[self.ranked] |= len(self.ranked) == 1
        beaten = self.beats[best].sum(axis=0).tolist()
        return [not lost if sure else None for lost, sure in zip(beaten, known.tolist(), strict=True)]

    def is_tested(self, i: int, j: int) -> bool:
        return not np.isnan(self.tests.p_values[i, j])

    @property
    def cutoff(self) -> float:
        """A lead between ranked entries is established if its one-sided p is below this.

        It lies halfway between two of Holm's steps, so rounding in a browser cannot move a p across it.
        """
        n = len(self.ranked)
        return ALPHA / (n * (n - 1) - int(self.beats.sum()) + 0.5)

    def _family(self) -> Bools:
        has_rank = np.array([rank is not None for rank in self.ranks], bool)
        family: Bools = np.outer(has_rank, has_rank) & ~np.eye(len(has_rank), dtype=bool)
        return family

    def _decidable(self) -> Bools:
        """The pairs that a test could establish."""
        decidable: Bools = self._family() & ~np.isnan(self.tests.p_values) & ~self.starts_differ
        return decidable
