"""The statistics against their expected values, and against statsmodels as a second opinion."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from hylo.core.text import p_text, percent
from hylo.stats import intervals, significance
from hylo.stats.contrast import Contrast, Leader, Verdict
from support import EXPECTED
from support.contrasts import of_totals

COUNTS = st.integers(0, 300)


def test_expected_values():
    for case, interval in EXPECTED["wilson"].items():
        assert list(intervals.success_ci95(*map(int, case.split("/")))) == interval
    for case, p in EXPECTED["mcnemar"].items():
        assert significance.mcnemar(*map(int, case.split(":"))) == pytest.approx(p, rel=1e-12)
    for case, interval in EXPECTED["difference_ci95"].items():
        assert list(intervals.difference_ci95(*map(int, case.split(",")))) == interval


@given(COUNTS, st.integers(1, 300))
def test_wilson(solved, failed):
    n = solved + failed
    assert intervals.wilson(solved, n) == pytest.approx(
        proportion_confint(solved, n, method="wilson"), abs=2e-5
    )


@given(COUNTS, COUNTS)
def test_mcnemar_is_the_exact_tail(wins, losses):
    n = wins + losses
    exact = Fraction(sum(comb(n, k) for k in range(wins, n + 1)), 2**n)
    assert significance.mcnemar(wins, losses) == pytest.approx(float(exact), rel=1e-10)


@given(COUNTS, COUNTS, COUNTS, COUNTS)
def test_fisher_is_the_exact_tail(a, b, c, d):
    tail = sum(comb(a + b, k) * comb(c + d, a + c - k) for k in range(a, a + c + 1))
    assert significance.fisher(a, a + b, c, c + d) == pytest.approx(
        tail / comb(a + b + c + d, a + c), rel=1e-8
    )


@pytest.mark.slow
@given(st.lists(st.sampled_from([1e-6, 0.001, 0.004, 0.009, 0.012, 0.02, 0.049, 0.3, 1.0]), min_size=1))
def test_holm(p_values):
    assert (
        significance.holm(np.array(p_values)).tolist() == multipletests(p_values, method="holm")[0].tolist()
    )


@given(COUNTS, COUNTS, COUNTS, st.integers(1, 300))
def test_the_interval_of_a_difference_holds_it_and_mirrors(both, wins, losses, neither):
    low, high = intervals.difference_ci95(both, wins, losses, neither)
    assert -1 <= low <= round((wins - losses) / (both + wins + losses + neither), 4) <= high <= 1
    assert intervals.difference_ci95(both, losses, wins, neither) == (-high, -low)


def test_a_p_of_exactly_one_twentieth_is_not_past_the_level():
    assert significance.fisher(3, 3, 0, 3) <= significance.ALPHA


def test_the_unpaired_interval():
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert intervals.unpaired_difference_ci95(56, 70, 48, 80) == pytest.approx(expected, abs=1e-4)


def test_rounding_never_changes_what_a_figure_says():
    assert [percent(rate) for rate in (0, 1e-5, 0.99999, 1)] == ["0.0%", "0.1%", "99.9%", "100.0%"]
    assert [p_text(p) for p in (0.0053110, 0.0504, 0.0496)] == ["0.0053", "0.0504", "0.05"]


@pytest.mark.parametrize("n", [1, 5, 6, 8, 13, 23, 60])
def test_two_equal_policies_are_separated_at_most_one_time_in_twenty(n):
    tests = [Contrast.of_counts(wins, n - wins, n) for wins in range(n + 1)]
    assert sum(comb(n, test.wins) for test in tests if test.leader) / 2**n <= 0.05
    assert [test.leader for test in tests] == [-test.leader for test in reversed(tests)]
    assert [test.p_two_sided for test in tests] == pytest.approx(
        [binomtest(k, n).pvalue for k in range(n + 1)]
    )


def test_words_go_by_the_two_sided_p():
    close, clear = Contrast.of_counts(5, 0, 5), Contrast.of_counts(0, 6, 6)
    assert (close.p_first, close.p_two_sided, close.verdict) == (1 / 32, 1 / 16, Verdict.NOT_SEPARATED)
    assert (clear.leader, clear.verdict) == (Leader.SECOND, Verdict.AHEAD)
    assert of_totals((3, 3), (0, 3)).verdict is Verdict.NOT_SEPARATED
    assert of_totals((4, 4), (0, 4)).leader is Leader.FIRST
