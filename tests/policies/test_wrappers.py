"""The wrappers, around built-in policies and around a user's own."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import run_protocol
from hylo.core.errors import BadInput
from hylo.store.runfolder import RunFolder
from support import DOUBLES, changed, double, ik, measured, small_reach

WRAPPERS = {"policy": "policy", "temporal_ensemble": "policy", "steered": "sampler"}


def wrap(kind, inner, **params):
    return {"type": kind, "params": {WRAPPERS[kind]: inner, **params}}


def executed(policy, steps):
    protocol = changed(
        "mujoco-reach",
        benchmark={"type": f"{DOUBLES}:PointBenchmark", "params": {"steps": steps}},
        env={"type": f"{DOUBLES}:Point"},
    )
    card, _ = run_protocol(protocol, policy, "wrapped")
    return RunFolder.open(card.run_dir).trace("point#0")[1]["executed"][:-1, 0].tolist()


def script(*chunks):
    return double("Script", chunks=[[[x, 0, 0] for x in chunk] for chunk in chunks])


def own(source):
    Path("mine.py").write_text(source)
    return "mine.py:Mine"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [(2, [0.1, 0.2, 0.4, 0.5]), (9, [0.1, 0.2, 0.3, 0.4]), (None, [0.1, 0.2, 0.3, 0.4])],
)
def test_first_steps(steps, expected):
    assert executed(wrap("policy", script([0.1, 0.2, 0.3], [0.4, 0.5]), execution_steps=steps), 4) == expected


@pytest.mark.parametrize("m", [0, 0.01, 0.7, -0.7, 100, -100])
def test_the_ensemble_weighs_the_oldest_chunk_first(m):
    rng = np.random.default_rng(0)
    chunks = [rng.uniform(-1, 1, rng.integers(1, 6)).tolist() for _ in range(20)]
    expected = []
    for step in range(20):
        plans = [chunk[step - at] for at, chunk in enumerate(chunks) if 0 <= step - at < len(chunk)]
        expected.append(np.average(plans, weights=np.exp(-m * np.arange(len(plans)))))
    assert executed(wrap("temporal_ensemble", script(*chunks), m=m), 20) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("steering", "expected"),
    [
        ({"selector": "medoid"}, [0.2, 0.3, 0.4]),
        ({"selector": "medoid", "execution_steps": 1}, [0.2, 0.7, 0.7]),
        ({"selector": "first"}, [0.9, 0.9, 0.7]),
    ],
)
def test_steering_runs_one_of_the_drawn_chunks(steering, expected):
    sampler = script([0.9, 0.9], [0.2, 0.3, 0.4], [0.1, 0.1], [0.7])
    assert executed(wrap("steered", sampler, steering={"n_samples": 3, **steering}), 3) == expected


def test_the_medoid_passes_over_a_sample_that_is_not_finite():
    sampler = own(
        "class Mine:\n"
        "    def reset(self, episode): self.draws = iter([float('nan'), 0.9, 0.5, 0.6])\n"
        "    def act(self, obs): return [next(self.draws), 0, 0]\n"
    )
    assert executed(wrap("steered", sampler, steering={"n_samples": 4}), 1) == [0.6]


def test_each_draw_gets_an_observation_of_its_own():
    sampler = own(
        "class Mine:\n"
        "    def act(self, obs):\n"
        "        obs.state['position'] += 0.25\n"
        "        return [obs.state['position'][0], 0, 0]\n"
    )
    assert executed(wrap("steered", sampler, steering={"n_samples": 3}), 1) == [0.25]


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapper_passes_on_what_its_policy_declares(kind):
    inner = own(
        "from pathlib import Path\n"
        "class Mine:\n"
        "    privileged, block_size, artifacts = True, 2, {'weights': 'abc'}\n"
        "    def check(self, description): Path('checked').touch()\n"
        "    def close(self): Path('closed').touch()\n"
        "    def act_batch(self, obs): return 0 * obs.privileged['joint_targets']\n"
    )
    card, _ = run_protocol(small_reach(), wrap(kind, wrap("policy", inner)), "wrapped")
    source = hashlib.sha256(Path("mine.py").read_bytes()).hexdigest()
    assert card.evidence.artifacts == {"weights": "abc", "mine.py": source}
    assert card.evidence.privileged
    assert RunFolder.open(card.run_dir).manifest.block_size == 2
    assert Path("checked").exists() and Path("closed").exists()


@pytest.mark.parametrize("kind", WRAPPERS)
def test_blocks_give_the_episodes_of_one_at_a_time(kind, monkeypatch):
    spec = wrap(kind, "baseline.random")
    together, _ = run_protocol(small_reach(2), spec, "p")
    monkeypatch.setattr("hylo.policies.baselines.Random.block_size", 1, raising=False)
    assert measured(run_protocol(small_reach(2), spec, "p")[0]) == measured(together)


@pytest.mark.parametrize("kind", WRAPPERS)
def test_wrapping_a_policy_without_chunks_or_noise_changes_nothing(kind):
    plain, wrapped = (run_protocol(small_reach(), spec, "p")[0] for spec in (ik(0.3), wrap(kind, ik(0.3))))
    assert wrapped.evidence.steps == plain.evidence.steps


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"type": "policy"}, "the param 'policy' is missing"),
        (wrap("policy", 3), "params.policy: expected keys with values"),
        (wrap("policy", "baseline.planar_ikk"), "did you mean 'baseline.planar_ik'"),
        (wrap("policy", ik(0.3), execution_steps=0), "params.execution_steps: should be greater"),
        (wrap("temporal_ensemble", ik(0.3), m=1e9), "params.m: should be less"),
        (wrap("steered", ik(0.3), steering={"samples": 2}), "did you mean 'n_samples'"),
        (wrap("steered", ik(0.3), steering={"selector": "best"}), "'first' or 'medoid'"),
        (wrap("steered", ik(0.3), steering={"n_samples": 10**6}), "n_samples: should be less"),
        (wrap("steered", wrap("policy", wrap("steered", ik(0.3))), steering={"n_samples": 64}), "512 chunks"),
        (wrap("policy", "baseline.nearest_object"), "^the policy does not fit this protocol: it needs"),
    ],
)
def test_bad_specs_are_refused_before_the_run(spec, message):
    with pytest.raises(BadInput, match=message):
        run_protocol(small_reach(), spec, "p")
    assert not Path("runs").exists()
