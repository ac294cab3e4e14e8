"""The search and its interval, against values worked out by hand and against simulated policies."""

import math
import runpy
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest, gmean, t

from hylo.bench import Variant
from hylo.stats.breaking_point import (
    BreakingPoint,
    Ladder,
    Margin,
    Reading,
    breaking_point,
    margin_of,
    over_seeds,
    search,
)
from hylo.stats.drops import drop_difference
from support import ROOT

DELAY = Ladder((1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45), 0)


def searched(means, width=0.05, ladder=DELAY):
    asked = []

    def margin_at(rung):
        asked.append(rung)
        return Margin(means[rung] - width, means[rung], means[rung] + width)

    found = search(len(ladder.levels), margin_at)
    return asked, found, breaking_point(found, ladder)


def test_a_margin_is_the_mean_gap_with_its_standard_error():
    clean, disturbed = np.array([1.0] * 40 + [0] * 10), np.array([1.0] * 20 + [0] * 30)
    gaps = disturbed - 0.75 * clean
    width = 1.96 * gaps.std(ddof=1) / math.sqrt(50)
    assert margin_of(clean, disturbed, True) == pytest.approx(
        np.array([-0.2 - width, -0.2, -0.2 + width]) / 0.8
    )
    lost = margin_of(clean, 0 * clean, True)
    assert lost.high - lost.mean == pytest.approx(1.96 * math.sqrt(0.1875 * 0.8 / 50) / 0.8)


def test_it_bisects_steps_outward_and_interpolates():
    asked, found, (mild, point, hard) = searched([0.25, 0.2, 0.11, 0.04, -0.02, -0.12, *[-0.7] * 5], 0.1)
    assert (asked, found.low, found.high) == ([5, 2, 3, 4], 3, 4)
    assert point.exact == pytest.approx(4 * 1.5 ** (2 / 3))
    assert mild.exact == pytest.approx(3 * (4 / 3) ** (1 / 7)) and hard.exact == pytest.approx(
        6 * (8 / 6) ** 0.8
    )
    assert searched([0.01] * 6 + [-0.01] * 5)[0] == [5, 8, 6, 4, 3, 7]


def test_a_factor_is_interpolated_in_its_distance_from_clean():
    *_, (_, point, _) = searched([0.2, 0.1, -0.1], ladder=Ladder((0.9, 0.8, 0.2), 1))
    assert point.exact == pytest.approx(1 - math.sqrt(0.2 * 0.8))


def test_what_lies_outside_the_levels_played_is_only_a_bound():
    assert set(searched([-0.5] * 11)[2]) == {Reading(1, -1)}
    assert set(searched([0.25] * 11)[2]) == {Reading(45, 1)}
    mild, point, hard = searched([0.01] * 6 + [-0.01] * 5)[2]
    assert (mild, hard) == (Reading(4, -1), Reading(22, 1)) and 8 < point.exact < 11


def test_the_interval_of_a_cliff_spans_both_its_rungs():
    mild, _, hard = searched([0.25] * 4 + [-0.75] * 7)[2]
    assert (mild.exact, hard.exact) == (4, 6)
    mild, _, hard = searched([0.03] * 4 + [-0.03] * 7, width=0.001)[2]  # returns that hardly vary
    assert (mild.exact, hard.exact) == (4, 6)


def test_seeds_are_averaged_geometrically():
    def at(level, outside=0):
        return BreakingPoint(*[Reading(level, outside)] * 3)

    mild, point, hard = over_seeds([at(5), at(6), at(8)], DELAY)
    width = t.ppf(0.975, 2) * np.log([5, 6, 8]).std(ddof=1) / math.sqrt(3)
    assert [mild.exact, point.exact, hard.exact] == pytest.approx(
        gmean([5, 6, 8]) * np.exp([-width, 0, width])
    )
    assert over_seeds([at(5), at(45, 1)], DELAY).point == (pytest.approx(15), 1)
    assert over_seeds([at(1, -1), at(45, 1)], DELAY) is None


def test_seeds_that_agree_on_a_cliff_are_no_surer_than_each_of_them():
    seeds = [BreakingPoint(Reading(8), Reading(level), Reading(11)) for level in (9, 9.01, 9.02)]
    mild, _, hard = over_seeds(seeds, DELAY)
    assert (mild.exact, hard.exact) == pytest.approx((8, 11))
    assert over_seeds([*seeds, seeds[0]._replace(mild=Reading(4, -1))], DELAY).mild == (1, -1)


def test_the_interval_covers_the_truth(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    made = runpy.run_path(ROOT / "benchmarks" / "search_coverage.py")
    cases = product(made["CURVES"].values(), (made[name] for name in ("deterministic", "sampling", "scores")))
    covered = [made["simulate"](curve, policy, 50, 60)[0] for curve, policy in cases]
    assert min(covered) >= 0.88 and np.mean(covered) >= 0.95


@pytest.mark.parametrize("ladder", [(1, 1), (2, 1), (-1, 2), (0, 1), range(1, 17)])
def test_a_ladder_must_lead_away_from_clean(ladder):
    with pytest.raises(ValueError, match="each further from `clean`"):
        Variant("wind", "wind", {"levels": [1]}, ladder=ladder)


def test_a_few_episodes_do_not_show_that_one_loses_less():
    nothing, some = np.zeros(40), np.array([1.0] * 4 + [0] * 36)
    test = drop_difference(nothing, some, True)
    assert test.difference == -0.1 and test.p_two_sided == pytest.approx(binomtest(0, 4).pvalue)
    assert not test.leader and test.ci95[0] < -0.1 < 0 < test.ci95[1]
    same = drop_difference(some, some, True)
    assert same.p_two_sided == 1 and same.ci95[0] < 0 < same.ci95[1]


def test_equal_drops_are_rarely_called_different():
    rng, leads = np.random.default_rng(0), []
    for _ in range(400):  # the policies differ in their clean rates
        first, second = (
            1.0 * (rng.random(40) < rate) - (rng.random(40) < rate - 0.3) for rate in (0.95, 0.6)
        )
        leads.append(bool(drop_difference(first, second, True).leader))
    assert np.mean(leads) < 0.07
