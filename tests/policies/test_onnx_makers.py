"""Real exports of Stable-Baselines3 and rsl_rl give the actions of those libraries' own loops."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import BadInput, Protocol, export_policy, read_episode, run_protocol
from hylo.core.files import embedded_path
from support import RUNTIMES, SUPPORT, require

pytestmark = pytest.mark.slow

PYTHON = RUNTIMES / "lerobot" / "runtime" / "venv" / "bin" / "python"
TASK, SEED, STEPS = "Pendulum-v1", 20001, 20  # its one action lies between -2 and 2
PENDULUM = Protocol(
    name="pendulum",
    version="1",
    benchmark={
        "type": "gymnasium",
        "split": "heldout",
        "params": {"tasks": [TASK], "max_steps": STEPS, "heldout": 2},
    },
    env={"type": "gymnasium", "params": {"hz": 20, "success_key": "terminated"}},
)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    require(any(PYTHON.parents[1].glob("lib/*/site-packages/rsl_rl")), "PyTorch with rsl_rl")
    command = [PYTHON, SUPPORT / "onnx_makers.py", TASK, str(SEED), str(STEPS)]
    subprocess.run(command, cwd=(folder := tmp_path_factory.mktemp("makers")), timeout=600, check=True)
    return folder


def assert_acts_as(policy, theirs):
    _, path = run_protocol(PENDULUM, policy, "m")
    ours = read_episode(path, f"gymnasium/{TASK}#{SEED}").arrays["chunks"]
    assert ours == pytest.approx(theirs := np.load(theirs), abs=1e-4) and np.ptp(theirs) > 0.01


@pytest.mark.parametrize("name", ["mlp", "lstm", "gru"])
def test_rsl_rl_needs_no_param_and_export_makes_it_one_file_without_paths(made, name):
    model = made / f"{name}.onnx"
    assert model.with_suffix(".onnx.data").stat().st_size and embedded_path(model.read_bytes())
    assert_acts_as(model, made / f"{name}.npy")
    export_policy(model, "one.onnx")
    assert b"site-packages" not in Path("one.onnx").read_bytes()
    assert_acts_as("one.onnx", made / f"{name}.npy")


def test_ppo_runs_with_the_params_that_its_refusal_shows(made):
    with pytest.raises(BadInput, match="could be its actions") as refusal:
        run_protocol(PENDULUM, made / "ppo.onnx", "m")
    params = json.loads(re.search("{.*}", str(refusal.value))[0])
    assert_acts_as({"type": "onnx", "params": {"path": made / "ppo.onnx", **params}}, made / "ppo.npy")


def test_sac_is_refused_until_it_is_told_whether_to_rescale(made):
    with pytest.raises(BadInput, match='"rescale": true'):
        run_protocol(PENDULUM, made / "sac.onnx", "m")
    assert_acts_as({"type": "onnx", "params": {"path": made / "sac.onnx", "rescale": True}}, made / "sac.npy")


def test_a_network_that_was_exported_in_training_mode_is_refused(made):
    with pytest.raises(BadInput, match="evaluation mode"):
        run_protocol(PENDULUM, made / "dropout.onnx", "m")
