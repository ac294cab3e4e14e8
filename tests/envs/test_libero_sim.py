"""Real LIBERO episodes, in the runtime that .ci/install/libero.sh builds."""

import json
import os
import subprocess

import numpy as np
import pytest
import yaml

from hylo.bench import attach_replay, load_protocol, read_episode, run_protocol
from hylo.core.environment import DIVERGED, RUNNING
from hylo.core.scorecard import Scorecard
from support import ROOT, RUNTIMES, SUPPORT, changed, hylo, measured, require, write_protocol
from support.stand_in import serving

pytestmark = pytest.mark.slow

PROFILE = RUNTIMES / "libero" / "profile.yaml"
WITH_LIBERO = {"HYLO_PROFILE": str(PROFILE)}
CARD = "scorecards/one-start/scripted.json"
TASK_7 = (
    "libero/libero_10/LIVING_ROOM_SCENE1_put_both_the_alphabet_soup_and_the_cream_cheese_box_in_the_basket"
)


@pytest.fixture(scope="module")
def runtime():
    require(PROFILE.exists(), "LIBERO")
    return yaml.safe_load(PROFILE.read_text())["runtimes"]["libero-sim"]


@pytest.fixture(scope="module")
def probe(runtime, tmp_path_factory):
    """Short episodes of task 3, whose cabinet is placed at random, all from one simulator."""
    out = tmp_path_factory.mktemp("probe")
    subprocess.run(
        [runtime["python"], SUPPORT / "libero_probe.py", out],
        env=os.environ | runtime["env"] | {"PYTHONPATH": str(ROOT / "runner")},
        cwd=out,
        stdin=subprocess.DEVNULL,
        timeout=600,
        check=True,
    )
    episodes = {path.stem: dict(np.load(path)) for path in out.glob("*.npz")}
    return (
        episodes | json.loads((out / "facts.json").read_text()) | {"files": {p.name for p in out.iterdir()}}
    )


def differences(part, whole):
    assert part
    return [key for key in part if part[key].tobytes() != whole[key].tobytes()]


def test_an_episode_is_the_same_whatever_ran_before(probe):
    assert differences(probe["fresh"], probe["every_step"]) == []
    assert "privileged/white_cabinet_1_pos/0" in differences(probe["fresh"], probe["other"])


def test_states_and_images_are_those_of_stock_libero(probe):
    assert differences(probe["stock"], probe["every_step"]) == []
    for camera in ("agentview", "wrist"):
        first, last = (probe["every_step"][f"images/{camera}/{step}"] for step in (0, 6))
        assert first.dtype == np.uint8 and first.std() > 10 and (first != last).any()


def test_skipped_rendering_changes_no_state_and_no_image(probe):
    assert differences(probe["some_steps"], probe["every_step"]) == []
    assert {key[-1] for key in probe["some_steps"] if key.startswith("images/")} == {"0", "3", "6"}


def test_seeds_fifty_apart_share_a_stored_start_but_not_the_fixtures(probe):
    def apart(episode, name):
        return np.linalg.norm(probe[episode][f"privileged/{name}/0"] - probe["fresh"][f"privileged/{name}/0"])

    assert apart("wrapped", "wine_bottle_1_pos") < 1e-6 < apart("other", "wine_bottle_1_pos")
    assert apart("wrapped", "white_cabinet_1_pos") > 1e-4


def test_frames_are_as_described(probe):
    first = probe["every_step"]
    for kind, shapes in probe["shapes"].items():
        found = {key: list(first[key].shape) for key in first if key.startswith(kind) and key.endswith("/0")}
        assert found == {f"{kind}/{name}/0": shape for name, shape in shapes.items()}
    assert probe["instruction"] == "put the black bowl in the bottom drawer of the cabinet and close it"


def test_the_axis_angle_keeps_the_quaternions_sign(probe):
    frames = [(probe[name], step) for name in ("fresh", "other") for step in range(7)]
    quats = np.array([frame[f"state/eef_quat/{step}"] for frame, step in frames])
    turns = np.array([frame[f"state/eef_axis_angle/{step}"] for frame, step in frames])
    angles = np.linalg.norm(turns, axis=1, keepdims=True)
    assert (quats[:, 3] < 0).any()
    assert np.hstack([turns / angles * np.sin(angles / 2), np.cos(angles / 2)]) == pytest.approx(quats)


def test_a_grasp_gives_the_stock_loops_bits_alone_and_beside_others(probe):
    assert probe["bowl"]["differences"] == {}
    assert probe["bowl"]["grasped"]


def test_so_does_a_perturbed_episode_whose_neighbour_lights_its_stove(probe):
    assert probe["stove"]["differences"] == {}
    assert probe["stove"]["touched"] and probe["stove"]["solved"] and probe["stove"]["drawn"]


def test_each_episode_of_a_block_is_staged_with_its_own_fixtures(probe):
    block = probe["block"]
    assert block["instructions"] == 2
    assert block["staged"] == block["cabinets"] and block["cabinets"][0] != block["cabinets"][1]


