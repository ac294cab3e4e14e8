"""LeRobot checkpoints, in the runtime that .ci/install/lerobot.sh builds. The tests make tiny ones."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

from hylo.bench import BadInput, run_protocol, set_runtime
from hylo.policies.lerobot.policy import LeRobot
from support import ROOT, RUNTIMES, SUPPORT, changed, require

slow = pytest.mark.slow
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
EVAL = (
    "--policy.path=pusht --env.type=pusht --eval.n_episodes=4 --eval.batch_size=4 --output_dir=theirs "
    "--eval.use_async_envs=false --env.visualization_width=96 --env.visualization_height=96"
)


def python_of(name, runtime):
    profile = RUNTIMES / name / "profile.yaml"
    require(profile.exists(), f"the test runtime {name}")
    return Path(yaml.safe_load(profile.read_text())["runtimes"][runtime]["python"])


def test_without_lerobot_the_policy_says_how_to_get_it():
    with pytest.raises(BadInput, match="has no LeRobot; `hylo bench setup lerobot`"):
        LeRobot(".")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("lerobot")
    variables = os.environ | OFFLINE | {"PYTHONPATH": str(ROOT / "runner"), "HF_HUB_CACHE": str(out / "hub")}
    command = [python_of("lerobot", "lerobot"), SUPPORT / "lerobot_probe.py", *EVAL.split()]
    subprocess.run(command, env=variables, cwd=out, stdin=subprocess.DEVNULL, timeout=900, check=True)
    return out


@pytest.fixture(scope="module")
def found(folder):
    return json.loads((folder / "found.json").read_text())


def assert_alike(actions, others):
    """Rounding differs with the size of a batch."""
    np.testing.assert_allclose(actions, others, atol=0.01)
    assert np.ptp(actions, axis=0).max() > 1


@slow
@pytest.mark.parametrize(
    ("case", "asked"),
    [
        ("act", [0, 8]),
        ("libero", [0, 8]),
        ("metaworld", [0, 8]),
        ("diffusion", [0, 3, 4, 7, 8]),  # a plan of 4 actions, from 2 frames
        ("ensemble", list(range(10))),
        ("smolvla", [0, 8]),
        ("smolvla, one camera", [0, 8]),
        ("smolvla, placeholder", [0, 8]),
    ],
)
def test_actions_are_those_of_lerobots_loop_from_fewer_frames(found, case, asked):
    assert_alike(found[case]["actions"][1], found[case]["theirs"])
    assert found[case]["asked"][1] == asked


@slow
def test_a_fine_tune_takes_what_its_dataset_had_under_any_name(found):
    assert found["smolvla alike"] == [found["smolvla"]["actions"]] * 2
    cameras = {f"observation.images.camera{i}": [3, 256, 256] for i in (1, 2, 3)}
    assert found["pi inputs"]["act"] == {"observation.state": [6]} | cameras
    del cameras["observation.images.camera2"]
    for kind in ("pi0", "pi05", "pi0_fast"):
        assert found["pi inputs"][kind] == {"observation.state": [8]} | cameras


@slow
def test_an_episode_owes_nothing_to_its_neighbours(found):
    _, together, _ = found["diffusion"]["actions"]
    assert_alike(found["alone"]["actions"][0], together)
    assert_alike(found["cut"]["actions"][1], together)
    assert found["cut"]["asked"][0][:2] == [0, 2]
    assert_alike(found["cut act"]["actions"][0][2:], found["cut act"]["theirs"])


@slow
def test_each_rows_noise_keeps_its_distribution(found):
    expected = [[3, 2, True], [0.5, 12**-0.5, True], [0.8, 0.4, True]]
    assert found["draws"] == [pytest.approx(row, rel=0.03) for row in expected]


@slow
def test_metaworld_is_worded_as_lerobot_words_it(found):
    assert (found["instruction"], found["no instruction"]) == (["Reach a goal position"], [""])


@slow
def test_a_hub_model_has_its_hashes_from_the_cache(folder, found):
    assert found["hub"]["actions"] == found["renamed"]["actions"] == found["act"]["actions"]
    read = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in (folder / "pusht").iterdir()}
    assert found["hub"]["artifacts"] == read | {"model.safetensors": "a" * 64}
    assert found["hub"]["local"] == {}


@slow
@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("camera", "takes the feature observation.images.image2, but this benchmark gives only"),
        ("no camera", "Use a protocol that has a camera"),
        ("state", "observation.state in the shape (4,), not (2,)"),
        ("action", "action in the shape (2,), but here it has (3,)"),
        ("weights", "model.encoder.layers.1"),
        ("setting", "did you mean 'n_action_steps'"),
        ("device", "'xpu' is not available here"),
        ("folder", "checkpoints/last/pretrained_model"),
        ("typo", "lab/pushy is no folder here"),
        ("tuned camera", "takes the feature observation.images.camera1, but this benchmark gives only"),
        ("tuned state", "observation.state in the shape (8,), not (6,)"),
        ("tuned swapped", "trained with observation.images.image as observation.images.camera3, but"),
        ("tuned moved", "trained with observation.images.image2 as observation.images.camera1, but"),
        ("tuned, no statistics", "takes the feature observation.images.camera2"),
        ("base", "observation.state in the shape (6,), not (8,)"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(found, case, said):
    assert said in found["refused"][case]


@slow
def test_weights_that_a_file_did_not_fill_are_found_whatever_its_loader_says(found):
    said = found["damaged"]
    assert [said[case] for case in ("pi05", "pi05 renamed", "adapter", "pi05 half, not strict")] == [None] * 4
    assert "left at random" in said["pi05 half"] and "left at random" in said["pi05 absent"]
    assert "at random: model.action_out_proj.bias. " in said["pi05 one"]
    assert "at random: model.encoder.layers.0.norm1.bias. " in said["act constant"]
    assert "lora_A" in said["adapter half"]
    assert all("model.safetensors is cut short" in said[case] for case in ("pi05 cut", "act cut"))


@slow
def test_a_plugins_policy_runs_once_it_is_installed(found):
    assert "unknown policy type 'lab'" in found["plug-in"]["before"]
    assert found["plug-in"]["after"]["lerobot_policy_lab"] == "0.3"


@slow
def test_the_models_that_lerobot_gives_another_libero_are_known(found):
    assert found["own libero"] == {"cosmos3_nano": True, "cosmos3_edge": True, "xvla": True, "pi05": False}


@slow
def test_pusht_is_scored_as_lerobot_eval_scores_it(folder):
    python, weights = python_of("lerobot", "lerobot"), folder / "pusht"
    theirs = json.loads((folder / "theirs" / "eval_info.json").read_text())["per_task"][0]["metrics"][
        "per_episode"
    ]

    set_runtime("lerobot", python, OFFLINE)
    set_runtime("pusht-sim", python_of("pusht", "pusht-sim"))
    protocol = changed(
        "pusht", name="four", benchmark={"type": "pusht", "split": "heldout", "params": {"heldout": 4}}
    )
    spec = {"type": "lerobot", "params": {"path": str(weights), "device": "cpu"}}
    card, _ = run_protocol(protocol, spec, "act", workers=1)
    expected = {f"pusht/PushT-v0#{one['seed']}": one["max_reward"] for one in theirs}
    assert card.evidence.scores == pytest.approx(expected, abs=1e-6) and len(set(expected.values())) > 2
    assert list(card.episodes.values()) == [one["success"] for one in theirs]
    assert card.code["packages"].keys() >= {"lerobot", "torch", "gym-pusht"}
    assert (
        hashlib.sha256((weights / "model.safetensors").read_bytes()).hexdigest()
        in card.evidence.artifacts.values()
    )
