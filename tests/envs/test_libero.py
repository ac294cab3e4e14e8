"""What LIBERO's benchmark, files and scripted policy do without the simulator."""

import io
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hylo.bench import load_protocol
from hylo.core.environment import ActionSpace, Task
from hylo.core.errors import BadInput, InfraFault
from hylo.core.policy import Episode, Observation
from hylo.envs.libero import simulator
from hylo.envs.libero.recipe import LiberoRecipe
from hylo.envs.libero.simulator import Libero
from hylo.envs.libero.starts import read_starts
from hylo.envs.libero.tasks import LiberoBenchmark
from hylo.policies.libero_scripted import LiberoScripted

STARTS = np.arange(150.0).reshape(50, 3)


@pytest.mark.parametrize(
    ("suite", "count", "limit"),
    [
        ("libero_10", 10, 520),
        ("libero_spatial", 10, 280),
        ("libero_object", 10, 280),
        ("libero_goal", 10, 300),
        ("libero_90", 90, 400),
    ],
)
def test_suites_have_their_tasks_and_step_limits(suite, count, limit):
    tasks = LiberoBenchmark(suite).tasks()
    assert len({task.id for task in tasks}) == count
    assert {task.max_steps for task in tasks} == {limit}
    assert all(task.id == f"libero/{suite}/{task.params['name']}" for task in tasks)


@pytest.mark.parametrize(("suite", "limit"), [("spatial", 220), ("object", 280), ("goal", 300)])
def test_the_short_suites_are_played_as_papers_do(suite, limit):
    tasks, seeds = load_protocol(f"libero-{suite}").episodes()
    assert [task.id for task in tasks] == [task.id for task in LiberoBenchmark(f"libero_{suite}").tasks()]
    assert ({task.max_steps for task in tasks}, list(seeds)) == ({limit}, list(range(50)))


def test_chosen_tasks_keep_liberos_order():
    assert [task.id for task in LiberoBenchmark("libero_10", [8, 2]).tasks()] == [
        "libero/libero_10/KITCHEN_SCENE3_turn_on_the_stove_and_put_the_moka_pot_on_it",
        "libero/libero_10/KITCHEN_SCENE8_put_both_moka_pots_on_the_stove",
    ]


@pytest.mark.parametrize(
    ("params", "split", "seeds"),
    [
        ({}, "validation", range(25)),
        ({}, "heldout", range(25, 50)),
        ({"n_validation": 0, "n_heldout": 50}, "heldout", range(50)),
        ({"n_validation": 3, "n_heldout": 2}, "heldout", range(3, 5)),
        ({"protocol": "rsi"}, "search", range(20)),
        ({"protocol": "rsi"}, "search_val", range(20, 30)),
        ({"protocol": "rsi"}, "gate", range(30, 40)),
        ({"protocol": "rsi"}, "gate_r2", range(130, 140)),
        ({"protocol": "rsi"}, "heldout", range(40, 50)),
    ],
)
def test_splits(params, split, seeds):
    assert list(LiberoBenchmark(**params).seeds(split)) == list(seeds)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"suite": "libero-10"}, "did you mean 'libero_10'"),
        ({"protocol": "rs"}, "did you mean 'rsi'"),
        ({"n_heldout": 26}, "at most 50"),
        ({"n_validation": -1}, "from 0 up"),
        ({"max_steps": 0}, "1 or more"),
        ({"task_indices": [10]}, "from 0 to 9"),
        ({"task_indices": [-1]}, "from 0 to 9"),
        ({"task_indices": [1, 1]}, "different numbers"),
        ({"task_indices": []}, "leave it out"),
    ],
)
def test_bad_params_are_explained(params, message):
    with pytest.raises(BadInput, match=message):
        LiberoBenchmark(**params)


def test_listing_episodes_imports_no_simulator():
    code = (
        "import sys; from hylo.envs.libero.tasks import LiberoBenchmark; LiberoBenchmark().tasks();"
        "print(sorted({'libero', 'robosuite', 'mujoco', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_without_libero_the_env_says_how_to_get_it():
    with pytest.raises(BadInput, match="hylo bench setup libero"):
        Libero().describe(LiberoBenchmark().tasks()[0])


@pytest.mark.parametrize("package", ["hf-libero", "robosuite", "mujoco"])
def test_only_the_pinned_simulator_is_trusted_with_the_lean_step(monkeypatch, package):
    versions = dict(line.split("==") for line in LiberoRecipe.requirements if "==" in line)
    monkeypatch.setattr(simulator, "_files", lambda task: (None, None))
    monkeypatch.setattr(simulator, "installed_versions", lambda *_: versions)
    task = LiberoBenchmark().tasks()[0]
    versions["numpy"] = "2.0.0"
    assert Libero().describe(task).block_size >= 16
    versions[package] = "9.9"
    for call in (Libero().describe, lambda task: Libero().reset(task, [0], False)):
        with pytest.raises(BadInput, match=f"has {package} 9.9.*hylo bench setup libero"):
            call(task)


def test_a_task_cannot_name_a_file_outside_the_suites():
    with pytest.raises(BadInput, match="cannot run the task"):
        Libero().describe(Task("x", 1, {"suite": "libero_10", "name": "../../elsewhere"}))


def starts_file(value):
    pickled = pickle.dumps(value, protocol=2).replace(b"numpy._core", b"numpy.core")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", pickled)
    return buffer.getvalue()


def test_starts_are_read_without_torch(tmp_path):
    (tmp_path / "starts").write_bytes(starts_file(STARTS))
    assert np.array_equal(read_starts(tmp_path / "starts", 50), STARTS)


def test_a_starts_file_runs_no_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "starts").write_bytes(starts_file(Touches()))
    with pytest.raises(InfraFault, match="no part of an array"):
        read_starts(tmp_path / "starts", 50)
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("value", "message"),
    [(STARTS[:49], "not 50 states"), (STARTS.ravel(), "not 50 states"), (np.zeros((50, 50_000)), "16 MB")],
)
def test_starts_of_the_wrong_size_are_refused(tmp_path, value, message):
    (tmp_path / "starts").write_bytes(starts_file(value))
    with pytest.raises(InfraFault, match=message):
        read_starts(tmp_path / "starts", 50)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_starts_file_never_gives_other_starts(tmp_path_factory, data):
    content = bytearray(starts_file(STARTS))
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged_starts"
    path.write_bytes(content)
    try:
        assert np.array_equal(read_starts(path, 50), STARTS)
    except InfraFault as fault:
        assert str(path) in str(fault)


def episode(task, instruction):
    return Episode(task, instruction, ActionSpace((-1,) * 7, (1,) * 7, (6,)), 20.0, 0)


def test_the_script_holds_still_on_a_task_it_cannot_solve():
    policy = LiberoScripted()
    policy.reset(episode("libero/libero_goal/turn_on_the_stove", "turn on the stove"))
    chunk = policy.act(Observation({}, {}, "turn on the stove", 0, 0.0, {}))
    assert len(chunk) > 21, "it must outlast the realtime protocol's latency"
    assert (chunk == [0, 0, 0, 0, 0, 0, -1]).all()


def test_the_script_refuses_another_simulator():
    with pytest.raises(BadInput, match="only on LIBERO"):
        LiberoScripted().reset(episode("mujoco/planar_reach_fixed", "touch the red target"))