def test_divergence_ends_one_episode_and_leaves_no_log_file(probe):
    assert probe["block"]["outcomes"] == [RUNNING, DIVERGED]
    assert probe["block"]["joint_pos"] == probe["fresh"]["state/joint_pos/1"].tolist()
    assert "MUJOCO_LOG.TXT" not in probe["files"]


def test_a_reset_that_cannot_succeed_ends_and_the_next_recovers(probe):
    assert probe["faults"] == [
        "InfraFault: LIBERO could not place its objects in 0.2 s: no room",
        "OSError: a mesh is gone",
    ]
    assert differences(probe["recovered"], probe["every_step"]) == []


def scripted_card(folder, builtin, image_every, policy):
    """A built-in protocol cut down to the first start of one task, and its scripted policy's card."""
    params = {"suite": "libero_10", "task_indices": [7], "n_validation": 1}
    protocol = changed(
        builtin,
        name="one-start",
        benchmark={"type": "libero", "split": "validation", "params": params},
        trace={"image_every": image_every},
    )
    path = write_protocol(folder / "protocols" / "one-start.yaml", protocol)
    hylo("bench", "run", path, "--policy", policy, "--name", "scripted", cwd=folder, env=WITH_LIBERO)
    return Scorecard.load(folder / CARD)


@pytest.fixture(scope="module")
def solved(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sync")
    # Named like a user's own policy, which verify must replay since it may not run it.
    (folder / "mine.py").write_text("from hylo.policies.libero_scripted import LiberoScripted")
    policy = "mine.py:LiberoScripted"
    return folder, scripted_card(folder, "libero-10-heldout", image_every=100, policy=policy)


def test_the_script_solves_a_task_and_its_card_says_how(solved):
    _, card = solved
    assert card.episodes == {f"{TASK_7}#0": 1.0}
    assert 150 < card.metrics["steps_mean"] < 350
    assert card.code["evidence"]["privileged"] is True
    assert card.code["packages"]["hf-libero"] == "0.1.6"


def test_its_measures_follow_the_two_objects_into_the_basket(solved):
    folder, card = solved
    measures = {name: values[f"{TASK_7}#0"] for name, values in card.evidence.measures.items()}
    assert (measures["moved"], measures["goal_share"], measures["moved_other"]) == (1, 1, 0)
    trace = read_episode(folder / CARD, f"{TASK_7}#0").arrays
    share = trace["measures.goal_share"].tolist()
    assert share[0] == 0 and 10 < trace["measures.moved"].argmax() < share.index(0.5) < share.index(1)


def test_the_script_solves_it_in_realtime_after_holding(solved, tmp_path):
    card = scripted_card(
        tmp_path, "libero-10-heldout-realtime", image_every=0, policy="baseline.libero_scripted"
    )
    assert card.episodes == {f"{TASK_7}#0": 1.0}
    assert card.metrics["holds_mean"] >= 10
    assert card.code["evidence"]["starts"] == solved[1].code["evidence"]["starts"]


def test_its_recorded_actions_verify_the_card(solved, tmp_path):
    folder, _ = solved
    attach_replay(folder / CARD)
    done = hylo("bench", "verify", CARD, "--cache", tmp_path, cwd=folder, env=WITH_LIBERO)
    assert done.stdout.split()[:2] == ["replayed", CARD]


def test_episodes_in_flight_on_a_server_are_those_played_alone(runtime, monkeypatch):
    def model(obs, memory):  # uneven chunks, so that the episodes drift apart
        return np.tile(np.sin(900 * obs["joint_pos"]), (2 + int(1e5 * obs["eef_pos"][0]) % 5, 1))

    monkeypatch.setenv("HYLO_PROFILE", str(PROFILE))
    params = {"suite": "libero_goal", "task_indices": [0], "n_validation": 3, "max_steps": 20}
    benchmark = {"type": "libero", "split": "validation", "params": params}
    protocol = changed("libero-goal+blind+delay", benchmark=benchmark, trace={"image_every": 0})
    with serving(model) as server:
        together, alone = (run_protocol(protocol, server.spec(concurrency=n), "p")[0] for n in (3, 1))
    assert measured(together) == measured(alone) and together.metrics["n_scored"] == 3


@pytest.mark.parametrize(
    ("suite", "index", "instruction"),
    [
        ("spatial", 2, "pick up the black bowl from table center and place it on the plate"),
        ("object", 7, "pick up the milk and place it in the basket"),
        ("goal", 7, "turn on the stove"),
    ],
)
def test_the_short_suites_play(runtime, monkeypatch, suite, index, instruction):
    monkeypatch.setenv("HYLO_PROFILE", str(PROFILE))
    benchmark = load_protocol(f"libero-{suite}").benchmark.model_dump()
    benchmark["params"] |= {"task_indices": [index], "n_heldout": 2, "max_steps": 5}
    protocol = changed(f"libero-{suite}", name="short", benchmark=benchmark, trace={"image_every": 0})
    card, path = run_protocol(protocol, "baseline.random", "random", workers=1)
    assert list(card.episodes.values()) == [0.0, 0.0]
    first, second = (read_episode(path, key) for key in card.episodes)
    assert (first.record.instruction, first.record.steps) == (instruction, 5)
    assert first.record.start != second.record.start
    assert np.ptp(first.arrays["state.eef_pos"], axis=0).max() > 1e-3
