"""What `verify` keeps for the site beside the motion: the goal, the distance left and the policy's images."""

import base64
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hylo.bench import Batch, Measure, Scorecard, load_protocol, read_episode, set_runtime, verify
from hylo.review.verify.snapshots import MAX_IMAGES, Snapshots
from hylo.runtimes import sandbox
from hylo.store import motion
from hylo.store.models import model_path
from hylo.store.motion import pictured
from hylo.store.report import Report
from support import ROOT, SUPPORT, changed, require
from support.camera_doubles import image
from support.labs import claiming_model, scored, start_lab
from support.meta_world import PYTHON, small_camera_board, use_metaworld
from support.peers import peer_python
from support.stages import fussy, start_sliding, unpacked


def filmed(card):
    return json.loads(Report.load("report").motion(card).read_text())["episodes"]


def piece(name):
    return json.loads(Path(f"report/scenery/{name}.json").read_text())


def pixels(name):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(piece(name)["webp"]))), int)


@pytest.mark.parametrize("calls", [1, 2, 40, 41, 42, 79, 80, 81, 500])
def test_a_long_episodes_images_are_thinned_evenly_and_keep_both_ends(calls):
    snapshots = Snapshots(["a#0", "a#1"], {"a#1"})
    for step in range(calls):
        snapshots.take(Batch(np.array([1]), {}, images := {"c": np.array([step])}, step, 0.0, {}))
        images["c"][:] = -1  # as a policy may
    [kept] = snapshots.taken.values()
    steps = [step for step, _ in kept]
    assert [int(images["c"]) for _, images in kept] == steps and (steps[0], steps[-1]) == (0, calls - 1)
    assert min(calls, MAX_IMAGES / 2) <= len(steps) <= MAX_IMAGES and len(set(np.diff(steps[:-1]))) <= 1


def test_a_board_of_many_tasks_has_images_of_three_seeds_in_a_row():
    keys = [f"t{task}#{seed}" for task in range(50) for seed in range(9)]
    assert pictured(keys) == {f"t{task}#{seed}" for task in range(10) for seed in range(3)}


def test_rounding_keeps_a_near_miss_outside_the_threshold():
    values = np.array([np.nan, 0.05461, 0.05001, 0.05, 0.04999, np.inf])
    found = motion.gauge("goal_distance", Measure("m", False, threshold=0.05), values)
    assert unpacked(found["values"]).tolist() == [-(10**9), 546, 501, 500, 499, 10**9]


@pytest.mark.slow
def test_a_replayed_card_has_its_cameras_images_unless_drawing_fails(monkeypatch):
    start_sliding()
    card = scored(fussy(speed=0.4), "slow", "slide").resolve()
    verify(out="report", cache="cache")
    episode = filmed(card)["lab/right#4"]
    assert episode["endings"] == ["reached the step limit", "set off but never solved the task"]
    assert unpacked(episode["gauge"]["values"]).tolist() == list(range(4000, 1199, -28))
    images = episode["images"]
    assert (images["steps"], images["asked"]) == (list(range(0, 101, 5)), False)
    assert abs(pixels(images["strip"])[16::32, 16] - [image(s, 4)[0, 0] for s in images["steps"]]).max() < 6
    for fault in ("raises", "dies"):
        monkeypatch.setenv("CAMERA", fault)
        assert verify(out="report", cache=fault).levels[card].level == "replayed"
        assert [set(one) for one in filmed(card).values()] == [set(episode) - {"images"}] * 12


@pytest.mark.slow
def test_a_rerun_model_has_the_images_that_it_was_given(monkeypatch):
    use_metaworld(monkeypatch)
    require(sandbox.why_no_sandbox() is None, "bubblewrap")
    noise = [{"type": "image_noise", "params": {"levels": [0.02]}}]
    start_lab(small_camera_board(seeds=1, perturb=noise, trace={"image_every": 1}))
    committed = ROOT / "scorecards/metaworld-10-camera/cnn-seed0.json"
    model = shutil.copy(model_path(Scorecard.load(committed), committed), "m.onnx")
    card = claiming_model(scored(model, "cnn", "small-camera"), model).resolve()
    assert verify(out="report", cache="cache").levels[card].level == "re-run"
    for key, episode in filmed(card).items():
        trace, images = read_episode(Scorecard.load(card).run_dir, key).arrays, episode["images"]
        seen = trace["images.corner4"][images["steps"]]
        assert images["asked"] and (pixels(images["still"]) == seen[0]).all()
        assert (
            abs((pixels(images["strip"]) - np.vstack(seen)) @ (0.3, 0.59, 0.11)).mean() < 5
        )  # in brightness
        thing, centre = unpacked(episode["poses"]).reshape(episode["bodies"], 7, -1)[-2:, :3, -1]
        assert np.linalg.norm(thing - centre) == pytest.approx(
            unpacked(episode["gauge"]["values"])[-1], abs=3
        )
        assert piece(episode["stage"])["goal"]["reach"] == [0.05] * 3


@pytest.mark.slow
def test_the_region_of_every_meta_world_task_is_its_own_rule():
    require(PYTHON.exists(), "Meta-World")
    found = json.loads(subprocess.check_output([PYTHON, SUPPORT / "goal_probe.py"]))
    marked = {task: one["apart_when_solved"] for task, one in found.items() if "error" not in one}
    assert len(found) == 50 and list(marked) == ["assembly-v3", "disassemble-v3", "lever-pull-v3"]
    assert max(marked.values()) < 0.03 and max(one.get("error", 0) for one in found.values()) < 1e-9


@pytest.mark.slow
def test_fetch_succeeds_just_when_its_gripper_ends_in_the_region():
    set_runtime("fetch", peer_python("fetch"))
    benchmark = load_protocol(example := ROOT / "examples/fetch-reach.yaml").model_dump()["benchmark"]
    benchmark["params"] |= {"heldout": 8, "max_steps": 3}
    shutil.copy(ROOT / "examples/fetch_reach.py", ".")
    start_lab(changed(example, name="small", benchmark=benchmark))
    outcomes = Scorecard.load(card := scored("fetch_reach.py:StraightLine", "line")).episodes
    verify(out="report", cache="cache")
    assert set(outcomes.values()) == {0, 1}
    for key, episode in filmed(card).items():
        assert piece(episode["stage"])["goal"] == {"thing": "the gripper", "reach": [0.05] * 3}
        thing, centre = unpacked(episode["poses"]).reshape(episode["bodies"], 7, -1)[-2:, :3, -1]
        assert (np.linalg.norm(thing - centre) < 500) == outcomes[key]
