"""How often `table` calls two equal methods different, and how often its intervals hold the truth."""

from functools import cache

import numpy as np
from scipy.special import expit
from timing import report

from hylo.stats.contrast import corrected
from hylo.stats.drops import drop_of
from hylo.stats.estimates import Estimate, Sample, averaged
from hylo.stats.pair_tests import PairTests
from hylo.stats.ranking import Entry, Ranking

ONE, THREE = [(10, 50)], [(2, 50), (3, 20), (10, 50)]  # each board's tasks, and their episodes

# The boards, the training seeds, their spread on the scale of log odds, and what is odd about the cards.
CASES = {
    "3 seeds, no luck in training": (ONE, 3, 0.0, None),
    "3 seeds, little luck": (ONE, 3, 0.15, None),
    "3 seeds, much luck": (ONE, 3, 0.5, None),
    "5 seeds, 100 episodes": ([(2, 50)], 5, 0.3, None),
    "3 seeds, unequal boards": (THREE, 3, 0.3, None),
    "3 seeds, unpaired": (THREE, 3, 0.3, "unpaired"),
    "3 seeds, others on each board": (THREE, 3, 0.3, "other seeds"),
    "3 seeds against a script": (ONE, 3, 0.3, "script"),
    "3 seeds against one, no luck": (ONE, 3, 0.0, "one seed"),
    "3 seeds against one, much luck": (ONE, 3, 0.5, "one seed"),
    "5 seeds against one, unequal boards": (THREE, 5, 0.3, "one seed"),
    "checkpoints, unequal boards": (THREE, 1, 0.0, None),
    "checkpoints, unpaired": (THREE, 1, 0.0, "unpaired"),
}
# Whole tables of equal methods: how many, their boards, their seeds, and the seeds' spread.
TABLES = {
    "20 methods, 3 seeds": (20, ONE, 3, 0.3),
    "20 methods, 3 seeds, little luck": (20, ONE, 3, 0.15),
    "20 methods, 3 seeds, much luck": (20, [(2, 50)], 3, 0.5),
    "10 methods, 2 seeds": (10, ONE, 2, 0.3),
    "10 methods, 5 seeds, unequal boards": (10, THREE, 5, 0.3),
    "20 checkpoints": (20, ONE, 1, 0.0),
}
# Tables of 6 axes that share their starts: the training seeds, their spread, and the mean log odds.
STRESS = {
    "stress, checkpoints": (1, 0.0, 0.5),
    "stress, checkpoints near 100%": (1, 0.0, 4.0),
    "stress, 3 seeds, no luck": (3, 0.0, 0.5),
    "stress, 3 seeds": (3, 0.3, 0.5),
    "stress, 5 seeds near 100%": (5, 0.3, 4.0),
}
AXES, HARDER = 6, 0.5  # each axis lowers the log odds by this
# Boards that rank by a score with a long tail: the training seeds, and their spread.
SCORES = {"scores, checkpoints": (1, 0.0), "scores, 3 seeds": (3, 0.1)}
LEVEL, DIFFICULTY, STRENGTHS = 0.5, 1.0, 0.7  # log odds: their mean, and their spreads over episodes


def trained(rng, difficulties, seeds, luck, oddity):
    """A method has its own strengths, and each of its seeds its own luck."""
    samples, runs = [], rng.normal(0, luck, (seeds + len(difficulties), 1, 1))
    for place, hard in enumerate(difficulties):
        numbers = np.arange(seeds) + (place if oddity == "other seeds" else 0)
        chances = expit(LEVEL + hard + rng.normal(0, STRENGTHS, hard.shape) + runs[numbers])
        solved = (rng.random(chances.shape) < chances).reshape(seeds, -1)
        tasks = np.repeat(np.arange(len(hard)), hard.shape[1])
        samples.append(Sample(solved, numbers.tolist(), [hard.size] * seeds, tasks, oddity != "unpaired"))
    return Estimate(samples)


def scripted(rng, difficulties, luck):
    """As good as a trained method, with its luck spread over the episodes instead."""
    others = [hard + rng.normal(0, luck, hard.shape) for hard in difficulties]
    return Estimate(trained(rng, others, 1, 0.0, None).samples, trained=False)


def error_rates(boards, seeds, luck, oddity, runs):
    """The share called different, and the lower of the shares that a rate's and a gap's interval cover."""
    truth = true_rate(LEVEL, luck)
    rng, found = np.random.default_rng(0), []
    for _ in range(runs):
        difficulties = [rng.normal(0, DIFFICULTY, shape) for shape in boards]
        counts = seeds, 1 if oddity == "one seed" else seeds
        first, second = (trained(rng, difficulties, count, luck, oddity) for count in counts)
        found.append(
            judged([first, scripted(rng, difficulties, luck) if oddity == "script" else second], truth)
        )
    return shares(found)


