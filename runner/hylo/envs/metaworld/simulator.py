"""Meta-World's simulator. It runs in a venv of its own: import only NumPy here."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from hylo.core.environment import ActionSpace, Description, Floats, Frame, Ints, Task
from hylo.core.errors import BadInput
from hylo.core.stage import Stage
from hylo.envs.installed import installed_versions
from hylo.envs.metaworld.inputs import CAMERAS, STATES, can_orbit, chosen
from hylo.envs.metaworld.measures import measures_of
from hylo.envs.metaworld.tasks import INSTRUCTIONS, MAX_STEPS, SUITES
from hylo.envs.variation import TakesVariations

if TYPE_CHECKING:
    from hylo.envs.metaworld.camera import Cameras
    from hylo.envs.metaworld.loaded_task import LoadedTask

HZ = 80
BLOCK_SIZE = 25
MAX_IMAGE_SIZE = 1024

_KEPT_SCENES = 10  # all of MT10, to which `evaluate` comes back at each call
_MAX_IMAGE_BYTES = 2**27  # for a block, whose trace may keep every image
_PACKAGES = ("metaworld", "mujoco", "numpy")
_WAY_OUT = "`hylo bench setup metaworld` builds a runtime that has it"


class MetaWorld(TakesVariations):
    """Keeps the last tasks' scenes, which are slow to build.

    `states` are the parts of Meta-World's observation that a policy gets. `camera` adds the image of that
    camera, or of each in a list, `image_size` pixels square. `shadows` draws it as Meta-World does, with
    shadows, reflections and smooth edges, which is several times slower without a GPU. `coarse` draws the
    robot with few triangles, which is several times faster.
    """

    proven_axes = ("camera", "light", "colours", "mass", "friction")

    def __init__(
        self,
        camera: str | list[str] | None = None,
        image_size: int = 128,
        shadows: bool = False,
        states: str | list[str] = "observation",
        coarse: bool = False,
    ) -> None:
        names, self._states = chosen("camera", camera, CAMERAS), chosen("states", states, STATES)
        if not self._states:
            raise BadInput("env.params.states is empty: name a state, such as hand. A policy may ignore it")
        if type(image_size) is not int or not 16 <= image_size <= MAX_IMAGE_SIZE:
            raise BadInput(f"env.params.image_size must be a whole number from 16 to {MAX_IMAGE_SIZE}")
        for param, value in (("shadows", shadows), ("coarse", coarse)):
            if type(value) is not bool:
                raise BadInput(f"env.params.{param} must be true or false")
        self._cameras: Cameras | None = None
        if names:
            _versions()
            from hylo.envs.metaworld import camera as drawing

            self._cameras = drawing.Cameras(names, image_size, shadows, coarse)
        self._images = dict.fromkeys(names, (image_size, image_size, 3))
        self.can_orbit = can_orbit(names)
        fitting = _MAX_IMAGE_BYTES // (MAX_STEPS * 3 * image_size**2 * len(names)) if names else BLOCK_SIZE
        self._block_size = max(1, min(BLOCK_SIZE, fitting))
        self._scene: LoadedTask | None = None
        self._params: object = None
        self._load = lru_cache(0 if names else _KEPT_SCENES)(self._build)

    def describe(self, task: Task) -> Description:
        if task.params.get("name") not in SUITES.get(task.params.get("suite", ""), ()):
            raise BadInput(
                f"the env metaworld cannot run the task {task.id!r}: use it with the benchmark metaworld"
            )
        return Description(
            action_space=ActionSpace(low=(-1.0,) * 4, high=(1.0,) * 4, gripper=(3,)),
            hz=float(HZ),
            state={name: (STATES[name].stop - STATES[name].start,) for name in self._states},
            cameras=self._images,
            block_size=self._block_size,
            packages=_versions(),
            clips_chunks=True,
            measures=measures_of(task.params["name"]),
            pauses=True,
        )

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        variations = self.take_variations(len(seeds))
        if self._scene is None or task.params != self._params:
            if self._scene is not None:
                self._scene.drop_episodes()
            self._scene = None  # two scenes with a camera need not be in memory at once
            self._scene = self._load(task.params["suite"], task.params["name"])
            self._params = task.params
        return self._scene.reset(seeds, variations, render), [INSTRUCTIONS[task.params["name"]]] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        if self._scene is None:
            raise RuntimeError("no episode is running: call reset first")
        return self._scene.step(rows, actions, render)

    def stage(self, row: int) -> Stage | None:
        return None if self._scene is None else self._scene.stage(row)

    def close(self) -> None:
        cameras, self._cameras, self._scene = self._cameras, None, None
        self._load.cache_clear()
        if cameras is not None:
            cameras.close()

    def _build(self, suite: str, name: str) -> "LoadedTask":
        from hylo.envs.metaworld.loaded_task import LoadedTask

        return LoadedTask(suite, name, self._states, self._cameras)


def _versions() -> dict[str, str]:
    versions = installed_versions("metaworld", *_PACKAGES)
    if not versions["metaworld"].startswith("3.1."):
        raise BadInput(f"this interpreter has Meta-World {versions['metaworld']}, not 3.1; {_WAY_OUT}")
    return versions
