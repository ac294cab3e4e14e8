"""The statistics of tables, against second opinions and by their error rates."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from hylo.stats.contrast import Leader, corrected
from hylo.stats.drops import drop_of
from hylo.stats.estimates import Estimate, Sample, strata_of
from hylo.stats.flips import flips_p, weighted_p
from hylo.stats.intervals import difference_ci95, success_ci95, wilson
from hylo.stats.pair_tests import PairTests
from hylo.stats.student import paired_t
from support import ROOT
from support.contrasts import of_scores


def estimate(*boards, paired=True, seeds=None):
    """Each board is an array of seeds × tasks × episodes."""
    samples = []
    for place, board in enumerate(boards):
        s, t, e = np.shape(board)
        strata = np.repeat(np.arange(t), e)
        numbers = list(seeds[place] if seeds else range(s))
        samples.append(Sample(np.reshape(board, (s, -1)).astype(bool), numbers, [t * e] * s, strata, paired))
    return Estimate(samples)


def by_the_book(first, second=None):
    """The definition in docs/statistics.md, term by term: the mean, its interval and the two-sided p."""
    sides, weight = [side for side in (first, second) if side], 1 / len(first)
    parts, e, r = [], [], 0
    for side in sides:
        scores = np.mean([board.mean(axis=(1, 2)) for board in side], axis=0)
        parts.append((scores.var(ddof=1) / len(scores), len(scores) - 1))
        for x in side:
            s, t, n = x.shape
            rest = x - x.mean(axis=0) - x.mean(axis=2, keepdims=True) + x.mean(axis=(0, 2))[:, None]
            r += weight**2 * (rest**2).sum() / ((s - 1) * t * (n - 1)) / (s * t * n)
    means = [x.mean(axis=0) - (second[i].mean(axis=0) if second else 0) for i, x in enumerate(first)]
    e = [(weight**2 * m.var(axis=1, ddof=1).mean() / m.size, m.size - len(m)) for m in means]
    total = sum(v for v, _ in e)
    parts.append((max(0, total - r), total**2 / sum(v**2 / df for v, df in e)))
    variance, mean = sum(v for v, _ in parts), np.mean([m.mean() for m in means])
    freedom = variance**2 / sum(v**2 / df for v, df in parts)
    t = stats.t(min(freedom, len(first[0]) + len(second[0]) - 2) if second else freedom, scale=variance**0.5)
    return mean, mean + np.array(t.interval(0.95)), 2 * t.sf(abs(mean))


@pytest.mark.parametrize("shapes", [[(4, 25)], [(10, 10), (10, 10)], [(2, 50), (3, 20), (1, 30)]])
def test_seeds_follow_the_definition(shapes):
    rng = np.random.default_rng(len(shapes))
    for _ in range(5):
        hard = [rng.normal(0, 1.5, shape) for shape in shapes]
        a, b = (
            [1.0 * (rng.random((s, *h.shape)) < expit(h + rng.normal(0, 0.2, (s, 1, 1)))) for h in hard]
            for s in (3, 5)
        )
        mean, interval, _ = by_the_book(a)
        assert float(estimate(*a).mean) == pytest.approx(mean)
        low, high = wilson(mean * (n := len(a) ** 2 / sum(1 / board[0].size for board in a)), n)
        assert estimate(*a).ci95 == pytest.approx((min(low, interval[0]), max(high, interval[1])), abs=1e-3)
        _, interval, p = by_the_book(a, b)
        tests = PairTests([estimate(*a), estimate(*b)])
        assert tests.contrast(0, 1).ci95 == pytest.approx(interval, abs=1e-4)
        assert tests.contrast(0, 1).p_two_sided == pytest.approx(p)


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_one_seed_borrows_the_spread_of_the_other_methods(seeds):
    rng = np.random.default_rng(seeds)
    hard = rng.normal(0, 1.5, (4, 25))
    a, b = (1.0 * (rng.random((s, 4, 25)) < expit(hard + rng.normal(0, 0.3, (s, 1, 1)))) for s in (seeds, 1))
    v = a.mean(axis=(1, 2)).var(ddof=1) / seeds
    rest = a - a.mean(axis=0) - a.mean(axis=2, keepdims=True) + a.mean(axis=(0, 2))[:, None]
    r = (rest**2).sum() / ((seeds - 1) * 4 * 24) / (seeds * 100)
    e = (gaps := a.mean(axis=0) - b[0]).var(axis=1, ddof=1).mean() / 100
    t = stats.t(seeds - 1, scale=(v + seeds * v + max(0, e - r - seeds * r)) ** 0.5)
    tests = PairTests([estimate(b), estimate(a)])
    for test, sign in ((tests.contrast(1, 0), 1), (tests.contrast(0, 1), -1)):
        assert test.p_first == pytest.approx(t.sf(sign * gaps.mean()))
        expected = np.clip(sign * gaps.mean() + np.array(t.interval(0.95)), -1, 1)
        assert test.ci95 == pytest.approx(expected, abs=1e-4)


def own_trials(solved, n):
    """Unpaired: each seed solved so many of its own `n` trials."""
    outcomes = np.arange(200) < np.reshape(solved, (-1, 1))
    return Estimate([Sample(outcomes, list(range(len(solved))), [n] * len(solved), None, False)])


@pytest.mark.parametrize("rate", [0.5, 0.9])
@pytest.mark.parametrize("sizes", [(5, 200, 1, 10), (5, 50, 2, 5), (3, 100, 2, 10), (3, 10, 3, 10)])
def test_few_trials_of_their_own_separate_no_equal_methods(sizes, rate):
    rng, sides = np.random.default_rng(0), (sizes[:2], sizes[2:])
    pairs = ([own_trials(rng.binomial(n, rate, seeds), n) for seeds, n in sides] for _ in range(200))
    assert np.mean([bool(PairTests(pair).contrast(0, 1).leader) for pair in pairs]) <= 0.05


def test_short_runs_that_agree_by_chance_keep_the_luck_of_their_trials():
    many = own_trials([80, 81, 80, 79, 79], 100)
    for few in ([5], [5, 5, 5]):
        low, high = PairTests([own_trials(few, 5), many]).contrast(0, 1).ci95
        assert low < 0.02 and high > 0.35
    assert PairTests([many, own_trials([2, 2, 2], 10)]).contrast(0, 1).leader is Leader.FIRST


def test_a_drop_of_several_seeds_is_rarely_established_where_nothing_changed():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        chances = expit(rng.normal(0, 1.5, (1, 2, 30)))
        clean, *axes = (estimate(rng.random((3, 2, 30)) < chances).samples[0] for _ in range(7))
        found.append(any(one.winner for one in corrected([drop_of(clean, axis) for axis in axes])))
    assert np.mean(found) <= 0.05
    hurt = estimate(rng.random((3, 2, 30)) < 0.2 * chances).samples[0]
    assert corrected([drop_of(clean, axis) for axis in (hurt, *axes)])[0].winner is Leader.FIRST


@pytest.mark.parametrize(("solved", "hurts"), [((28, 35, 42), True), ((0, 0, 60), False)])
def test_a_drop_of_several_seeds_must_hold_for_the_method(solved, hurts):
    clean, broken = (
        estimate([[np.arange(100) < n] for n in counts]).samples[0] for counts in (solved, [0] * 3)
    )
    drop, *_ = corrected([drop_of(clean, broken), *[drop_of(clean, clean)] * 12])
    assert drop.established == hurts == (drop.ci95[0] > 0)


def test_copies_of_a_checkpoint_that_loses_nearly_all_keep_the_doubt_of_its_episodes():
    clean, broken = (estimate([[np.arange(45) < n]] * 3).samples[0] for n in (45, 1))
    low = stats.binomtest(44, 45).proportion_ci(method="wilson").low
    assert drop_of(clean, broken).ci95 == pytest.approx((low, 1), abs=1e-4)


def test_without_an_effect_of_episodes_it_is_welchs_test():
    def spread(*counts):  # each seed starts where the last one stopped, so the episodes' means are level
        starts = np.cumsum([0, *counts[:-1]])
        return np.array(
            [[np.roll(np.arange(20) < n, start)] for n, start in zip(counts, starts, strict=True)]
        )

    a, b = (12, 13, 15), (3, 4, 6, 7)
    welch = stats.ttest_ind(np.divide(a, 20), np.divide(b, 20), equal_var=False)
    tests = PairTests([estimate(spread(*a)), estimate(spread(*b))])
    assert tests.contrast(0, 1).p_two_sided == pytest.approx(welch.pvalue)
    assert tests.contrast(0, 1).ci95 == pytest.approx(welch.confidence_interval(), abs=1e-4)


def test_no_variance_falls_back_on_one_card():
    always, never = estimate(np.ones((3, 2, 5))), estimate(np.zeros((3, 2, 5)))
    assert always.ci95 == success_ci95(10, 10)
    tests = PairTests([always, never, always])
    assert (
        tests.contrast(0, 1).p_two_sided == pytest.approx(2 / 2**10) and tests.contrast(0, 2).p_two_sided == 1
    )
    assert tests.contrast(0, 1).ci95 == difference_ci95(0, 10, 0, 0)


def test_tasks_of_one_episode_are_pooled():
    assert strata_of("abcd").tolist() == [0] * 4 and strata_of("a").tolist() == [0]
    assert strata_of("aabbc").tolist() == [0, 0, 1, 1, 0] and strata_of("aabc").tolist() == [1, 1, 0, 0]


def test_weighted_flips_agree_with_enumeration():
    rng = np.random.default_rng(0)
    for _ in range(25):
        paired = [(*rng.integers(0, 3, 2).tolist(), int(n)) for n in rng.choice([4, 6, 7, 12, 60], 3)]
        unpaired = [(int(rng.integers(4)), 3, int(rng.integers(3)), 2)][: rng.integers(2)]
        choices = [[Fraction(1, n), Fraction(-1, n)] for w, lost, n in paired for _ in range(w + lost)]
        seen = sum(Fraction(w - lost, n) for w, lost, n in paired)
        for a, n, b, m in unpaired:
            dealt = (sum(i < n for i in some) for some in combinations(range(n + m), a + b))
            choices.append([Fraction(mine, n) - Fraction(a + b - mine, m) for mine in dealt])
            seen += Fraction(a, n) - Fraction(b, m)
        sums = np.array([sum(one) for one in product(*([int(420 * x) for x in c] for c in choices))])
        expected = np.mean(sums >= int(420 * seen)), np.mean(sums <= int(420 * seen))
        assert weighted_p(paired, unpaired) == pytest.approx(expected)


def test_one_board_gives_mcnemar_or_fisher():
    assert weighted_p([(300, 20, 500)])[0] == pytest.approx(stats.binom.sf(299, 320, 0.5), rel=1e-9)
    fisher = [stats.fisher_exact([[40, 10], [20, 17]], side).pvalue for side in ("greater", "less")]
    assert weighted_p([], [(40, 50, 20, 37)]) == pytest.approx(fisher)


@pytest.mark.parametrize(
    "sizes", [(500, 400, 250, 100), (499, 487, 463, 251), (60, 50, 40, 30, 25, 20), (600, 20)]
)
@pytest.mark.parametrize("share", [0.45, 0.5, 0.55, 0.7, 1])
def test_large_unequal_boards_get_their_exact_p_far_into_the_tail(sizes, share):
    boards = [(wins := round(share * (2 * n // 5)), 2 * n // 5 - wins, n) for n in sizes]
    halves = []
    for half in (boards[::2], boards[1::2]):
        sums, chances = np.zeros(1), np.ones(1)
        for w, lost, n in half:
            k = np.arange(w + lost + 1)
            sums = np.add.outer(sums, 2 * (k - w) / n).ravel()
            chances = np.outer(chances, stats.binom.pmf(k, w + lost, 0.5)).ravel()
        halves.append((sums, chances))
    for sign, found in zip((1, -1), weighted_p(boards), strict=True):
        (sums, chances), (others, other_chances) = ((sign * values, each) for values, each in halves)
        tail = np.append(np.cumsum(chances[order := np.argsort(sums)][::-1])[::-1], 0)
        exact = (other_chances * tail[np.searchsorted(sums[order], -others - 1e-13)]).sum()
        assert exact * (1 - 1e-9) <= found <= exact * (1.01 if 499 in sizes else 1 + 1e-9)


def test_sizes_without_a_common_measure_err_on_the_safe_side():
    boards = [(9, 3, 1009), (12, 4, 997), (8, 8, 503), (20, 6, 1511)]
    sums, chances = np.zeros(1), np.ones(1)
    for w, lost, n in boards:
        k = np.arange(w + lost + 1)
        sums = np.add.outer(sums, (2 * k - w - lost) / n).ravel()
        chances = np.outer(chances, stats.binom.pmf(k, w + lost, 0.5)).ravel()
    exact = chances[sums >= sum((w - lost) / n for w, lost, n in boards) - 1e-13].sum()
    assert exact <= weighted_p(boards)[0] <= 1.02 * exact


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "3 seeds, little luck",
        "5 seeds, 100 episodes",
        "3 seeds against a script",
        "checkpoints, unequal boards",
    ],
)
def test_error_rates(case, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from table_errors import CASES, error_rates

    different, covered = error_rates(*CASES[case], runs=800)
    assert different <= 0.06 and covered >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("case", ["20 methods, 3 seeds", "10 methods, 2 seeds"])
def test_whole_tables_of_equal_methods_seldom_have_a_lead(case, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from table_errors import TABLES, false_leads

    assert false_leads(*TABLES[case], runs=200) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize("case", ["stress, checkpoints", "stress, 3 seeds"])
def test_error_rates_where_the_axes_share_their_starts(case, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from table_errors import STRESS, stress_error_rates

    different, covered = stress_error_rates(*STRESS[case], runs=600)
    assert different <= 0.06 and covered >= 0.9
    if "checkpoints" in case:
        assert stress_error_rates(*STRESS[case], runs=100, apart=True)[0] > 0.15


def test_flips_of_whole_gaps_agree_with_enumeration():
    rng = np.random.default_rng(0)
    for size in range(10):
        gaps = rng.integers(-3, 5, size)
        sums = np.array([gaps @ signs for signs in product((1, -1), repeat=size)])
        assert flips_p(gaps) == pytest.approx((np.mean(sums >= gaps.sum()), np.mean(sums <= gaps.sum())))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e99])
def test_scores_of_checkpoints_get_the_paired_t_test(unit):
    scores = np.random.default_rng(0).normal(size=(3, 12))
    scores = np.vstack([scores, scores[0], scores[0] + 1])
    p_values, _ = paired_t([unit * scores])
    for i, j in product(range(5), repeat=2):
        assert of_scores(unit * scores[i], unit * scores[j]).p_first == pytest.approx(p_values[i, j])
    assert p_values[1, 2] == pytest.approx(
        stats.ttest_rel(scores[1], scores[2], alternative="greater").pvalue
    )
    assert (p_values[0, 3], p_values[4, 0], p_values[0, 4]) == (1, 2**-12, 1)


def test_one_more_solved_episode_does_not_lower_the_interval_at_the_top():
    ends = [estimate((np.arange(60) < solved).reshape(3, 1, 20)).ci95 for solved in (59, 60)]
    assert ends[0][0] < ends[1][0] == success_ci95(20, 20)[0]


def test_a_small_board_in_doubt_widens_the_interval_of_a_mean():
    sure = [np.ones((1, 1, 500))] * 3
    ends = [estimate((np.arange(20) < k).reshape(1, 1, 20), *sure).ci95 for k in range(21)]
    assert stats.binom.pmf(range(21), 20, 0.5) @ [low <= 0.875 <= high for low, high in ends] >= 0.9
