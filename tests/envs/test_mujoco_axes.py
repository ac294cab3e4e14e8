"""The axes of any MuJoCo simulator, against physics that can be worked out by hand."""

import math

import gymnasium
import mujoco
import numpy as np
import pytest

from hylo.bench import BadInput, Scorecard, read_episode, run_protocol, stress
from hylo.core.plugins import Spec, build
from hylo.core.variant import FURTHER_AXES
from support import SUPPORT, changed, double, ik, point, small_reach
from support.mujoco_doubles import DT, PUCK
from support.peers import gym_protocol
from support.stress import at, changes, rig, scene, under

DOUBLES = SUPPORT / "mujoco_doubles.py"
FULL_AHEAD = f"{DOUBLES}:FullAhead"
AHEAD, STILL = [[1, 0]] * 10, [[0, 0]] * 40
SERVO = '<position joint="x" kp="100" kv="30" {}/>'
MOCAP = {
    "more": '<body name="lead" mocap="true" pos="0 0.5 0.5"/>',
    "extra": '<equality><weld body1="lead" body2="cart"/></equality>',
}


def played(base, actions, seed=0, drawn=(), **levels):
    """An episode under these axes, which must start as the clean one does, and leave that as it was."""
    with rig(base) as play:
        clean, varied, again = (play(one, seed, actions, drawn) for one in (None, at(base, **levels), None))
        assert not changes(varied, play(at(base, **levels), seed, actions, drawn))
    assert not changes(clean, again)
    assert all((varied.state[name][0] == values[0]).all() for name, values in clean.state.items())
    return clean, varied


def test_every_rung_is_in_range():
    for axis in FURTHER_AXES:
        assert (
            build("perturbation", Spec(type=axis.type, params={"levels": list(axis.ladder)})).instance.neutral
            == axis.clean
        )


@pytest.mark.parametrize("habit", ["", "rebuilds", "randomises"])
@pytest.mark.parametrize("levels", [{"mass": 2.5}, {"strength": 0.3}, {"mass": 2.5, "strength": 0.3}])
def test_the_acceleration_is_force_over_mass(habit, levels):
    _, varied = played(scene(habit=habit), AHEAD, seed=1, **levels)
    force = (20 if habit == "randomises" else 10) * levels.get("strength", 1)
    assert varied.state["v"][-1, 0] == pytest.approx(force / (2 * levels.get("mass", 1)) * 10 * DT, 1e-9)


def test_mass_goes_to_the_loose_object_and_spares_the_robot():
    clean, heavy = played(scene(more=PUCK.replace("0.01", "9", 1)), [[1, 1]] * 10, mass=4)
    assert heavy.state["v"][-1, 3] == pytest.approx((10 / 2 - 9.81) * 10 * DT, 1e-9)
    assert np.array_equal(heavy.state["v"][:, 0], clean.state["v"][:, 0])


@pytest.mark.parametrize(
    "thing",
    [
        '<joint type="slide" axis="1 0 0"/><geom size="0.1"/>',
        '<freejoint/><geom size="0.1" contype="0" conaffinity="0"/>',
    ],
)
def test_a_drawer_or_a_marker_is_no_loose_object(thing):
    _, heavy = played(scene(more=f'<body pos="0 0 9">{thing}</body>'), AHEAD, mass=4)
    assert heavy.state["v"][-1, 0] == pytest.approx(10 / 8 * 10 * DT, 1e-9)


@pytest.mark.parametrize(
    "extra", ["", '<tendon><spatial range="0 1.15"><site site="puck"/><site site="peg"/></spatial></tendon>']
)
def test_a_heavier_object_is_the_one_that_mujoco_would_compile(extra):
    """With the clean one's derived constants it would sink into the floor, and stretch its string."""
    more = PUCK.replace("</body>", '<site name="puck"/></body><site name="peg" pos="-1.1 -0.5 0.01"/>')
    actions = [[0, -0.4]] * 20
    _, heavy = played(scene(more=more, extra=extra, speed=1), actions, mass=7)
    with rig(scene(more=more.replace('mass="0.5"', 'mass="3.5"'), extra=extra, speed=1)) as play:
        assert heavy.state["x"] == pytest.approx(play(None, 0, actions).state["x"], abs=1e-7)


