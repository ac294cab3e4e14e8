"""`hylo bench trace`: the list, the steps and the picture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from hylo.bench import list_episodes, plot_episode, read_episode, run_protocol, run_shard
from hylo.core.errors import BadInput
from hylo.tools import trace_plot
from hylo.tools.trace import episode_json, episode_text
from support import DOUBLES, changed, double, hylo, ik, small_reach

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
    scene = np.asarray(Image.open(path).convert("RGB"))[84:564, 40:520]
    return int((scene == ImageColor.getrgb(colour)).all(axis=2).sum())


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


def test_an_episode_whose_simulator_never_started(monkeypatch):
    def broken(*_):
        raise OSError("no\x1b[2J scene")

    monkeypatch.setattr("hylo.envs.arm.reach.PlanarReach.reset", broken)
    run = run_shard(small_reach(1), ik(0.3), "p", shard=(1, 1))
    assert "no\\x1b[2J scene" in episode_text(read_episode(run, "fixed#20000"))
    plot_episode(run, "fixed#20000", "plot.png")
    assert not pixels("plot.png", trace_plot.PATH)


def test_bad_input():
    card, path = run_protocol(small_reach(2), ik(0.3), "p")
    with pytest.raises(BadInput, match=r"could be .*fixed#20001, .*random#20001"):
        read_episode(path, "20001")
    with pytest.raises(BadInput, match="no episode '1' among"):
        read_episode(path, "1")
    with pytest.raises(BadInput, match=r"ends in one of \.png"):
        plot_episode(path, "fixed#20000", "plot.svg")
    with pytest.raises(BadInput, match="no run folder"):
        list_episodes("runs")
    other, _ = run_protocol(small_reach(2), ik(0.1), "other")
    shutil.rmtree(card.run_dir)
    Path(other.run_dir).rename(card.run_dir)
    with pytest.raises(BadInput, match="this card's run is not here"):
        list_episodes(path)
