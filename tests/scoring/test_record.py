"""Demonstrations: what the policy saw and chose, saved so that a recording can stop at any time."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import BadInput, RunStopped, load_demonstrations, record, set_runtime
from hylo.scoring import record_lerobot
from support import ROOT, RUNTIMES, changed, double, hylo, ik, require
from support.doubles import Noisy, ik_action
from support.labs import edit, put
from support.meta_world import small_metaworld, use_metaworld

LEROBOT = RUNTIMES / "lerobot" / "runtime" / "venv" / "bin" / "python"


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def stop_at(count, total=None):
    def progress(done, of):
        if done >= count and total in (None, of):
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("kind", [None, "action_noise", "action_delay", "state_noise"])
def test_each_row_is_what_was_shown_and_what_was_chosen(kind):
    params = {"state_noise": {"levels": [0.01], "inputs": ["qpos"]}, "action_noise": {"levels": [0.3]}}
    perturb = [{"type": kind, "params": params.get(kind, {"levels": [2]})}] if kind else []
    done = record(changed("mujoco-reach", perturb=perturb), ik(0.1), "demos", episodes=3, keep="all")
    assert (done.split, done.n_kept, sorted(Path().iterdir())) == ("train", 6, [Path("demos")])
    qpos, target, actions, task, episode, step = load_demonstrations(
        "demos", ["qpos", "target_pos", "actions", "task", "episode", "step"]
    )
    meant = [ik_action({"qpos": q, "target_pos": t}, 0.1) for q, t in zip(qpos, target, strict=True)]
    np.testing.assert_allclose(actions, meant, atol=1e-5)
    assert len(actions) == done.n_steps and actions.dtype == np.float32
    assert (task[step == 0].tolist(), episode[step == 0].tolist()) == ([0, 0, 0, 1, 1, 1], list(range(6)))


def test_only_solved_episodes_are_kept_and_never_one_with_an_error():
    done = record("mujoco-reach", ik(0.025), "solved")
    assert 0 < done.n_kept == done.n_solved == len(list(Path("solved").glob("*.npz"))) < done.n_episodes
    done = record("mujoco-reach", double("Faulty"), "all", keep="all")
    assert done.n_kept == done.n_episodes - done.n_unscored < 10


def test_a_stopped_or_damaged_recording_ends_as_a_whole_one():
    record("mujoco-reach", spec := double("Noisy", log="played.txt"), "whole", episodes=4)
    Path("played.txt").unlink()
    with pytest.raises(KeyboardInterrupt):
        record("mujoco-reach", spec, "parts", episodes=3, progress=stop_at(4))
    min(Path("parts").glob("*.npz")).write_bytes(b"cut")
    with pytest.raises(BadInput, match="Repeat `record`"):
        load_demonstrations("parts", ["actions"])
    log = Path("parts/episodes.jsonl")
    log.write_bytes(log.read_bytes()[:-9])
    record("mujoco-reach", spec, "parts", episodes=4)
    assert contents("parts") == contents("whole")
    assert len(Path("played.txt").read_text().splitlines()) == 8 + 2


def test_a_stored_recording_is_read_and_continued():
    shutil.copytree(ROOT / "tests/stored/0.4-demonstrations", "demos")
    qpos, step = load_demonstrations("demos", ["qpos", "step"])
    edit(Path("demos/demonstrations.json"), put("packages", {}))  # the versions are not what is tested
    assert record("mujoco-reach", ik(0.3), "demos", episodes=2).n_kept == 4
    again, episode = load_demonstrations("demos", ["qpos", "episode"])
    assert np.count_nonzero(step == 0) == 2 and np.array_equal(again[episode % 2 == 0], qpos)


def test_nothing_else_is_mixed_into_a_folder():
    record("mujoco-reach", ik(0.3), "demos", episodes=1)
    record("mujoco-reach", Noisy(), "object", episodes=1)
    before = contents("demos")
    for protocol, policy, out, options, fault in (
        ("mujoco-reach", ik(0.2), "demos", {}, "differ in the policy spec"),
        ("mujoco-reach+delay", ik(0.3), "demos", {}, "differ in the protocol"),
        ("mujoco-reach", ik(0.3), "demos", {"split": "validation"}, "differ in the split"),
        ("mujoco-reach", Noisy(), "object", {}, "came from an object"),
        ("mujoco-reach", ik(0.3), ".", {}, "neither a new folder"),
        ("mujoco-reach", ik(0.3), "new", {"split": "heldout"}, "too high"),
        ("mujoco-reach", ik(0.3), "new", {"format": "hdf5"}, "npz or lerobot"),
        ("mujoco-reach", ik(0.3), "new", {"format": "lerobot"}, "hylo bench setup lerobot"),
    ):
        with pytest.raises(BadInput, match=fault):
            record(protocol, policy, out, **options)
    assert contents("demos") == before and not Path("new").exists()
    with pytest.raises(BadInput, match="did you mean 'actions'"):
        load_demonstrations("demos", ["action"])


@pytest.mark.slow
def test_the_command_gives_the_same_files_with_any_workers():
    words = ["bench", "record", "mujoco-reach+action-noise", "--policy", json.dumps(double("Noisy"))]
    printed = [json.loads(hylo(*words, "--out", n, "--workers", n).stdout) for n in (1, 2)]
    assert contents("1") == contents("2") and printed[0]["n_kept"] == sum(printed[1]["per_task"].values()) > 0
    nothing = hylo(*words[:4], "baseline.random", "--out", "none", "--episodes", 1, status=1)
    assert "--keep all" in nothing.stderr


READ_BACK = """
import sys, numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
data = LeRobotDataset("local/any", root="dataset", return_uint8=True)
rows = [data[i] for i in range(len(data))]
names = ["action", "observation.environment_state", "observation.image", "episode_index"]
np.savez("read", *([np.asarray(row[name]) for row in rows] for name in [*names, "task"]))
print(data.fps, data.num_episodes, data.meta.stats["action"]["count"][0])
"""


@pytest.mark.slow
def test_lerobot_reads_back_every_step_and_pixel_after_interruptions(monkeypatch):
    require(LEROBOT.exists(), "LeRobot")
    own = Path("profile.yaml").absolute()
    use_metaworld(monkeypatch)
    own.write_text((RUNTIMES / "metaworld" / "profile.yaml").read_text())
    monkeypatch.setenv("HYLO_PROFILE", str(own))
    monkeypatch.setenv("HF_HOME", str(Path("hf").absolute()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(record_lerobot, "BATCH_STEPS", 60)
    set_runtime("lerobot", python=str(LEROBOT))
    protocol, expert = (
        small_metaworld(env={"camera": "corner4", "image_size": 32}),
        "baseline.metaworld_expert",
    )
    record(protocol, expert, "files", episodes=4)
    calls = []

    def stop_inside_the_second_batch(done, total):
        calls.append(done)
        if done == 3 and calls.count(0) == 2:
            raise OSError("the disk is full")

    with pytest.raises(RunStopped, match="disk is full"):
        record(
            protocol, expert, "dataset", episodes=4, format="lerobot", progress=stop_inside_the_second_batch
        )
    done = record(protocol, expert, "dataset", episodes=4, format="lerobot")
    assert sorted(path.name for path in Path("dataset").iterdir()) == [
        "data",
        "demonstrations.json",
        "episodes.jsonl",
        "meta",
    ]
    printed = subprocess.run([LEROBOT, "-c", READ_BACK], check=True, stdout=subprocess.PIPE, text=True).stdout
    assert printed.split() == ["80", "4", str(done.n_steps)]
    saved = load_demonstrations("files", ["actions", "observation", "corner4", "episode"])
    saved.append(np.full(done.n_steps, "Reach a goal position"))  # as its policies are told here
    assert saved[2].std(axis=0).max() > 0
    for ours, theirs in zip(saved, np.load("read.npz").values(), strict=True):
        if ours.ndim == 4:
            theirs = (theirs if theirs.dtype == np.uint8 else (255 * theirs).round()).transpose(0, 2, 3, 1)
        np.testing.assert_array_equal(ours, theirs)
