"""LIBERO's simulator. It runs in a venv of its own: import only NumPy here."""

from collections.abc import Sequence
from importlib import util
from pathlib import Path
from typing import TYPE_CHECKING

from hylo.core.environment import ActionSpace, Description, Floats, Frame, Ints, Task
from hylo.core.errors import BadInput
from hylo.core.stage import Stage
from hylo.envs.installed import installed_versions
from hylo.envs.libero.measures import MEASURES
from hylo.envs.libero.tasks import CAMERAS, HZ, IMAGE_SIZE, instruction_of, suites
from hylo.envs.variation import TakesVariations

if TYPE_CHECKING:
    from hylo.envs.libero.loaded_task import LoadedTask

BLOCK_SIZE = 16
# The versions whose reset and step we cut short. Run benchmarks/libero_identity.py before changing them.
PROVEN = {"hf-libero": "0.1.6", "robosuite": "1.4.0", "mujoco": "3.3.2"}

_STATE = {"eef_pos": (3,), "eef_quat": (4,), "eef_axis_angle": (3,), "gripper_qpos": (2,), "joint_pos": (7,)}
_PACKAGES = ("hf-libero", "robosuite", "bddl", "mujoco", "numpy", "numba", "scipy")


class Libero(TakesVariations):
    """LIBERO's simulator. It keeps the last task's scene, which is slow to build."""

    proven_axes = ("camera", "light", "colours", "mass", "friction", "strength", "push")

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
            block_size=BLOCK_SIZE,
            packages=_versions(),
            clips_chunks=True,
            pauses=True,
            measures=MEASURES,
        )

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        variations = self.take_variations(len(seeds))
        if self._scene is None or self._task != task.id or not self._scene.sound:
            self.close()
            problem, starts = _files(task)
            _versions()
            from hylo.envs.libero.loaded_task import LoadedTask

            self._scene, self._task = LoadedTask(problem, starts), task.id
        frame = self._scene.reset(seeds, variations, render)
        return frame, [instruction_of(task.params["name"])] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        if self._scene is None:
            raise RuntimeError("no episode is running: call reset first")
        return self._scene.step(rows, actions, render)

    def stage(self, row: int) -> Stage | None:
        return self._scene.stage(row, self._task) if self._scene else None

    def close(self) -> None:
        scene, self._scene = self._scene, None
        if scene is not None:
            scene.close()


def _versions() -> dict[str, str]:
    versions = installed_versions("libero", *_PACKAGES)
    for name, proven in PROVEN.items():
        if versions[name] != proven:
            raise BadInput(
                f"this interpreter has {name} {versions[name]}, and our episodes are known to be LIBERO's "
                f"own only with {proven}; `hylo bench setup libero` builds a runtime that has it"
            )
    return versions


def _files(task: Task) -> tuple[Path, Path]:
    """The task's problem file and its stored starts, found without importing LIBERO."""
    suite, name = task.params.get("suite"), task.params.get("name")
    if suite not in suites() or name not in suites()[suite]["tasks"]:
        raise BadInput(f"the env libero cannot run the task {task.id!r}: use it with the benchmark libero")
    package = util.find_spec("libero")
    # Any folder called libero on the path passes for a namespace package, which has no origin.
    if package is None or package.origin is None:
        raise BadInput("LIBERO is not installed in this interpreter; `hylo bench setup libero` installs it")
    root = Path(package.origin).with_name("libero")
    # Without this LIBERO would start a download of its own in the middle of a run.
    if not (root / "assets" / "scenes").is_dir():
        raise BadInput(f"LIBERO's meshes are not in {root / 'assets'}: run `hylo bench setup libero` again")
    return root / "bddl_files" / suite / f"{name}.bddl", root / "init_files" / suite / f"{name}.pruned_init"
