"""How often a breaking point's interval covers the true one, on simulated policies whose curves are known."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from timing import report

from hylo.core.variant import rungs
from hylo.stats.breaking_point import KEPT, Ladder, breaking_point, margin_of, search

LADDER = Ladder(rungs(1), 0)
# The share of the clean result that is left, by the distance in rungs from the curve's middle.
CURVES = {
    "a gentle slope": lambda x: expit(-x / 1.5),
    "a steep slope": lambda x: expit(-x / 0.5),
    "a cliff": lambda x: expit(-x / 0.02),
    "a cliff down to a plateau at a half": lambda x: 0.5 + 0.5 * expit(-x / 0.02),
    "a small cliff": lambda x: 0.6 + 0.1 * expit(-(x + 4)) + 0.3 * expit(-x / 0.02),
    "a slope down to a plateau at a half": lambda x: 0.5 * expit(-x / 0.7) + 0.5 * expit(-(x - 6) / 0.7),
    "a plateau just above the limit": lambda x: 0.2 * expit(-(x + 4) / 0.5) + 0.8 * expit(-x / 0.7),
}


def deterministic(rng, n):
    """Each episode has a hardiness of its own."""
    solved, hardiness = rng.random(n) < 0.85, rng.random(n)
    return lambda share: 1.0 * (solved & (hardiness < share))


def sampling(rng, n):
    """Each run of an episode is a new draw."""
    chance = rng.beta(8, 2, n)
    return lambda share: 1.0 * (rng.random(n) < chance * share)


def scores(rng, n):
    """A walker whose return is cut short where it falls."""
    whole, hardiness = rng.normal(3000, 400, n), rng.random(n)
    return lambda share: np.where(hardiness < share, whole + rng.normal(0, 200, n), rng.normal(0, 30, n))


def trial(rng, curve, policy, n):
    """Whether the interval covers the truth, the estimate's relative error, and the levels played."""
    middle, play = rng.uniform(5, 9), policy(rng, n)
    clean = play(1.0)

    def margin_at(rung):
        return margin_of(clean, play(curve(rung - middle)), policy is not scores)

    mild, point, hard = breaking_point(found := search(len(LADDER.levels), margin_at), LADDER)
    truth = LADDER.at_rung(middle + brentq(lambda x: curve(x) - KEPT, -9, 9)).level
    covers = (mild.outside < 0 or mild.level <= truth) and (hard.outside > 0 or truth <= hard.level)
    return covers, abs(point.level / truth - 1), len(found.margins)


def simulate(curve, policy, n, repeats):
    rng = np.random.default_rng(0)
    covers, errors, levels = np.array([trial(rng, curve, policy, n) for _ in range(repeats)]).T
    return covers.mean(), np.median(errors), levels.mean()


if __name__ == "__main__":
    found = []
    for name, curve in CURVES.items():
        for policy in (deterministic, sampling, scores):
            found += (row := [simulate(curve, policy, n, 1000) for n in (20, 50, 300)])
            figures = "; ".join("{:.1%} covered, {:.0%} off, {:.1f} levels".format(*one) for one in row)
            print(f"{name}, {policy.__name__}, on 20, 50 and 300 episodes: {figures}")
    report(("the lowest coverage, %", 100 * min(one[0] for one in found), ">=", 93))
