"""The MuJoCo axes on what draws images, and on simulators that we have no code for."""

import shutil

import numpy as np
import pytest
import yaml

from hylo.bench import BadInput, Scorecard, load_protocol, read_episode, run_protocol, set_runtime, verify
from support import ROOT, RUNTIMES, changed, require
from support.labs import own, scored, start_lab
from support.mujoco_doubles import PUCK
from support.peers import peer_python
from support.stress import at, changes, rig, scene, under

pytestmark = pytest.mark.slow


@pytest.fixture
def fetch_runtime():
    set_runtime("fetch", peer_python("fetch"), {"MUJOCO_GL": "osmesa"})


def fetch(task, max_steps=50, kwargs=None, **env):
    fields = load_protocol(ROOT / "examples/fetch-reach.yaml").model_dump()
    fields["benchmark"]["params"] |= {
        "tasks": [{"id": task, "kwargs": kwargs or {}}],
        "heldout": 2,
        "max_steps": max_steps,
    }
    fields["env"]["params"] |= env
    return changed(
        ROOT / "examples/fetch-reach.yaml",
        name="small",
        rank_by="score",
        benchmark=fields["benchmark"],
        env=fields["env"],
    )


def filmed_scene(camera, habit="rebuilds"):
    base = scene(camera=camera, habit=habit, more=PUCK).model_dump()
    base["env"]["params"]["module"] = str(ROOT / "tests/support/mujoco_doubles.py")
    return changed(scene(), benchmark=base["benchmark"], env=base["env"] | {"remote": {"runtime": "fetch"}})


def bearing(image):
    """Of the red cart from the picture's middle, in degrees."""
    down, right = np.nonzero(image[..., 0] > image[..., 1].astype(int) + 100)
    return np.degrees(np.arctan2(right.mean() - 31.5, 31.5 - down.mean()))


def test_looks_reach_the_images_of_an_observation_from_a_model_that_its_reset_builds(fetch_runtime):
    with rig(base := filmed_scene("above")) as play:
        clean, dim, tinted, turned, again = (
            play(one, 0, [[0, 0]], (0, 1))
            for one in (None, at(base, light=0.25), at(base, colours=1), at(base, camera=40), None)
        )
    assert [changes(clean, one) for one in (dim, tinted, turned, again)] == [{"images"}] * 3 + [set()]
    for frame in (0, 1):
        floor = [one.images["eye"][frame, 0, 0] for one in (clean, dim, tinted)]
        assert floor[0].tolist() == [204] * 3 and floor[1].tolist() == [51] * 3  # 0.8 of white, and 0.2
        assert len(set(floor[2])) == 3
        assert bearing(clean.images["eye"][frame]) == pytest.approx(0, abs=1)
        assert abs(bearing(turned.images["eye"][frame])) == pytest.approx(40, abs=1)
    assert np.array_equal(*tinted.images["eye"][:, 0, 0])
    with pytest.raises(BadInput, match="from a camera that is not on the robot"):
        run_protocol(at(filmed_scene("riding"), camera=40), "baseline.random", "p", workers=1)
    with pytest.raises(BadInput, match="goes by its own images"):
        run_protocol(
            at(filmed_scene("above", "judges by sight"), light=0.5), "baseline.random", "p", workers=1
        )


def test_fetch(fetch_runtime):
    base = fetch("FetchSlide-v4", kwargs={"width": 48, "height": 48}, camera=True)
    still, kick = [[0, 0, 0, 0]] * 5, ("push", {"levels": [0.3], "step": 1})
    with rig(base) as play:
        clean, dim, turned, pushed, slippery, again = (
            play(one, 3, still, (0,))
            for one in (
                None,
                at(base, light=0.5),
                at(base, camera=20),
                under(base, kick),
                under(base, kick, ("friction", {"levels": [0.5]})),
                None,
            )
        )
        with pytest.raises(BadInput, match="mocap body"):
            play("strength", 3, still)
    assert [changes(clean, one) for one in (dim, turned, again)] == [{"images"}, {"images"}, set()]
    dimmed = dim.images["camera"] / np.maximum(clean.images["camera"], 1)  # the sky needs no light
    assert np.quantile(dimmed, 0.1) == pytest.approx(0.5, abs=0.05)
    for episode, friction in ((pushed, 0.1), (slippery, 0.05)):
        speeds = np.linalg.norm(episode.state["observation"][:, 14:16], axis=1) / 0.04
        # A pyramid stands for the cone of friction, and gives only 0.7 of it along a diagonal.
        assert 0.6 < (0.3 - speeds[5]) / 0.16 / (friction * 9.81) < 1


def test_a_dm_control_card_verifies(fetch_runtime):
    base = fetch("dm_control/cartpole-balance-v0", 8, module="shimmy", success_key=None, gripper=[])
    joined = changed(at(base, mass=4, strength=0.5, push=0.5), name="small+all")
    start_lab(base, joined)
    card = scored(own("Script", chunks=[[1]]), "ahead", joined.name, workers=1)
    gains = np.diff(
        read_episode(card, next(iter(Scorecard.load(card).episodes))).arrays["state.velocity"][:, 0]
    )
    # 10 N on a cart of 1 kg, and a quarter of its upright pole of 0.1 kg, for 0.01 s.
    assert gains[:2] == pytest.approx(0.5 * 10 / (4 * 1.025) * 0.01, 0.03)
    assert abs(gains[2] - gains[1]) == pytest.approx(0.5, 0.01)
    verified = verify([card], cache="cache")
    assert verified.passed and [trust.level for trust in verified.levels.values()] == ["replayed"]


def test_robosuites_lift():
    require((profile := RUNTIMES / "libero" / "profile.yaml").exists(), "libero")
    runtime = yaml.safe_load(profile.read_text())["runtimes"]["libero-sim"]
    set_runtime("robosuite", runtime["python"], runtime["env"])
    shutil.copytree(ROOT / "examples", "examples")
    benchmark = load_protocol(example := "examples/robosuite-lift.yaml").model_dump()["benchmark"]
    benchmark["params"] |= {"heldout": 2, "max_steps": 40}
    weak = under(changed(example, benchmark=benchmark), ("strength", {"levels": [1, 0.3]}))
    card, _ = run_protocol(weak, "examples/lift_script.py:GraspAndLift", "script", workers=1)
    assert list(card.episodes.values()) == [1, 0]
