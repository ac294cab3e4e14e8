"""No command gives a number for episodes that depend on earlier ones, and none refuses an honest policy."""

import json
import sys
from pathlib import Path
from subprocess import run

import numpy as np
import pytest

from hylo.bench import (
    BadInput,
    diagnose,
    evaluate,
    gate,
    merge_runs,
    read_episode,
    record,
    run_protocol,
    run_shard,
    select,
    stress,
)
from support import SUPPORT, hylo, write_protocol
from support.carts import Batched, Cart, Driver, Keeps, Samples, carts, driver

KINDS = ["queue", "filter", "noisy filter", "warm-up", "latch", "latch, own noise", "latch, global noise"]
LEAKY, HONEST = driver("Keeps", kind="filter"), driver("Driver")


def no_card():
    return not list(Path().glob("scorecards/*/*.json"))


@pytest.mark.parametrize("kind", KINDS)
def test_state_that_a_policy_never_clears_is_refused(kind):
    with pytest.raises(BadInput, match=r"depend on earlier ones.*in reset\(episode\)"):
        run_protocol(carts(), Keeps(kind), "p")
    assert no_card()
    assert run_protocol(carts(), Keeps(kind, clears=True), "p")[0].metrics["n_scored"] == 12


@pytest.mark.parametrize("how", ["normal", "two modes", "rarely", "hardly ever", "correlated", "rounding"])
@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 100), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_policy_that_only_samples_passes(how, seeds):
    for seed in seeds:
        assert evaluate(carts(episodes=4), Samples(how, seed)).metrics["n_episodes"] == 4


@pytest.mark.parametrize(
    "command",
    [
        lambda protocol, policy: run_protocol(protocol, policy, "p"),
        lambda protocol, policy: stress(protocol, policy, "p", axes=["delay"]),
        evaluate,
        lambda protocol, policy: select(protocol, [driver("Constant", action=0), policy]),
        pytest.param(
            lambda protocol, policy: gate(protocol, policy, driver("Constant", action=0)),
            marks=pytest.mark.slow,
        ),
        lambda protocol, policy: record(protocol, policy, "demos", keep="all"),
    ],
    ids=["run", "stress", "evaluate", "select", "gate", "record"],
)
@pytest.mark.parametrize(
    ("flaw", "policy"), [(None, LEAKY), ("unseeded", HONEST)], ids=["policy", "simulator"]
)
def test_every_command_that_scores_refuses(command, flaw, policy):
    with pytest.raises(BadInput, match="there is no result"):
        command(carts(flaw=flaw), policy)
    assert no_card() and not list(Path().glob("demos/*.npz"))


@pytest.mark.parametrize(
    ("flaw", "said"), [("unseeded", "from the start"), ("curriculum", "from the start"), ("gusts", "by step")]
)
def test_a_simulator_that_does_not_repeat_is_refused(flaw, said):
    with pytest.raises(BadInput, match=f"does not repeat an episode.*observation differs {said}"):
        run_protocol(carts(flaw=flaw), Driver(), "p")
    assert no_card()


def test_a_simulator_may_draw_from_the_global_generator_beside_a_policy_that_does():
    class Draws(Driver):
        def act(self, obs):
            np.random.normal()
            return super().act(obs)

    first, second = (run_protocol(carts(flaw="global gusts"), one, "p")[0] for one in (Driver(), Draws()))
    assert first.n_solved == 12 and first.evidence.chunks == second.evidence.chunks


@pytest.mark.parametrize("batched", [False, True])
def test_a_policy_never_draws_the_numbers_that_the_simulator_will(batched):
    class Cancels:
        def act(self, obs):
            return [[-0.01 * np.random.normal()]] if batched else [-0.01 * np.random.normal()]

        if batched:
            act_batch, block_size = lambda self, obs: self.act(obs) * len(obs.rows), 2

    card, path = run_protocol(carts(flaw="global gusts", episodes=2), Cancels(), "p")
    for key in card.episodes:
        assert np.ptp(read_episode(path, key).arrays["state.observation"]) > 1e-3


def test_a_curriculum_is_found_within_one_block(monkeypatch):
    monkeypatch.setattr(Cart, "wins", 0)
    with pytest.raises(BadInput, match="it ends in another way"):
        run_protocol(carts(flaw="harder after wins"), Batched(), "p")


def test_a_perturbation_that_compounds_is_refused_and_is_fine_in_fresh_environments():
    assert run_protocol(carts(perturb=[("Heavier", 1.2)]), Driver(), "p", "fresh")[0].n_solved == 12
    with pytest.raises(BadInput, match="from the clean value"):
        run_protocol(carts(env={"reuse": True}, perturb=[("Heavier", 1.2)]), Driver(), "p")
    assert no_card()


@pytest.mark.slow
def test_a_perturbation_that_outlasts_its_run_reaches_no_clean_card():
    write_protocol(Path("heavy.yaml"), carts(perturb=[("AllHeavier", 5)]))
    script = """
import pytest
from hylo.bench import BadInput, evaluate, stress
from support.carts import carts, driver
with pytest.raises(BadInput, match="outlasts its episodes"):
    stress(carts(), driver("Driver"), "p", axes=["heavy.yaml"])
with pytest.raises(BadInput, match="start Python again"):
    evaluate(carts(), driver("Driver"))
"""
    run([sys.executable, "-c", f"import sys; sys.path.append({str(SUPPORT.parent)!r}){script}"], check=True)
    assert no_card()


def test_a_refused_run_gives_no_card_by_resuming_or_merging():
    for resume in (False, True):
        with pytest.raises(BadInput, match="there is no result"):
            run_protocol(carts(), LEAKY, "p", resume=resume)
    for index in (1, 2):
        with pytest.raises(BadInput, match="there is no result"):
            run_shard(carts(), LEAKY, "p", "parts", shard=(index, 2))
    with pytest.raises(BadInput, match="shard 1/2 was refused"):
        merge_runs(sorted(Path("parts/runs").iterdir()))
    assert no_card()


def test_doctor_fails_a_leak_and_passes_a_sampler():
    def failures(policy):
        return [str(one) for one in diagnose(carts(), policy, seconds=1) if one.level == "failed"]

    assert "depend on earlier ones" in failures(LEAKY)[0]
    assert failures(driver("Samples", how="normal", seed=0)) == []


@pytest.mark.slow
def test_each_worker_is_audited_and_must_be_the_same_policy():
    Path("random_weights.py").write_text(
        "import os, time\nclass Net:\n    def __init__(self):\n"
        "        try: os.mkdir('first'); self.weight = -1.0\n"
        "        except OSError: self.weight = 1.0\n"
        "    def act(self, obs): time.sleep(0.003); return [self.weight]\n"
    )
    write_protocol(Path("cart.yaml"), carts(episodes=60))
    for policy, said in (
        (json.dumps(LEAKY), "depend on earlier ones"),
        ("random_weights.py:Net", "each process builds it"),
    ):
        words = "bench", "run", "cart.yaml", "--policy", policy, "--name", "p", "--workers", 2
        done = hylo(*words, status=2, env={"PYTHONPATH": str(SUPPORT.parent)})
        assert said in done.stderr and not done.stdout and no_card()
