"""Which test a pair gets. Every comparison that a command or the site reports is made here."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from hylo.core.environment import Floats
from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Estimate, Sample, episode_variance, scored_only
from hylo.stats.flips import Unpaired, flips_p, weighted_p
from hylo.stats.intervals import Interval, difference_ci95, rounded, unpaired_difference_ci95
from hylo.stats.matrix import exact_p
from hylo.stats.significance import crosses
from hylo.stats.student import half_width, p_above_zero, paired_t, satterthwaite

NO_MEAN = "an episode is unscored or was aborted"
_TOO_FEW = "the scores of the two are too few, or do not vary"
_UNEVEN_SEEDS = "a method has several training seeds on some boards and only one on others"


def contrast(first: Sample | None, second: Sample | None, higher_is_better: bool = True) -> Contrast:
    """Two samples of one board, tested alone."""
    if not (first and second):
        return Contrast(why_untested=NO_MEAN)
    return PairTests([Estimate([first]), Estimate([second])], higher_is_better).contrast(0, 1)


class PairTests:
    """`p_values[i, j]` is one-sided, that row i is better than row j, and NaN where there is no test.

    All rows have the same boards, and a row that is None gets no test. The others get:

    - for two checkpoints' successes, an exact test: McNemar's, Fisher's, or one of weighted sign flips;
    - for two checkpoints' scores, the paired t test, or Welch's;
    - where either has several training seeds, Student's test over the seeds and the episodes.
    """

    def __init__(self, rows: Sequence[Estimate | None], higher_is_better: bool = True) -> None:
        self._rows = {place: row for place, row in enumerate(rows) if row}
        self._sign = 1 if higher_is_better else -1
        self.p_values: Floats = np.full((len(rows), len(rows)), np.nan)
        self._half_widths = self.p_values.copy()  # of Student's interval, where that is the test
        checkpoints = [i for i, row in self._rows.items() if row.is_checkpoint]
        if seeded := [i for i, row in self._rows.items() if row.n_seeds > 1]:
            self._test_methods(seeded + checkpoints)
        if len(checkpoints) > 1:
            self._test_checkpoints(checkpoints)
        if not higher_is_better:
            self.p_values = self.p_values.T

    def contrast(self, i: int, j: int, **marks: bool) -> Contrast:
        if i not in self._rows or j not in self._rows:
            return Contrast(why_untested=NO_MEAN)
        first, second = self._rows[i], self._rows[j]
        difference = None if first.is_empty or second.is_empty else float(first.mean - second.mean)
        found: dict[str, Any] = marks | self._counts(first, second)
        if math.isnan(p_first := float(self.p_values[i, j])):
            uneven = any(row.n_seeds == 1 and not row.is_checkpoint for row in (first, second))
            return Contrast(difference, why_untested=_UNEVEN_SEEDS if uneven else _TOO_FEW, **found)
        ci95 = None if difference is None else self._interval(i, j, difference)
        found["sensitive"] = self.is_sensitive(i, j)
        return Contrast(difference, ci95, p_first, float(self.p_values[j, i]), **found)

    def without_unscored(self, i: int, j: int) -> "PairTests | None":
        """Rows i and j alone, on the episodes that both scored. None if there are none."""
        ours, theirs = self._rows[i], self._rows[j]
        boards = map(scored_only, ours.samples, theirs.samples)
        if not (kept := [pair for pair in boards if all(pair[0].tried) and all(pair[1].tried)]):
            return None
        first, second = zip(*kept, strict=True)
        return PairTests([Estimate(first, not ours.untrained), Estimate(second, not theirs.untrained)])

    def is_sensitive(self, i: int, j: int) -> bool:
        """Whether the pair's one-sided or two-sided p crosses 0.05 when unscored episodes are left out."""
        if math.isnan(self.p_values[i, j]) or not (self._rows[i].any_unscored or self._rows[j].any_unscored):
            return False
        other = self.without_unscored(i, j)
        without = other.p_values[[0, 1], [1, 0]] if other else np.ones(2)
        return bool(crosses(self.p_values[[i, j], [j, i]], without).any())

    def _test_checkpoints(self, places: list[int]) -> None:
        rows = [self._rows[i].samples for i in places]
        self._half_widths[np.ix_(places, places)] = np.nan
        if not rows[0][0].is_count:
            self._test_means(places)
            return
        paired = np.array([all(sample.paired for sample in row) for row in rows])
        one_board, left = len(rows[0]) == 1, np.ones((len(rows), len(rows)), bool)
        if len({sample.outcomes.shape[1] for sample in rows[0]}) == 1:
            solved = np.array([np.concatenate([sample.outcomes[0] for sample in row]) for row in rows], bool)
            tried = [sum(sample.tried[0] for sample in row) for row in rows]
            self.p_values[np.ix_(places, places)] = exact_p(solved, paired | (not one_board), tried)
            if one_board:
                return
            left = ~np.outer(paired, paired)
        self._test_first_cards([(places[i], places[j]) for i, j in np.argwhere(np.triu(left, 1))])

    def _test_means(self, places: list[int]) -> None:
        """The first cards of these rows, where an episode is more than solved or not."""
        boards = list(zip(*(self._rows[i].samples for i in places), strict=True))
        if any(self._rows[i].is_empty for i in places):
            return
        if not all(one.paired or one.binary for one in boards[0]):
            self._test_welch(places)
            return
        p_values, widths = paired_t([np.array([one.values[0] for one in samples]) for samples in boards])
        if self._rows[places[0]].binary:
            (samples,) = boards
            for a, b in combinations(range(len(places)), 2):
                p_values[a, b], p_values[b, a] = flips_p(samples[a].outcomes[0] - samples[b].outcomes[0])
        self.p_values[np.ix_(places, places)], self._half_widths[np.ix_(places, places)] = p_values, widths

    def _test_welch(self, places: list[int]) -> None:
        for i, j in combinations(places, 2):
            sides = [self._rows[place].samples[0].values[0] for place in (i, j)]
            if min(map(len, sides)) > 1 and any(map(np.ptp, sides)):
                variance, df = satterthwaite([(one.var(ddof=1) / len(one), len(one) - 1) for one in sides])
                gap = float(self._rows[i].mean - self._rows[j].mean)
                if variance:
                    self.p_values[[i, j], [j, i]] = p_above_zero([gap, -gap], variance, df)
                    self._half_widths[[i, j], [j, i]] = half_width(variance, df)

    def _test_methods(self, places: list[int]) -> None:
        """With the `v`, `e` and `r` of docs/statistics.md. Entry [i, j] of a variance is row i's part."""
        rows, boards = [self._rows[i] for i in places], []
        for samples in zip(*(row.samples for row in rows), strict=True):
            effects = np.array([sample.effects for sample in samples])
            own = np.square(effects).sum(axis=1)
            effects[[not sample.paired for sample in samples]] = 0
            shared = effects @ effects.T
            boards.append((np.maximum(own[:, None] + own - 2 * shared, 0), samples[0].episode_df))
        v, df, r = np.array([(row.seed_variance, row.n_seeds - 1, row.residual) for row in rows]).T
        # One seed is taken to vary as each of the other method's do: [i, j] is its multiple of row j's terms.
        lone = [row.is_checkpoint and not row.untrained for row in rows]
        borrowed = np.outer(lone, np.where(df > 0, df + 1, 0))
        # Seeds that share no trials have no `e`. They may agree by chance, but the trials' luck remains.
        trials = np.array([row.trial_variance for row in rows])
        v, least = np.maximum(v, trials), trials[:, None]
        v = np.where(borrowed, borrowed * v + np.maximum(least - borrowed * trials, 0), v[:, None])
        r = r[:, None] + borrowed * r
        variance, pooled = satterthwaite([(v, df[:, None]), (v.T, df), episode_variance(boards, r + r.T)])
        # Seeds that agree by chance give a small variance, and Satterthwaite's rule then trusts it too much.
        # With seeds on one side only, that rule errs 9% of the time. The seeds' own count is safe.
        most = df[:, None] + df
        df = np.where(np.outer(df, df) > 0, np.minimum(pooled, most), np.maximum(most, 1))
        floor = np.array([row.no_variance for row in rows])
        variance[(variance <= np.maximum(floor[:, None], floor)) | (most == 0)] = np.nan
        means = np.array([float(row.mean) for row in rows])
        self.p_values[np.ix_(places, places)] = p_above_zero(means[:, None] - means, variance, df)
        self._half_widths[np.ix_(places, places)] = half_width(variance, df)
        still = np.argwhere(np.triu(np.isnan(variance) & (most > 0), 1))
        self._test_first_cards([(places[i], places[j]) for i, j in still])

    def _test_first_cards(self, pairs: Sequence[tuple[int, int]]) -> None:
        test = cache(weighted_p)
        for i, j in pairs:
            if not self._rows[i].samples[0].is_count:
                self._test_means([i, j])
                continue
            paired, unpaired = _tables(self._rows[i], self._rows[j])
            differing = tuple((wins, losses, n) for n, (_, wins, losses, _) in paired.items())
            self.p_values[i, j], self.p_values[j, i] = test(differing, tuple(unpaired))

    def _counts(self, first: Estimate, second: Estimate) -> dict[str, Any]:
        """Of two checkpoints, where every episode weighs the same in their test."""
        ours, theirs = first.samples, second.samples
        if not (first.is_checkpoint and second.is_checkpoint) or ours[0].boards > 1:
            return {}
        if all(one.paired and one.tried == ours[0].tried for one in (*ours, *theirs)):
            a, b = (np.concatenate([one.values[0] for one in side]) for side in (ours, theirs))
            gaps = self._sign * (a - b)
            return {"wins": int((gaps > 0).sum()), "losses": int((gaps < 0).sum()), "n_pairs": len(gaps)}
        if first.binary and not ours[1:]:
            return {"totals": tuple((one.sums[0], one.tried[0]) for one in (*ours, *theirs))}
        return {}

    def _interval(self, i: int, j: int, difference: float) -> Interval | None:
        first, second, width = self._rows[i], self._rows[j], float(self._half_widths[i, j])
        if not first.binary:
            if math.isnan(width):
                return None if difference or first.samples[0].tried[0] < 2 else (0.0, 0.0)
            return difference - width, difference + width
        if not math.isnan(width):
            return rounded(max(-1.0, difference - width), min(1.0, difference + width))
        if first.samples[0].boards > 1:  # no episode's gap differs from another's, so take each as one trial
            ours, theirs = first.samples[0].values[0], second.samples[0].values[0]
            both, n = float(np.minimum(ours, theirs).sum()), len(ours)
            wins, losses = max(difference, 0.0) * n, max(-difference, 0.0) * n
            return difference_ci95(both, wins, losses, max(n - both - wins - losses, 0.0))
        paired, unpaired = _tables(first, second)
        parts = [
            (sum(table) / n, (table[1] - table[2]) / sum(table), difference_ci95(*table))
            for n, table in paired.items()
        ]
        parts += [(1, a / n - b / m, unpaired_difference_ci95(a, n, b, m)) for a, n, b, m in unpaired]
        if len(parts) == 1:
            return parts[0][2]
        # Newcombe's own rule once more: the parts' distances to their ends add as squares.
        below, above = (
            math.hypot(*(boards * (ends[side] - centre) for boards, centre, ends in parts))
            / len(first.samples)
            for side in (0, 1)
        )
        return rounded(max(-1.0, difference - below), min(1.0, difference + above))


def _tables(first: Estimate, second: Estimate) -> tuple[dict[int, list[int]], list[Unpaired]]:
    """For the first card of each: a 2×2 table for each size of board, and the unpaired boards' totals."""
    paired: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    unpaired = []
    for ours, theirs in zip(first.samples, second.samples, strict=True):
        solved, other, n = ours.sums[0], theirs.sums[0], ours.tried[0]
        if ours.paired and theirs.paired:
            both = int(np.count_nonzero(ours.outcomes[0] & theirs.outcomes[0]))
            for place, count in enumerate((both, solved - both, other - both, n - solved - other + both)):
                paired[n][place] += count
        else:
            unpaired.append((solved, n, other, theirs.tried[0]))
    return paired, unpaired
