"""Training, on a small budget of steps."""

import json
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import run_protocol, train
from hylo.core.errors import BadInput
from hylo.envs.arm.reach import PlanarReach
from hylo.store.runfolder import RunFolder
from support import SHIPPED, hylo, validation


def closest_approach(policy):
    card, _ = run_protocol(validation(5), policy, "trained")
    gaps = [t["state.tip_pos"] - t["state.target_pos"] for _, t in RunFolder.open(card.run_dir).traces()]
    return np.mean([np.linalg.norm(gap, axis=1).min() for gap in gaps])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bc", "flow", "tokens", "mpc"])
def test_a_short_training_brings_the_tip_near_the_target(family):
    assert closest_approach(train(family, "weights.npz", steps=500)["policy"]) < 0.06
    assert closest_approach("baseline.random") > 0.15


def test_the_command_prints_a_spec_whose_card_carries_the_hash():
    printed = json.loads(hylo("bench", "train", "knn", "--out", "new/mine").stdout)
    card, _ = run_protocol(validation(1), printed["policy"], "mine")
    assert card.evidence.artifacts == {"mine": printed["sha256"]}
    assert printed["n_episodes"] == 120
    ours, shipped = np.load("new/mine"), np.load(SHIPPED / "knn.npz")
    for name in ("features", "chunks"):
        np.testing.assert_allclose(ours[name], shipped[name], atol=5e-3)


def test_the_seed_decides_the_weights():
    first, again, other = (train("policy.flow", "w.npz", seed=seed, steps=5)["sha256"] for seed in (0, 0, 1))
    assert first == again != other


def test_only_the_search_splits_are_recorded(monkeypatch):
    seen, reset = [], PlanarReach.reset

    def watched(self, task, seeds, render):
        seen.extend(seeds)
        return reset(self, task, seeds, render)

    monkeypatch.setattr(PlanarReach, "reset", watched)
    assert train("mpc", "w.npz", steps=1)["n_episodes"] == len(seen) == 240
    assert set(seen) == set(range(30000, 30060))


@pytest.mark.parametrize(
    ("family", "out", "options", "message"),
    [
        ("flo", "w.npz", {}, "did you mean 'flow'"),
        ("bc", ".", {}, "this is a folder"),
        ("bc", "kept/w.npz", {}, "cannot write into"),
        ("bc", "kept", {"seed": -1}, "^seed cannot"),
        ("bc", "kept", {"steps": 0}, "^steps must lie"),
        ("knn", "kept", {"steps": 5}, "only stores its demonstrations"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(family, out, options, message):
    Path("kept").write_text("earlier")
    with pytest.raises(BadInput, match=message):
        train(family, out, **options)
    assert Path("kept").read_text() == "earlier"
