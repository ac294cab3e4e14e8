"""Power, the sequential test and the tests of scores, against second opinions and seeded simulations."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import stats

from hylo.results.metric import SUCCESS
from hylo.results.verdicts import limit
from hylo.stats.contrast import Contrast
from hylo.stats.power import detectable_difference, paired_power, pairs_needed, unpaired_power
from hylo.stats.significance import STOP_AT, e_value, mcnemar
from support.contrasts import of_scores, of_totals


@cache
def fewest_wins(differing):
    """In whole numbers: the fewest wins whose two-sided p is at most 1/20."""
    tail, wins = 0, differing + 1
    while 40 * (tail := tail + math.comb(differing, wins - 1)) <= 2**differing:
        wins -= 1
    return wins


def enumerated(n, gain, disagree):
    m = np.arange(n + 1)
    enough = stats.binom.sf(np.array([fewest_wins(int(k)) for k in m]) - 1, m, (1 + gain / disagree) / 2)
    return stats.binom.pmf(m, n, disagree) @ enough


@pytest.mark.parametrize("case", [(5, 1, 1), (6, 1, 1), (10, 0.3, 0.3), (40, 0.2, 0.5), (200, 0.1, 0.9)])
def test_power_equals_an_enumeration(case):
    assert paired_power(*case) == pytest.approx(enumerated(*case), abs=1e-9)


@pytest.mark.parametrize(("gain", "disagree", "n"), [(0.05, 0.15, 498), (0.1, 0.25, 207), (0.02, 0.05, 1035)])
def test_a_plan_finds_its_gain_as_often_as_it_says(gain, disagree, n):
    assert pairs_needed(gain, disagree) == n
    chances = [(disagree + gain) / 2, (disagree - gain) / 2, 1 - disagree]
    wins, losses, _ = np.random.default_rng(0).multinomial(n, chances, 20_000).T
    assert np.mean(mcnemar(wins, losses) <= 0.025) == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(("gain", "disagree", "power"), [(0.5, 1, 0.8), (0.4, 0.95, 0.5), (0.3, 0.3, 0.9)])
def test_a_plan_is_the_fewest_though_power_rises_in_steps(gain, disagree, power):
    fewest = next(n for n in range(1, 99) if paired_power(n, gain, disagree) >= power)
    assert pairs_needed(gain, disagree, power) == fewest


def test_the_detectable_difference_is_a_plan_read_backwards():
    found = detectable_difference(Contrast.of_counts(26, 26, 208))
    assert enumerated(208, found - 0.001, 0.25) < 0.8 <= enumerated(208, found, 0.25) and found == 0.1
    assert limit(Contrast.of_counts(5, 0, 5), SUCCESS) == "5 episodes are too few to show any difference"
    assert detectable_difference(Contrast.of_counts(0, 0, 0)) is None


def test_unpaired_power_equals_an_enumeration():
    expected = sum(
        stats.binom.pmf(a, 8, 0.9) * stats.binom.pmf(b, 6, 0.3)
        for a in range(9)
        for b in range(7)
        if stats.fisher_exact([[a, 8 - a], [b, 6 - b]], "greater").pvalue <= 0.025
    )
    assert unpaired_power(0.9, 8, 0.3, 6) == pytest.approx(expected)
    # 10 of 10 is ahead of 5 or fewer of 10.
    found = detectable_difference(of_totals((9, 10), (8, 10)))
    assert stats.binom.cdf(5, 10, 1.001 - found) < 0.8 <= stats.binom.cdf(5, 10, 1 - found)


@pytest.mark.slow
@pytest.mark.parametrize("n", [1000, 5000])
def test_a_large_unpaired_test_agrees_with_the_normal_approximation(n):
    found = detectable_difference(of_totals((n // 2, n), (n // 2, n)))
    assert found == pytest.approx(2.8016 * math.sqrt(0.5 / n), abs=0.002)


def test_e_values_equal_exact_fractions():
    for wins, losses in [(0, 0), (8, 0), (3, 12), (400, 300)]:
        exact = Fraction(2 ** (wins + losses), (wins + losses + 1) * math.comb(wins + losses, wins))
        assert e_value(wins, losses) == pytest.approx(float(exact))
    assert (round(e_value(8, 0), 1), math.isfinite(e_value(10**6, 0))) == (28.4, True)


def test_a_look_after_every_trial_errs_at_most_one_time_in_twenty():
    looks = 300
    stops = np.array(
        [[w <= n and e_value(w, n - w) >= STOP_AT for w in range(looks + 1)] for n in range(looks + 1)]
    )
    running = np.eye(1, looks + 1)[0]  # exactly: the chance of each count of wins, with no stop so far
    for n in range(1, looks + 1):
        running = np.where(stops[n], 0, (running + np.roll(running, 1)) / 2)
    wins, n = np.random.default_rng(1).integers(0, 2, (4000, looks)).cumsum(axis=1), np.arange(1, looks + 1)
    assert 0.02 < 1 - running.sum() <= 0.05
    assert stops[n, wins].any(axis=1).mean() == pytest.approx(1 - running.sum(), abs=0.01)


def test_score_tests_equal_scipys():
    first, second = np.random.default_rng(2).random((2, 12)).tolist()
    for test, expected in [
        (of_scores(first, second), stats.ttest_rel(first, second)),
        (of_scores(first, second[:5], paired=False), stats.ttest_ind(first, second[:5], equal_var=False)),
    ]:
        assert (test.p_two_sided, *test.ci95) == pytest.approx(
            (expected.pvalue, *expected.confidence_interval())
        )


@pytest.mark.slow
def test_score_tests_call_equal_policies_different_one_time_in_twenty():
    scores = np.random.default_rng(3).beta(2, 0.7, (2000, 2, 20)).tolist()
    for paired in (True, False):
        assert 0.035 < np.mean([bool(of_scores(*pair, paired).leader) for pair in scores]) < 0.06


def test_scores_without_spread_are_no_certainty():
    def found(*scores, **more):
        test = of_scores(*scores, **more)
        return test.n_pairs, test.difference, test.ci95, test.p_two_sided

    assert found([1, 1], [0.5, 0.5]) == (2, 0.5, None, 0.5)
    assert found([1, 0.5], [1, 0.5]) == (2, 0, (0, 0), 1)
    assert found([1], [0]) == (1, 1, None, 1) and found([1], [1]) == (1, 0, None, 1)
    assert found([], []) == (0, None, None, None)
    assert found([1, 1], [0, 0], paired=False) == (0, 1, None, None)
