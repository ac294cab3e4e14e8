"""`hylo bench trace`: the list, the steps and the picture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from hylo.bench import (
    attach_replay,
    list_episodes,
    plot_episode,
    read_episode,
    run_protocol,
    run_shard,
    write_videos,
)
from hylo.core.errors import BadInput
from hylo.tools import trace_plot
from hylo.tools.trace import episode_json, episode_text
from support import DOUBLES, changed, double, hylo, ik, small_reach, write_protocol
from support.peers import gym_protocol

REALTIME = {"mode": "realtime", "latency_s": 0.5}


def point(action, **env):
    """The folder of a run of one episode, which need not be scored."""
    protocol = changed(
        "mujoco-reach",
        benchmark={"type": f"{DOUBLES}:PointBenchmark"},
        env={"type": f"{DOUBLES}:Point", "params": env},
        trace={},
    )
    return run_shard(protocol, double("Returns", action=action), "p", shard=(1, 1))


def pixels(path, colour):
    """How many pixels of the view from above have this colour."""
    scene = np.asarray(Image.open(path).convert("RGB"), int)[:, :700]
    return int((abs(scene - ImageColor.getrgb(colour)) <= 1).all(axis=2).sum())


@pytest.mark.slow
def test_the_command_lists_prints_and_draws():
    protocol = small_reach(2, timing=REALTIME, safety={"max_delta": 0.3})
    card, path = run_protocol(protocol, double("RepeatedIK", chunk=16), "p")
    listing = [line.split() for line in hylo("bench", "trace", card.run_dir).stdout.splitlines()[1:]]
    assert {row[0]: int(row[2]) for row in listing} == card.evidence.steps

    key, _, steps, holds, interventions, *_ = listing[-1]
    text = hylo("bench", "trace", path, key, "--plot", "new/plot.png").stdout
    rows = text.partition("\nstep ")[2].splitlines()[1:]
    assert [int(row.split()[0]) for row in rows] == list(range(int(steps) + 1))
    assert sum("hold" in row for row in rows) == int(holds) >= 10
    assert sum("intervention on" in row for row in rows) == int(interventions) > 0
    for colour in (trace_plot.PATH, trace_plot.HOLD, trace_plot.INTERVENTION):
        assert pixels("new/plot.png", colour)
    assert listing[0][0] in hylo("bench", "trace", path, "--plot", "all.png", status=2).stderr


@pytest.mark.slow
def test_an_untroubled_episode_shows_no_marks_and_the_table_shows_its_pads():
    _, path = run_protocol(changed("mujoco-table", safety={}), "composable.object_reach", "p")
    plot_episode(path, "_direct#20000", "plot.png")
    assert not pixels("plot.png", trace_plot.HOLD) and not pixels("plot.png", trace_plot.INTERVENTION)
    for purple_orange_red in ("#8c33bf", "#f27f19", "#d81919"):
        assert pixels("plot.png", purple_orange_red) > 100


def test_steps_show_the_action_that_ran_beside_the_one_proposed():
    trace = read_episode(point([2, 0.5, 0], goal=2), "0")
    assert episode_text(trace).splitlines()[-3:] == [
        "0      0.000  0.000   1.000  0.500  0.000  intervention on 2.000 0.500 0.000",
        "1      1.000  0.500   1.000  0.500  0.000  intervention on 2.000 0.500 0.000",
        "2      2.000  1.000                        success",
    ]
    data = json.loads(json.dumps(episode_json(trace), allow_nan=False))
    assert data["trace"]["executed"] == [[1, 0.5, 0], [1, 0.5, 0], [None] * 3]
    assert not [name for name in data["trace"] if name.startswith("image")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "env", "shown"),
    [
        (["nan", 0, 0], {}, "intervention on nan 0.000 0.000, safety_abort"),
        ("\x1b[2J", {}, "the policy returned"),
        ([0, 0, 0], {"faulty": [0], "outage": "."}, "the simulator is down"),
        ([0, 0, 0], {"diverging": [0]}, "the simulation diverged"),
    ],
)
def test_episodes_that_went_wrong_can_be_read_and_drawn(action, env, shown):
    run = point(action, **env)
    assert shown in episode_text(read_episode(run, "point#0"))
    plot_episode(run, "point#0", "plot.jpg")
    assert Image.open("plot.jpg").format == "JPEG"


@pytest.mark.slow
def test_an_episode_whose_simulator_never_started(monkeypatch):
    def broken(*_):
        raise OSError("no\x1b[2J scene")

    monkeypatch.setattr("hylo.envs.arm.reach.PlanarReach.reset", broken)
    run = run_shard(small_reach(1), ik(0.3), "p", shard=(1, 1))
    assert "no\\x1b[2J scene" in episode_text(read_episode(run, "fixed#20000"))
    plot_episode(run, "fixed#20000", "plot.png")
    assert not pixels("plot.png", trace_plot.GREY)


def test_bad_input():
    card, path = run_protocol(small_reach(2), ik(0.3), "p")
    with pytest.raises(BadInput, match=r"could be .*fixed#20001, .*random#20001"):
        read_episode(path, "20001")
    with pytest.raises(BadInput, match="no episode '1' among"):
        read_episode(path, "1")
    with pytest.raises(BadInput, match=r"ends in one of \.png"):
        plot_episode(path, "fixed#20000", "plot.gif")
    with pytest.raises(BadInput, match="no run folder"):
        list_episodes("runs")
    other, _ = run_protocol(small_reach(2), ik(0.1), "other")
    shutil.rmtree(card.run_dir)
    Path(other.run_dir).rename(card.run_dir)
    with pytest.raises(BadInput, match="this card's run is not here"):
        list_episodes(path)


def table(text):
    return [line.split() for line in text.partition("\n\n")[2].splitlines()]


def test_any_part_of_a_wide_state_and_the_score():
    benchmark = {"type": "mujoco/table-v0", "split": "heldout", "params": {"heldout": 1}}
    _, path = run_protocol(changed("mujoco-table", benchmark=benchmark), "composable.object_reach", "p")
    trace = read_episode(path, "_direct#20000")
    colours = trace.arrays["state.obj_rgb"][0].ravel()
    assert "obj_rgb has 9 numbers; --state 'obj_rgb[4:]' shows the rest" in episode_text(trace)
    assert "obj_rgb[:4]" in table(episode_text(trace))[0]
    head, first, *_ = table(episode_text(trace, ["obj_rgb[4:]", "obj_rgb[0]", "privileged.target_pad"]))
    assert head == [
        "step",
        "obj_rgb[4:]",
        "obj_rgb[0]",
        "privileged.target_pad",
        "touched",
        "goal_distance",
        "action",
        "event",
    ]
    assert list(map(float, first[1:8])) == [
        *colours[4:],
        colours[0],
        trace.arrays["privileged.target_pad"][0],
    ]
    for state, said in (
        ("obj_rbg", "did you mean 'obj_rgb'"),
        ("obj_rgb[9]", r"inside \[0:9\]"),
        ("qpos[", "unknown"),
    ):
        with pytest.raises(BadInput, match=said):
            episode_text(trace, [state])

    _, path = run_protocol(
        gym_protocol({"score": {"info": "distance"}}), double("Script", chunks=[[0.2, 0]]), "p"
    )
    assert list_episodes(path)[0]["score"] == pytest.approx(0.6)
    assert [row[3] for row in table(episode_text(read_episode(path, "20000")))[2:5]] == [
        "2.800",
        "2.600",
        "2.400",
    ]
    plot_episode(path, "20000", "plot.svg", states=["arm.x[0]"])
    assert all(
        f"<!-- {label} -->" in Path("plot.svg").read_text() for label in ("arm.x[0]", "score", "action")
    )


def without_its_run(protocol, policy, out="."):
    card, path = run_protocol(protocol, policy, "p", out, workers=1)
    before = {key: read_episode(path, key) for key in card.episodes}
    attach_replay(path)
    shutil.rmtree(Path(out, "runs"))
    return path, before


class Stumbles:
    def act_batch(self, obs):
        assert obs.step < 10 or obs.state["target_pos"][0, 0] == 0.35
        return np.sin(np.arange(32.0) + obs.step).reshape(1, 16, 2).repeat(len(obs.rows), 0)


def test_a_replay_gives_the_trace_that_the_run_had(caplog):
    protocol = small_reach(2, timing=REALTIME, safety={"max_delta": 1.5})
    write_protocol(Path("protocols/small.yaml"), protocol)
    path, before = without_its_run(protocol, Stumbles())
    assert {trace.record.status for trace in before.values()} == {"failure", "error"}
    for listed, (key, (record, arrays)) in zip(list_episodes(path), before.items(), strict=True):
        again = read_episode(path, key)
        assert again.record[:8] == record[:8] and again.arrays.keys() == arrays.keys()
        assert all(np.array_equal(again.arrays[name], arrays[name], True) for name in arrays)
        assert (listed["status"], listed["steps"], listed["holds"]) == (record.status, record.steps, None)
    assert "its card says" not in caplog.text

    stated = json.loads(path.read_text())
    key = next(iter(before))
    stated["episodes"][key] = 1.0
    path.write_text(json.dumps(stated))
    assert read_episode(path, key).record.status == "failure" and "but its card says success" in caplog.text
    stated["code"]["evidence"]["chunks"] = "0" * 64
    path.write_text(json.dumps(stated))
    with pytest.raises(BadInput, match="not those of its card"):
        read_episode(path, key)


def test_a_strangers_card_never_gets_its_own_protocol_run(tmp_path):
    source = "from support.doubles import Point\n"
    (tmp_path / "theirs").mkdir()
    (simulator := tmp_path / "theirs" / "sim.py").write_text(
        source + "def make(): open('ran', 'w').close(); return Point()"
    )
    protocol = changed(
        "mujoco-reach", name="theirs", benchmark=double("PointBenchmark"), env={"type": f"{simulator}:make"}
    )
    file = write_protocol(Path("theirs/protocols/theirs.yaml"), protocol)
    path, _ = without_its_run(protocol, double("Returns", action=[1, 0, 0]), "theirs")
    Path("ran").unlink()
    assert list_episodes(path)[0]["key"] == "point#0"
    for call in (lambda: read_episode(path, "0"), lambda: write_videos(None, path)):
        with pytest.raises(BadInput, match="neither installed nor this repository's"):
            call()
    assert not Path("ran").exists()
    with pytest.raises(BadInput, match="another protocol"):
        read_episode(path, "0", protocol="mujoco-reach")
    assert read_episode(path, "0", protocol=file).record.steps > 0 and Path("ran").exists()