def stressed(rng, hard, seeds, luck, level):
    """A method's clean sample, and one for each axis. A checkpoint's luck with a start holds on all."""
    odds = level + hard + rng.normal(0, STRENGTHS, hard.shape) + rng.normal(0, luck, (seeds, 1, 1))
    tasks, draws, samples = np.repeat(np.arange(len(hard)), hard.shape[1]), rng.random(odds.shape), []
    for harder in [0.0] + [HARDER] * AXES:
        own = np.where(rng.random(odds.shape) < 0.3, rng.random(odds.shape), draws)
        solved = (own < expit(odds - harder)).reshape(seeds, -1)
        samples.append(Sample(solved, list(range(seeds)), [hard.size] * seeds, tasks))
    return samples


def stress_error_rates(seeds, luck, level, runs, apart=False):
    """As `error_rates`, with a drop's interval too. `apart` takes the axes for independent boards."""
    truth, rng, found = true_rate(level - HARDER, luck), np.random.default_rng(0), []
    for _ in range(runs):
        hard = rng.normal(0, DIFFICULTY, (4, 50))
        methods = [stressed(rng, hard, seeds, luck, level) for _ in range(2)]
        rows = [Estimate(axes if apart else [averaged(axes)]) for _, *axes in methods]
        low, high = drop_of(*methods[0][:2]).ci95
        found.append((*judged(rows, truth), low <= true_rate(level, luck) - truth <= high))
    return shares(found)


def score_error_rates(seeds, luck, runs):
    rng, found, tasks = np.random.default_rng(0), [], np.repeat([0, 1], 25)
    for _ in range(runs):
        hard = rng.normal(0, 0.5, 50)
        logs = hard + rng.normal(0, 0.4, (2, seeds, 50)) + rng.normal(0, luck, (2, seeds, 1))
        samples = (Sample(np.exp(one), list(range(seeds)), [50] * seeds, tasks, binary=False) for one in logs)
        found.append(
            judged([Estimate([sample]) for sample in samples], np.exp((0.5**2 + 0.4**2 + luck**2) / 2))
        )
    return shares(found)


@cache
def true_rate(level, luck):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return expit(level + nodes * np.linalg.norm([DIFFICULTY, STRENGTHS, luck])) @ weights / weights.sum()


def judged(rows, truth):
    """Of two equal methods: whether they are called different, and whether each interval holds the truth."""
    test = PairTests(rows).contrast(0, 1)
    (low, high), (below, above) = rows[0].ci95, test.ci95
    return test.p_two_sided <= 0.05, low <= truth <= high, below <= 0 <= above


def shares(found):
    different, *covered = np.mean(found, axis=0)
    return different, min(covered)


def false_leads(methods, boards, seeds, luck, runs):
    """The share of tables of equal methods that have an established lead."""
    rng, found = np.random.default_rng(0), []
    for _ in range(runs):
        difficulties = [rng.normal(0, DIFFICULTY, shape) for shape in boards]
        rows = [trained(rng, difficulties, seeds, luck, None) for _ in range(methods)]
        found.append(Ranking(list(map(Entry, rows))).beats.any())
    return np.mean(found)


def false_drops(seeds, runs):
    """The share of methods that have an established drop or gain, under axes that only stir the outcomes."""
    rng, found, tasks = np.random.default_rng(0), [], np.repeat(np.arange(4), 50)
    for _ in range(runs):
        chances = expit(LEVEL + rng.normal(0, DIFFICULTY, 200) + rng.normal(0, 0.3, (seeds, 1)))
        draws = rng.random((1 + AXES, seeds, 200)) < chances
        clean, *axes = (Sample(solved, list(range(seeds)), [200] * seeds, tasks) for solved in draws)
        found.append(any(one.established for one in corrected([drop_of(clean, axis) for axis in axes])))
    return np.mean(found)


if __name__ == "__main__":
    rows = []
    kinds = (CASES, error_rates), (STRESS, stress_error_rates), (SCORES, score_error_rates)
    for name, case, simulate in ((*named, simulate) for cases, simulate in kinds for named in cases.items()):
        different, covered = simulate(*case, runs=2000)
        rows += [
            (f"{name}: called different, %", 100 * different, "<=", 6),
            (f"{name}: covered, %", 100 * covered, ">=", 90),
        ]
    for name, case in TABLES.items():
        rows.append((f"{name}: tables with a false lead, %", 100 * false_leads(*case, runs=1000), "<=", 6))
    for seeds in (1, 2, 3, 5):
        rows.append(
            (f"{seeds} seed(s): methods with a false drop, %", 100 * false_drops(seeds, 1000), "<=", 6)
        )
    report(*rows)