@pytest.mark.parametrize(
    ("parts", "friction"),
    [
        ({}, 0.5),  # the greater of the two
        ({"floor": 'friction="0.15" priority="1"'}, 0.15),
        ({"extra": '<contact><pair geom1="floor" geom2="puck" friction=".3 .3"/></contact>'}, 0.3),
    ],
)
def test_the_sliding_distance_is_v_squared_over_twice_mu_g(parts, friction):
    _, slippery = played(scene(more=PUCK, speed=0.5, **parts), STILL, friction=0.5, mass=3)
    assert slippery.state["x"][-1, 1] == pytest.approx(0.5**2 / (2 * 0.5 * friction * 9.81), 0.04)


@pytest.mark.parametrize(
    "parts",
    [
        {"actuator": SERVO.format('forcerange="-10 10"')},
        {
            "actuator": SERVO.format(""),
            "joints": '<joint name="x" type="slide" axis="1 0 0" actuatorfrcrange="-10 10"/>',
        },
    ],
)
def test_strength_lowers_a_limit_of_force(parts):
    _, weak = played(scene(**parts), AHEAD, strength=0.4)
    assert weak.state["v"][-1, 0] == pytest.approx(4 / 2 * 10 * DT, 1e-9)


def test_a_weaker_servo_keeps_its_target_and_sags_by_its_load_over_its_gain():
    upright = '<joint name="x" type="slide" axis="0 0 1"/>'
    _, weak = played(scene(actuator=SERVO.format(""), joints=upright), [[0.2, 0]] * 150, strength=0.5)
    assert weak.state["x"][-1, 0] == pytest.approx(0.2 - 2 * 9.81 / 50, 1e-3)


def test_a_push_adds_its_speed_once_along_the_ground():
    base, headings = scene(more=PUCK.replace("0.01", "9", 1)), set()
    for seed in range(3):
        clean, pushed = played(base, STILL, seed, push=0.7)
        added = pushed.state["v"] - clean.state["v"]
        assert not added[:26].any() and not added[:, [0, 3, 4, 5, 6]].any()  # half a second is 25 steps
        assert np.linalg.norm(added[26:], axis=1) == pytest.approx(0.7)
        headings.add(round(math.atan2(*added[-1, 1:3]), 3))
    assert len(headings) == 3


def test_a_planar_robot_gets_the_whole_push_in_its_plane():
    base = scene(joints='<joint type="slide" axis="0 0 1"/><joint name="x" type="slide" axis="1 0 0"/>')
    early = under(base, ("push", {"levels": [0.7], "step": 2}))
    with rig(base) as play:
        added = [
            play(early, seed, STILL[:3]).state["v"] - play(None, seed, STILL[:3]).state["v"]
            for seed in range(8)
        ]
    assert {tuple(one[3].round(9)) for one in added} == {(0, 0.7), (0, -0.7)} and not np.array(added)[
        :, :3
    ].any()


@pytest.mark.parametrize(
    ("axis", "kwargs", "said"),
    [
        (
            "push",
            {"joints": '<joint name="x"/>'},
            "no loose object, and its robot cannot move along the ground",
        ),
        (
            "push",
            {"joints": '<joint name="x" type="slide" axis="1 0 0" damping="1e11"/>'},
            "cannot move along",
        ),
        ("push", {"habit": "sets velocities"}, "a push does not show"),
        ("friction", {}, "can touch with friction"),
        (
            "friction",
            {"more": PUCK.replace("0.01", "900", 1)},
            "changes nothing in episodes of random actions$",
        ),
        ("strength", {"actuator": ""}, "has no actuator"),
        ("strength", MOCAP, "pulled along by a mocap body"),
        ("strength", {"habit": "sets gains"}, "itself sets actuator_gainprm"),
        ("mass", {"habit": "plans"}, r"holds 2 MuJoCo models. Give it `hylo_physics\(\)`"),
        ("mass", {"habit": "is kinematic"}, "a step did not advance"),
        ("light", {}, "this protocol has no camera"),
    ],
)
def test_what_cannot_act_is_refused_before_the_run(axis, kwargs, said, tmp_path):
    with pytest.raises(BadInput, match=said):
        run_protocol(at(scene(**kwargs), **{axis: 0.5}), "baseline.random", "p", workers=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("axis", "said"), [("mass", "holds no MjData"), ("light", "images stay as they are")]
)
def test_a_simulator_without_mujoco_is_refused(axis, said):
    with pytest.raises(BadInput, match=said):
        run_protocol(at(gym_protocol({"camera": True}), **{axis: 0.5}), "baseline.random", "p", workers=1)


