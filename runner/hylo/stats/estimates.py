"""A method's mean success rate or score, and its error: from the episodes, and from training seeds."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hylo.core.environment import Bools, Floats
from hylo.stats.intervals import Interval, rounded, wilson
from hylo.stats.student import half_width, satterthwaite

Ints = NDArray[np.int64]

_NO_VARIANCE = 1e-17  # below any that counts of episodes can give, and above rounding


@dataclass(frozen=True)
class Sample:
    """One method on one board, or on several `boards` that share their starts."""

    outcomes: NDArray[Any]  # (seeds, episodes): 1 or 0, or the scores; summed over the `boards`
    seeds: Sequence[int | None]
    tried: Sequence[int]  # by each seed; fewer than all where each is rated on its own trials
    strata: Ints | None  # from `strata_of`; None if the seeds share no episodes
    paired: bool = True  # whether a column is the same start for other methods
    unscored: Bools | None = None  # shaped as `outcomes`; None if all are scored
    binary: bool = True  # successes, and not scores
    boards: int = 1

    @classmethod
    def of_scores(cls, scores: Sequence[float], strata: Ints | None = None, paired: bool = True) -> "Sample":
        return cls(np.array([scores], np.float64), [None], [len(scores)], strata, paired, binary=False)

    @property
    def is_count(self) -> bool:
        """Whether each episode is simply solved or not."""
        return self.binary and self.boards == 1

    def by_seed(self) -> list["Sample"]:
        return [
            replace(self, outcomes=outcomes[None], seeds=[None], tried=[tried], unscored=None)
            for outcomes, tried in zip(self.outcomes, self.tried, strict=True)
        ]

    def part(self, at: Sequence[int] | Ints) -> "Sample":
        """Only the episodes at these places."""
        strata = None if self.strata is None else strata_of(self.strata[at].tolist())
        tried = [len(at)] * len(self.seeds)
        return replace(self, outcomes=self.outcomes[:, at], tried=tried, strata=strata, unscored=None)

    @cached_property
    def values(self) -> Floats:
        """(seeds, episodes): each episode's mean over the `boards`."""
        return np.asarray(self.outcomes / self.boards, np.float64)

    @cached_property
    def sums(self) -> list[Any]:
        """Each seed's solved episodes, or the sum of its scores."""
        return list(self.outcomes.sum(axis=1).tolist() if self.binary else map(math.fsum, self.outcomes))

    @cached_property
    def mean(self) -> Fraction:
        """Over the seeds. It is exact, so that equal counts tie. A card with no episodes has 0."""
        sizes = ((tried or 1) * self.boards for tried in self.tried)
        ratios = zip((total.as_integer_ratio() for total in self.sums), sizes, strict=True)
        return _exact_mean([Fraction(above, below * size) for (above, below), size in ratios])

    @cached_property
    def seed_means(self) -> Floats:
        return np.array(self.sums, np.float64) / self.tried / self.boards

    @cached_property
    def episode_df(self) -> int:
        return 0 if self.strata is None else len(self.strata) - int(self.strata.max(initial=-1)) - 1

    @cached_property
    def _centred(self) -> Floats:
        """Outcomes less their seed's rate on the task, scaled so that squares add up to a mean's variance."""
        if self.strata is None or not self.episode_df:
            return np.zeros(self.outcomes.shape)
        sizes = np.bincount(self.strata)
        means = np.array([np.bincount(self.strata, row) for row in self.outcomes]) / sizes
        scale = np.sqrt(sizes / (sizes - 1)) / (len(self.strata) * self.boards)
        centred: Floats = (self.outcomes - means[:, self.strata]) * scale[self.strata]
        return centred

    @cached_property
    def effects(self) -> Floats:
        """Its squares add up to `e`, the variance from the choice of episodes."""
        effects: Floats = self._centred.mean(axis=0)
        return effects

    @cached_property
    def residual(self) -> float:
        """`r`, the part of `e` that the spread of the seeds holds already."""
        n = len(self.seeds)
        return float(np.square(self._centred - self.effects).sum()) / (n * max(n - 1, 1))


