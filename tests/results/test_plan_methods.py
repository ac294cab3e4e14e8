"""Planning training seeds, against the table's own test on simulated methods."""

import json

import numpy as np
import pytest

from hylo.bench import BadInput, plan
from hylo.stats.estimates import Estimate, Sample
from hylo.stats.pair_tests import PairTests
from hylo.stats.seed_power import Spread, seeds_power
from support import hylo
from support.methods import put_card, write_record


def method(rng, rate, seed_sd, seeds, episodes, suited=0.0, trained=True):
    """With `suited`, each episode is that much easier or harder for all of its seeds."""
    chances = rng.normal(rate, seed_sd, (seeds, 1)) + rng.choice([-suited, suited], episodes)
    solved = rng.random((seeds, episodes)) < chances
    return Estimate([Sample(solved, range(seeds), [episodes] * seeds, np.zeros(episodes, int))], trained)


def found(make_pair, times=500):
    return np.mean([PairTests(make_pair()).contrast(0, 1).leader > 0 for _ in range(times)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gain", "rate", "episodes", "seed_sd"),
    [(0.05, 0.8, 500, 0.035), (0.2, 0.5, 100, 0.03), (0.15, 0.4, 30, 0)],
)
def test_the_table_finds_the_gain_as_often_as_planned(gain, rate, episodes, seed_sd):
    planned, rng = plan(gain, rate=rate, episodes=episodes, seed_sd=seed_sd), np.random.default_rng(0)
    n = planned["n_seeds"]
    share = found(lambda: [method(rng, one, seed_sd, n, episodes) for one in (rate + gain, rate)])
    assert planned["seeds_power_reached"] >= 0.8
    assert share == pytest.approx(planned["seeds_power_reached"], abs=0.04)
    assert plan(gain, rate=rate, episodes=episodes, seed_sd=seed_sd, power=0.3)["n_seeds"] < n


@pytest.mark.slow
@pytest.mark.parametrize("scripted", [False, True])
def test_power_with_three_seeds_and_episodes_that_suit_one_method(scripted):
    rng = np.random.default_rng(1)

    def pair(seeds):
        other = (
            method(rng, 0.4, 0, 1, 200, 0.2, False) if scripted else method(rng, 0.4, 0.04, seeds, 200, 0.2)
        )
        return [method(rng, 0.55, 0.04, seeds, 200, 0.2), other]

    spreads = [Spread.of(*pair(200)) for _ in range(10)]
    assert np.mean([one.training for one in spreads]) == pytest.approx(0.04**2, rel=0.1)
    expected = np.mean([seeds_power(3, 0.15, one) for one in spreads])
    assert 0.2 < expected < 0.8 and found(lambda: pair(3)) == pytest.approx(expected, abs=0.05)


def test_each_answer_says_which_question_it_is_for():
    alone = hylo("bench", "plan", "--gain", "0.05", "--rate", "0.8")
    assert "n_seeds" not in alone.stdout and "To compare two methods, that is not enough" in alone.stderr
    both = hylo("bench", "plan", "--gain", "0.05", "--rate", "0.8", "--episodes", "500", "--seed-sd", "0.035")
    assert json.loads(both.stdout).items() >= (json.loads(alone.stdout) | {"n_seeds": 11}).items()
    assert "To compare two checkpoints" in both.stderr and "train each with 11 seeds" in both.stderr


def test_two_methods_cards_give_all_but_the_gain():
    rng = np.random.default_rng(2)
    for name, rates in {"ours": (0.6, 0.7, 0.8), "theirs": (0.5, 0.6, 0.7), "once": (0.5,)}.items():
        for seed, rate in enumerate(rates):
            put_card(name, rng.permutation(400).reshape(1, 400) < 400 * rate, seed)
    put_card("ours", "1", 0, "theirs-lacks-it")
    like = plan(0.2, like=["ours", "theirs"])
    assert like["episodes"] == 400 and like["seed_sd"] == pytest.approx((0.01 - 0.22 / 400) ** 0.5, abs=0.001)
    assert like["n_seeds"] == plan(0.2, rate=0.55, episodes=400, seed_sd=like["seed_sd"])["n_seeds"]
    assert like["n_seeds_ci95"][0] < like["n_seeds"] < like["n_seeds_ci95"][1]
    assert plan(0.2, like=["ours", "theirs"], episodes=20)["n_seeds"] > like["n_seeds"]
    for options, text in (
        ({"like": ["ours", "once"]}, "once has only one training seed"),
        ({"like": ["ours", "thiers"]}, "did you mean 'theirs'"),
        ({"rate": 0.5, "episodes": 50}, "give --seed-sd too"),
        ({"rate": 0.5, "seed_sd": 3.5}, "three points are 0.03"),
    ):
        with pytest.raises(BadInput, match=text):
            plan(0.2, **options)
    write_record("once", "trained: false")
    assert plan(0.2, like=["ours", "once"])["n_seeds"] > 2
    assert plan(0.002, like=["ours", "once"])["n_seeds"] is None