def test_a_model_that_is_replaced_late_gives_no_clean_episode_under_a_disturbed_name():
    with (
        rig(base := scene(habit="rebuilds late")) as play,
        pytest.raises(BadInput, match="builds a new MuJoCo"),
    ):
        play(at(base, mass=2), 0, AHEAD)


def test_a_push_is_at_right_angles_to_gravity():
    joints = '<joint name="x" type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/>'
    clean, pushed = played(scene(joints=joints, extra='<option gravity="0 -1 0"/>'), STILL, push=0.1)
    assert np.abs(pushed.state["v"][-1] - clean.state["v"][-1]) == pytest.approx([0.1, 0])


def carts(hook):
    return changed(point(40, 6), env={"type": f"{DOUBLES}:Carts", "params": {"hook": hook}})


def assert_masses(card, levels):
    """A cart is done at 0.96 m/s."""
    for key, steps in card.evidence.steps.items():
        mass = 2 * levels[int(key.rpartition("#")[2]) % len(levels)]
        assert steps == math.ceil(0.96 / (10 / mass * DT))


@pytest.mark.parametrize(("hook", "levels"), [(False, [2]), (True, [2]), (True, [1, 2, 3])])
def test_a_plug_ins_episodes_share_a_model_and_each_meet_their_own_level(hook, levels):
    card, _ = run_protocol(under(carts(hook), ("mass", {"levels": levels})), FULL_AHEAD, "p", workers=1)
    assert_masses(card, levels)


def test_stress_takes_one_loaded_simulator_from_axis_to_axis():
    stress(carts(True), FULL_AHEAD, "p", axes=["mass", "strength"], workers=1)
    for name, levels in (("", [1]), ("+mass", [1.25, 2, 4]), ("+strength", [1 / 0.8, 1 / 0.6, 1 / 0.4])):
        assert_masses(Scorecard.load(f"scorecards/point{name}/p.json"), levels)


def test_hoppers_in_one_block_each_have_their_own_mass_and_friction():
    base = gym_protocol(
        {"module": None, "seed_kwarg": None, "success_key": "terminated", "reuse": True},
        tasks=["Hopper-v5"],
        heldout=2,
        max_steps=30,
    )
    mixed = under(base, ("mass", {"levels": [1, 3]}), ("friction", {"levels": [1, 0.1]}))
    _, path = run_protocol(mixed, double("Script", chunks=[[0.1, 0.1, 0.1]]), "p", workers=1)
    for seed, mass, friction in ((20000, 1, 1), (20001, 3, 0.1)):
        env = gymnasium.make("Hopper-v5").unwrapped
        env.model.body_mass[:] *= mass
        env.model.body_inertia[:] *= mass
        env.model.geom_friction[:, 0] *= friction
        mujoco.mj_setConst(env.model, env.data)
        seen = read_episode(path, f"Hopper-v5#{seed}").arrays["state.observation"]
        by_hand = [env.reset(seed=seed)[0], *(env.step(np.full(3, 0.1, np.float32))[0] for _ in seen[1:])]
        assert len(seen) > 20 and seen == pytest.approx(np.array(by_hand), abs=1e-6)


def test_the_arm_moves_alike_in_a_block_and_alone():
    base = small_reach(8)
    runs = [
        run_protocol(under(base, ("mass", {"levels": levels})), ik(0.5), "p", workers=1)[1]
        for levels in ([9], [9, 1])
    ]
    clean, path = run_protocol(base, ik(0.5), "p", workers=1)
    for key in clean.episodes:
        light, heavy, mixed = (read_episode(one, key).arrays["state.qpos"] for one in (path, *runs))
        assert not np.array_equal(light[:3], heavy[:3])
        assert np.array_equal(mixed, light if int(key.rpartition("#")[2]) % 2 else heavy)