class Estimate:
    """The plain mean of one method's rates, or of its scores, on some boards."""

    def __init__(self, samples: Sequence[Sample], trained: bool = True) -> None:
        self.samples = samples
        self.mean = _exact_mean([sample.mean for sample in samples])
        self.n_seeds = min(len(sample.seeds) for sample in samples)
        self.is_checkpoint = all(len(sample.seeds) == 1 for sample in samples)
        self.same_seeds = all(sample.seeds == samples[0].seeds for sample in samples)
        self.binary = samples[0].binary
        self.is_empty = not all(all(sample.tried) for sample in samples)
        self.any_unscored = any(sample.unscored is not None for sample in samples)
        # With no training, one card is the whole method, and all its error is that of the episodes.
        self.untrained = not trained and self.is_checkpoint and all(one.episode_df for one in samples)

    @cached_property
    def seed_variance(self) -> float:
        """`v`. Where the boards have different seeds, the most that their own spreads allow."""
        if self.is_checkpoint:
            return 0.0
        if self.same_seeds:
            return _variance_of_mean(np.mean([sample.seed_means for sample in self.samples], axis=0))
        return (
            float(np.mean([math.sqrt(_variance_of_mean(sample.seed_means)) for sample in self.samples])) ** 2
        )

    @cached_property
    def residual(self) -> float:
        return sum(sample.residual for sample in self.samples) / len(self.samples) ** 2

    @property
    def trial_variance(self) -> float:
        """The binomial variance of its boards that have no `e`. As in Agresti and Coull, it is never 0."""
        total = 0.0
        for one in (one for one in self.samples if one.binary and not one.episode_df):
            rate = (sum(one.sums) / one.boards + 2) / (sum(one.tried) + 4)
            total += rate * (1 - rate) * sum(1 / (n or 1) for n in one.tried) / len(one.seeds) ** 2
        return total / len(self.samples) ** 2

    @cached_property
    def no_variance(self) -> float:
        """A variance below this is only rounding."""
        largest = 1.0 if self.binary else max(np.abs(sample.values).max() for sample in self.samples)
        return _NO_VARIANCE * float(largest) ** 2

    @cached_property
    def ci95(self) -> Interval | None:
        """None if some boards have several seeds and others one, or if a score does not vary at all."""
        if self.is_empty or (self.n_seeds == 1 and not self.is_checkpoint):
            return None
        if self.is_checkpoint and self.binary:
            return self._of_one_card()
        episodes = [(sample.effects @ sample.effects, sample.episode_df) for sample in self.samples]
        variance, df = satterthwaite(
            [(self.seed_variance, self.n_seeds - 1), episode_variance(episodes, self.residual)]
        )
        width, mean = float(half_width(variance, df)), float(self.mean)
        if not self.binary:
            return (mean - width, mean + width) if variance > self.no_variance else None
        # Near 0% and 100%, Student's interval shrinks to nothing. Wilson's does not.
        low, high = self._of_one_card()
        return rounded(max(0.0, min(low, mean - width)), min(1.0, max(high, mean + width)))

    def _of_one_card(self) -> Interval:
        """Wilson's interval. With boards of one size, that of all their episodes together."""
        mean, rates = float(self.mean), [(float(sample.mean), min(sample.tried)) for sample in self.samples]
        n = len(rates) ** 2 / sum(1 / size for _, size in rates)
        if spread := sum(rate * (1 - rate) / size for rate, size in rates) / len(rates) ** 2:
            n = min(n, mean * (1 - mean) / spread)  # a small board in doubt, beside large ones that are not
        return rounded(*wilson(mean * n, n))


def scored_only(first: Sample, second: Sample) -> tuple[Sample, Sample]:
    """Two methods on one board, less each episode that a card of either left unscored.

    Where the episodes do not pair, each card loses only its own.
    """
    gaps = [
        np.zeros(one.outcomes.shape, bool) if one.unscored is None else one.unscored
        for one in (first, second)
    ]
    if first.paired and second.paired:
        kept = np.flatnonzero(~np.vstack(gaps).any(axis=0))
        return first.part(kept), second.part(kept)
    ours, theirs = (
        replace(one, tried=(one.tried - unscored.sum(axis=1)).tolist(), unscored=None)
        for one, unscored in zip((first, second), gaps, strict=True)
    )
    return ours, theirs


def stacked(checkpoints: Sequence[Sample], seeds: Sequence[int | None]) -> Sample:
    """A method's checkpoints on one board, as one."""
    outcomes, unscored = np.concatenate([one.outcomes for one in checkpoints]), None
    if any(one.unscored is not None for one in checkpoints):
        none = np.zeros((1, outcomes.shape[1]), bool)
        unscored = np.concatenate([none if one.unscored is None else one.unscored for one in checkpoints])
    tried, paired = [one.tried[0] for one in checkpoints], all(one.paired for one in checkpoints)
    return replace(
        checkpoints[0], outcomes=outcomes, seeds=seeds, tried=tried, paired=paired, unscored=unscored
    )


def averaged(samples: Sequence[Sample]) -> Sample:
    """Boards that share their starts and seeds, as one. Taken apart, each start would count many times."""
    gaps = [sample.unscored for sample in samples if sample.unscored is not None]
    return replace(
        samples[0],
        outcomes=np.sum([sample.outcomes for sample in samples], axis=0),
        unscored=np.logical_or.reduce(gaps) if gaps else None,
        boards=len(samples),
    )


def strata_of(tasks: Sequence[Hashable]) -> Ints:
    """A number for each episode's task. Tasks of one episode have no spread of their own, and are pooled."""
    codes = {task: code for code, task in enumerate(dict.fromkeys(tasks))}
    strata = np.array([codes[task] for task in tasks], np.int64)
    alone = np.bincount(strata)[strata] == 1
    strata[alone] = -1 if alone.sum() > 1 or alone.all() else strata[~alone][0]
    return np.unique(strata, return_inverse=True)[1].astype(np.int64)


def episode_variance(boards: Sequence[tuple[ArrayLike, int]], residual: ArrayLike) -> tuple[Floats, Floats]:
    """What the choice of episodes adds to the variance between seeds, and its degrees of freedom.

    Args:
        boards: for each board, the variance from its episodes (`e`) and the degrees of freedom of that.
        residual: the part of those that the seeds' variance holds already (`r`).
    """
    total, df = satterthwaite(boards)
    return np.maximum(total / len(boards) ** 2 - np.asarray(residual), 0.0), df


def _exact_mean(means: Sequence[Fraction]) -> Fraction:
    return sum(means, Fraction()) / len(means) if means[1:] else means[0]  # fractions are slow


def _variance_of_mean(rates: Floats) -> float:
    return float(np.var(rates, ddof=1)) / len(rates)
