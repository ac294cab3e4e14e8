"""The board from a camera, and the states and cameras that a protocol chooses."""

from contextlib import closing

import numpy as np
import pytest

from hylo.bench import load_protocol, run_protocol
from hylo.catalogue.variants import standard_variants
from hylo.core.environment import ActionSpace, Description
from hylo.core.errors import BadInput
from hylo.engine.simulator import LoadedEnvironment
from hylo.policies.lerobot.features import features
from support.meta_world import small_camera_board, small_metaworld, use_metaworld

BOARD = "metaworld-10-camera"
SMALL = {"image_size": 48, "coarse": True}


def frames(protocol, steps=30):
    """The first task's frames under the same seeded actions. The last one is drawn."""
    job, rng = protocol.job(), np.random.default_rng(0)
    with closing(LoadedEnvironment(job)) as loaded:
        found = [loaded.env.reset(job.tasks[0], [0, 1], False)[0]]
        for left in reversed(range(steps)):
            found.append(loaded.env.step(np.arange(2), rng.uniform(-1, 0.5, (2, 4)), not left))
    return found


def test_the_board_has_the_first_30_goals_of_mt10_for_250_steps():
    board, whole = load_protocol(BOARD), load_protocol("metaworld-10")
    assert board.episode_keys() == [key for key in whole.episode_keys() if int(key.split("#")[1]) < 30]
    assert {task.max_steps for task in board.job().tasks} == {250}
    assert board.digest == "2c5b22556ed3e4e7"


def test_axes_and_probes_follow_what_the_policy_gets():
    board = standard_variants(load_protocol(BOARD))
    assert [name for name, one in board.items() if one.probe] == ["blind", "frozen-camera", "no-instruction"]
    assert board["state-noise"].params["inputs"] == ["hand"]
    own = standard_variants(small_metaworld(env={"states": ["hand", "goal"], "camera": ["gripperPOV"]}))
    assert own["no-goal"].params == {"inputs": ["goal"]}
    assert "light" in own and "no-objects" not in own and own["camera"].played_by == "search"


@pytest.mark.parametrize(
    ("states", "cameras", "expected"),
    [
        ({"hand": 4}, ["corner4"], {"state": 4, "image": 3}),
        ({"observation": 39}, ["corner4"], {"state": 4, "environment_state": 39, "image": 3}),
        (
            {"goal": 3, "hand": 4},
            ["corner", "topview"],
            {"state": 4, "goal": 3, "images.corner": 3, "images.topview": 3},
        ),
    ],
)
def test_lerobot_gets_the_hand_as_its_state(states, cameras, expected):
    shapes, images = {name: (size,) for name, size in states.items()}, dict.fromkeys(cameras, (8, 8, 3))
    description = Description(ActionSpace((-1,), (1,)), 80, shapes, images, packages={"metaworld": "3.1.2"})
    arrays = ({name: np.zeros((1, *shape)) for name, shape in part.items()} for part in (shapes, images))
    named = features(description, *arrays)
    assert {name.removeprefix("observation."): one.shape[-1] for name, one in named.items()} == expected


@pytest.mark.slow
def test_a_policy_gets_the_camera_and_the_hand_and_nothing_else(monkeypatch):
    use_metaworld(monkeypatch)
    seen = []

    class Still:
        def act(self, obs):
            seen.append(obs)
            return np.zeros((50, 4))

    card, _ = run_protocol(small_camera_board(["push-v3"], 1), Still(), "still")
    assert (list(card.evidence.steps.values()), {obs.step for obs in seen}) == ([250], set(range(0, 250, 50)))
    for obs in seen:
        given = {name: array.shape for name, array in (obs.state | obs.images | obs.privileged).items()}
        assert given == {"hand": (4,), "corner4": (96, 96, 3)}
        assert obs.instruction == "push the puck to the goal"


@pytest.mark.slow
def test_only_the_oracle_is_given_what_the_board_hides(monkeypatch):
    use_metaworld(monkeypatch)
    with pytest.raises(BadInput, match=r"baseline\.metaworld_oracle"):
        run_protocol(small_camera_board(["push-v3"]), "baseline.metaworld_expert", "expert")
    oracle, _ = run_protocol(small_camera_board(["push-v3"]), "baseline.metaworld_oracle", "oracle")
    expert, _ = run_protocol(small_metaworld(["push-v3"]), "baseline.metaworld_expert", "expert")
    assert (oracle.evidence.steps, oracle.evidence.privileged) == (expert.evidence.steps, True)


@pytest.mark.slow
def test_coarse_frames_show_the_same_scene_and_leave_the_physics_alone(monkeypatch):
    use_metaworld(monkeypatch)
    chosen = {"states": ["hand", "objects", "goal"], "coarse": True}
    full, coarse = (
        frames(small_metaworld(["pick-place-v3"], env={"camera": "corner4", "image_size": 96} | more))
        for more in ({}, chosen)
    )
    for whole, parts in zip(full, coarse, strict=True):
        joined = np.hstack([parts.state[name] for name in chosen["states"]])
        np.testing.assert_array_equal(joined, whole.state["observation"][:, np.r_[:18, 36:39]])
    apart = np.abs(full[-1].images["corner4"].astype(int) - coarse[-1].images["corner4"])
    assert 0 < apart.mean() < 3
    assert apart[:, 45:, 45:].mean() < 0.5  # the table, the puck and the gripper


@pytest.mark.slow
def test_each_of_several_cameras_draws_as_it_does_alone_and_the_hands_does_not_orbit(monkeypatch):
    use_metaworld(monkeypatch)
    names, orbit = ["gripperPOV", "corner4"], [{"type": "camera", "params": {"levels": [10]}}]
    both, turned = (
        frames(small_metaworld(env=SMALL | {"camera": names}, perturb=perturb), 2)[-1].images
        for perturb in ([], orbit)
    )
    for name in names:
        alone = frames(small_metaworld(env=SMALL | {"camera": name}), 2)[-1].images
        np.testing.assert_array_equal(both[name], alone[name])
    assert [np.array_equal(both[name], turned[name]) for name in names] == [True, False]
