"""LIBERO's suites and its simulator. The simulator runs in a venv of its own: import only NumPy here."""

import json
import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hylo.core.environment import ActionSpace, Description, Floats, Frame, Ints, Task
from hylo.core.errors import BadInput, listed, unknown
from hylo.envs.splits import check_scheme, split_seeds

if TYPE_CHECKING:
    from hylo.envs.libero.loaded_task import LoadedTask

N_STARTS = 50
HZ = 20
IMAGE_SIZE = 256
CAMERAS = {"agentview": "agentview", "wrist": "robot0_eye_in_hand"}

_STATE = {"eef_pos": (3,), "eef_quat": (4,), "eef_axis_angle": (3,), "gripper_qpos": (2,), "joint_pos": (7,)}
_RSI = {"search": range(20), "search_val": range(20, 30), "gate": range(30, 40), "heldout": range(40, 50)}
_PACKAGES = ("hf-libero", "robosuite", "bddl", "mujoco", "numpy", "numba", "scipy")
_SET_UP = "run `hylo bench setup libero`, and give the protocol's env `remote: {runtime: libero-sim}`"


@cache
def _suites() -> dict[str, Any]:
    """The suites ship with us, so that a board knows a protocol's episodes without LIBERO."""
    suites: dict[str, Any] = json.loads(Path(__file__).with_name("tasks.json").read_bytes())["suites"]
    return suites


class LiberoBenchmark:
    """One of LIBERO's five suites. A seed picks one of each task's 50 stored starts."""

    def __init__(
        self,
        suite: str = "libero_10",
        task_indices: list[int] | None = None,
        protocol: str = "standard",
        n_validation: int = 25,
        n_heldout: int = 25,
    ) -> None:
        check_scheme(protocol)
        if suite not in _suites():
            raise BadInput(unknown("params.suite", suite, _suites()))
        if min(n_validation, n_heldout) < 0 or n_validation + n_heldout > N_STARTS:
            raise BadInput(
                f"params.n_validation is {n_validation} and params.n_heldout is {n_heldout}, but a task has "
                f"{N_STARTS} stored starts: give two counts from 0 up whose sum is at most {N_STARTS}"
            )
        names, max_steps = _suites()[suite]["tasks"], _suites()[suite]["max_steps"]
        chosen = [names[index] for index in _chosen(task_indices, suite, len(names))]
        self._tasks = [Task(f"libero/{suite}/{n}", max_steps, {"suite": suite, "name": n}) for n in chosen]
        standard = {
            "validation": range(n_validation),
            "heldout": range(n_validation, n_validation + n_heldout),
        }
        self._splits = _RSI if protocol == "rsi" else standard

    def tasks(self) -> Sequence[Task]:
        return self._tasks

    def seeds(self, split: str) -> Sequence[int]:
        return split_seeds(self._splits, split, gate_stride=N_STARTS)


def _chosen(indices: list[int] | None, suite: str, count: int) -> Sequence[int]:
    if indices is None:
        return range(count)
    if not indices or len(set(indices)) < len(indices) or not all(0 <= index < count for index in indices):
        raise BadInput(
            f"params.task_indices is [{listed(indices, 10)}]: give one or more different numbers from 0 to "
            f"{count - 1}, or leave it out for all tasks of {suite}"
        )
    return sorted(indices)


class Libero:
    """LIBERO's simulator, one episode at a time. It keeps the last task's scene, which is slow to build."""

    def __init__(self) -> None:
        self._scene: LoadedTask | None = None
        self._task = ""

    def describe(self, task: Task) -> Description:
        _files(task)
        return Description(
            action_space=ActionSpace(low=(-1.0,) * 7, high=(1.0,) * 7, gripper=(6,)),
            hz=float(HZ),
            state=_STATE,
            cameras=dict.fromkeys(CAMERAS, (IMAGE_SIZE, IMAGE_SIZE, 3)),
            packages=_versions(),
        )

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        (seed,) = seeds
        if self._scene is None or self._task != task.id or not self._scene.sound:
            self.close()
            problem, starts = _files(task)
            from hylo.envs.libero.loaded_task import LoadedTask

            self._scene, self._task = LoadedTask(problem, starts), task.id
        instruction = re.sub(r"^[A-Z_]+SCENE\d+_", "", task.params["name"]).replace("_", " ")
        return self._scene.reset(seed, render), [instruction]

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        if self._scene is None:
            raise RuntimeError("no episode is running: call reset first")
        return self._scene.step(actions[0], render)

    def close(self) -> None:
        scene, self._scene = self._scene, None
        if scene is not None:
            scene.close()


def _files(task: Task) -> tuple[Path, Path]:
    """The task's problem file and its stored starts, found without importing LIBERO."""
    suite, name = task.params.get("suite"), task.params.get("name")
    if suite not in _suites() or name not in _suites()[suite]["tasks"]:
        raise BadInput(f"the env libero cannot run the task {task.id!r}: use it with the benchmark libero")
    package = util.find_spec("libero")
    # Any folder called libero on the path passes for a namespace package, which has no origin.
    if package is None or package.origin is None:
        raise BadInput(f"LIBERO is not installed in this interpreter: {_SET_UP}")
    root = Path(package.origin).with_name("libero")
    # Without this LIBERO would start a download of its own in the middle of a run.
    if not (root / "assets" / "scenes").is_dir():
        raise BadInput(f"LIBERO's meshes are not in {root / 'assets'}: run `hylo bench setup libero` again")
    return root / "bddl_files" / suite / f"{name}.bddl", root / "init_files" / suite / f"{name}.pruned_init"


@cache
def _versions() -> dict[str, str]:
    try:
        return {name: metadata.version(name) for name in _PACKAGES}
    except metadata.PackageNotFoundError as error:
        raise BadInput(f"{error.name} is not installed in this interpreter: {_SET_UP}") from None
