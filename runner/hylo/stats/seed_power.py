"""What a number of training seeds can show: the power of the test of two methods in `pair_tests`."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hylo.stats.estimates import Estimate, episode_variance
from hylo.stats.student import half_width, satterthwaite

MAX_SEEDS = 1000

_SEED_STEPS, _EPISODE_STEPS = 40, 6  # quantiles that stand for each estimated variance


@dataclass(frozen=True)
class Spread:
    """What moves the difference of two methods' success rates. The first three are variances."""

    training: float  # of the seeds' true rates
    noise: float  # of one seed's rate around its true one
    shared: float  # from episodes that suit one method whatever its seed, so more seeds do not lessen it
    episodes: int
    n_trained: int = 2  # a scripted method has no seeds

    @classmethod
    def of(cls, first: Estimate, second: Estimate) -> Self:
        """Pooled over those of the two that have several seeds."""
        trained = [one for one in (first, second) if one.n_seeds > 1]
        weights = [one.n_seeds - 1 for one in trained]
        total = np.average([one.n_seeds * one.seed_variance for one in trained], weights=weights)
        noise = np.average(list(map(_noise, trained)), weights=weights)
        boards = []
        for ours, theirs in zip(first.samples, second.samples, strict=True):
            paired = ours.paired and theirs.paired
            gaps = ours.effects - theirs.effects if paired else np.hstack([ours.effects, theirs.effects])
            boards.append((gaps @ gaps, ours.episode_df))
        shared, _ = episode_variance(boards, first.residual + second.residual)
        episodes = sum(min(sample.tried) for sample in first.samples)
        return cls(max(float(total - noise), 0.0), float(noise), float(shared), episodes, len(trained))

    def on(self, episodes: int) -> Self:
        """The same methods on another number of episodes."""
        factor = self.episodes / episodes
        return replace(self, noise=self.noise * factor, shared=self.shared * factor, episodes=episodes)

    def bounds(self, df: int) -> tuple[Self, Self]:
        """At the ends of the 95% interval of `training`, if its estimate had `df` degrees of freedom."""
        from scipy.special import chdtri

        totals = (self.training + self.noise) * df / chdtri(df, [0.025, 0.975])
        low, high = (replace(self, training=max(total - self.noise, 0.0)) for total in totals.tolist())
        return low, high


def _noise(method: Estimate) -> float:
    if all(sample.episode_df for sample in method.samples):
        return method.n_seeds * method.residual
    # Seeds that share no episodes leave no residual to go by.
    variances = (float(one.mean * (1 - one.mean)) / min(one.tried) for one in method.samples)
    return sum(variances) / len(method.samples) ** 2


def seeds_power(n_seeds: int, gain: float, spread: Spread) -> float:
    """The chance that Student's test puts a method ahead that is truly better by `gain`.

    The test estimates each variance from the cards, which costs much power with few seeds. So this averages
    over the values that those estimates may take.
    """
    from scipy.special import chdtri, ndtr, ndtri

    df, sides, episode_df = n_seeds - 1, spread.n_trained, max(spread.episodes - 1, 1)
    variance, residual = (spread.training + spread.noise) / n_seeds, sides * spread.noise / n_seeds
    if not (true := sides * variance + spread.shared):
        return 1.0
    seeds = variance * chdtri(df, (np.arange(_SEED_STEPS) + 0.5) / _SEED_STEPS) / df
    error = math.sqrt(2 * ((spread.shared + residual) ** 2 + residual**2 / (sides * df)) / episode_df)
    episodes = spread.shared + error * ndtri((np.arange(_EPISODE_STEPS) + 0.5) / _EPISODE_STEPS)
    found, pooled = satterthwaite(
        [(seeds[:, None, None], df), (seeds[:, None] * (sides - 1), df), (episodes.clip(0), episode_df)]
    )
    width = half_width(found, np.minimum(pooled, 2 * df) if sides == 2 else np.array(df, np.float64))
    return float(ndtr((gain - width) / math.sqrt(true)).mean())


def seeds_needed(gain: float, spread: Spread, power: float) -> int | None:
    """The fewest seeds, from two, at which `seeds_power` reaches `power`. None if `MAX_SEEDS` do not."""
    found = bisect_left(range(MAX_SEEDS + 1), power, 2, key=lambda n: seeds_power(n, gain, spread))
    return found if found <= MAX_SEEDS else None
