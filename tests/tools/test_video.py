import random
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from hylo.bench import attach_replay, run_protocol, write_videos
from hylo.core.errors import BadInput
from hylo.tools.video import check_video
from support import ROOT, changed, double, hylo, ik, small_reach
from support.meta_world import small_metaworld, use_metaworld
from support.peers import FAR_DOUBLES, gym_protocol, point
from support.stress import under


def filmed(protocol, policy):
    card, _ = run_protocol(protocol, policy, "p", workers=1)
    return card, write_videos(protocol, card.run_dir)


def frames(path):
    with av.open(str(path)) as video:
        rate = video.streams.video[0].average_rate
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)], int), rate


def pixel(x, y):
    return round((0.62 - y) / 1.24 * 384), round((0.62 + x) / 1.24 * 384)


def test_the_arm_is_seen_from_above_and_the_run_stays_as_it_was():
    protocol = small_reach(1)
    card, _ = run_protocol(protocol, ik(0.5), "p", workers=1)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    videos = write_videos(protocol, card.run_dir)
    assert [video.name for video in videos] == [
        "00-mujoco-planar_reach_fixed-20000-success.mp4",
        "01-mujoco-planar_reach_random-20000-success.mp4",
    ]
    assert all(path.read_bytes() == content for path, content in before.items())
    seen, rate = frames(videos[0])
    assert (len(seen), rate) == (card.evidence.steps["mujoco/planar_reach_fixed#20000"] + 1, 20)
    red, green, _ = seen[0][pixel(0.35, 0.2)]
    assert red > 180 and green < 80
    row, column = pixel(0.35, 0.2)
    darkest = seen[:, row - 7 : row + 8, column - 7 : column + 8].max(axis=3).min(axis=(1, 2))
    assert darkest[0] > 130 and darkest[-1] < 100  # the tip has come

    with pytest.raises(BadInput, match="another protocol"):
        write_videos("mujoco-table", card.run_dir)


def test_the_table_shows_its_pads_without_privileged_state_in_the_trace():
    benchmark = {"type": "mujoco/table-v0", "split": "heldout", "params": {"heldout": 1}}
    protocol = changed("mujoco-table", benchmark=benchmark, trace={"record_privileged": False})
    _, videos = filmed(protocol, Brief())
    seen, _ = frames(videos[0])
    coloured = (np.ptp(seen, axis=3) > 60).sum(axis=(1, 2))
    assert len(videos) == 3 and coloured[0] > 1.5 * coloured[-1] > 0


class Brief:
    def act(self, obs):
        return [0.0 if obs.step < 6 else np.nan, 0.0]


def test_gymnasium_is_filmed_by_a_camera_that_the_policy_never_had():
    _, videos = filmed(gym_protocol(), double("Script", chunks=[[1, 0]]))
    seen, rate = frames(videos[0])
    assert (seen.shape, rate) == ((4, 34, 48, 3), 25)
    np.testing.assert_allclose(seen[:, 10, 10, 0], [0, 50, 100, 150], atol=6)


def test_cameras_are_filmed_at_every_step():
    _, videos = filmed(point(trace={"image_every": 0}), double("Script", chunks=[[[1, 0, 0]] * 5]))
    assert [len(frames(video)[0]) for video in videos] == [4, 4, 4]


def test_a_replay_that_goes_its_own_way_is_not_shown(caplog):
    protocol = point({"type": f"{FAR_DOUBLES}:FlawedPoint", "params": {"flaw": "instance"}}, seeds=5)
    card, videos = filmed(protocol, double("Script", chunks=[[1, 0, 0]]))
    assert not videos and not list(Path(card.run_dir, "videos").iterdir())
    assert caplog.text.count("leaves the recorded `position` at step 1") == 3


def test_a_missing_encoder_is_said_before_the_run(monkeypatch):
    check_video()
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(BadInput, match="pip install av"):
        check_video()


def test_only_the_chosen_episodes_are_filmed():
    tasks = [
        {"id": "Slider-v0", "name": name, "kwargs": {"goal": goal}}
        for name, goal in (("near", 1), ("far", 50))
    ]
    protocol = gym_protocol({"hz": 80}, tasks=tasks, max_steps=10, heldout=[1, 2])
    _, path = run_protocol(protocol, double("Script", chunks=[[0.5, 0]]), "p")
    state = random.getstate()

    def names(**chosen):
        return [video.stem for video in write_videos(protocol, path, **chosen)]

    assert names(episodes=["near#2"]) == ["00-near-2-success"]
    assert names(failures=True, limit=1) == ["01-far-1-failure"]
    assert names(failures=True, episodes=["near#1"]) == []
    assert len(list(Path().rglob("*.mp4"))) == 2 and random.getstate() == state
    for every, steps, rate in ((None, [0, 4, 8, 10], 20), (5, [0, 5, 10], 16)):
        [video] = write_videos(protocol, path, episodes=["far#2"], every=every, out="films")
        seen, played_at = frames(video)
        assert (video.parent.name, played_at) == ("films", rate)
        np.testing.assert_allclose(seen[:, 10, 10, 0], 25 * np.array(steps), atol=6)
    for bad, said in (
        ({"episodes": ["1"]}, "could be"),
        ({"every": 0}, "1 or more"),
        ({"limit": -1}, "1 or more"),
    ):
        with pytest.raises(BadInput, match=said):
            names(**bad)


@pytest.mark.slow
def test_the_command_films_a_committed_card_from_its_replay():
    for file in (ROOT / "scorecards" / "mujoco-reach-realtime").glob("bc.*"):
        shutil.copy(file, ".")
    [video] = hylo("bench", "video", "bc.json", "--failures", "--limit", 1).stdout.splitlines()
    assert video.startswith("runs/videos/mujoco-reach-realtime-bc-") and video.endswith("-failure.mp4")
    assert len(frames(video)[0]) == 151
    assert "--limit must be 1 or more" in hylo("bench", "video", "bc.json", "--limit", 0, status=2).stderr


@pytest.mark.slow
def test_metaworld_is_filmed_from_a_replay(monkeypatch):
    use_metaworld(monkeypatch)
    card, path = run_protocol(
        protocol := small_metaworld(seeds=1), "baseline.metaworld_expert", "p", workers=1
    )
    attach_replay(path)
    shutil.rmtree("runs")
    seen, rate = frames(write_videos(protocol, path)[0])
    assert (len(seen), rate) == (-(-card.metrics["steps_mean"] // 4) + 1, 20)
    assert seen[0].std() > 20 and np.abs(seen[-1] - seen[0]).max() > 50


@pytest.mark.slow
def test_a_video_shows_what_the_policy_was_shown():
    blind = under(gym_protocol({"camera": True}, heldout=1), ("freeze", {"inputs": ["camera"]}))
    pictures, _ = frames(filmed(blind, double("Script", chunks=[[1, 0]]))[1][0])
    assert len(pictures) == 4 and pictures.max() < 8  # the camera itself grows brighter with each step

    misled = under(small_reach(1), ("blank", {"inputs": ["target_pos[0]"]}))
    halves = np.split(frames(filmed(misled, ik(0.5))[1][0])[0][0], 2, axis=1)
    is_red = [[half[pixel(x, 0.2)][0] > 2 * half[pixel(x, 0.2)][1] for x in (0.35, 0)] for half in halves]
    assert is_red == [[True, False], [False, True]]
