"""Registered Gymnasium environments as a simulator. It may run in a runtime: import only NumPy here."""

import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib import metadata
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import (
    DIVERGED,
    FAILURE,
    RUNNING,
    SUCCESS,
    ActionSpace,
    Arrays,
    Description,
    Floats,
    Frame,
    Ints,
    Task,
)
from hylo.core.errors import BadInput, listed
from hylo.core.refs import import_place, module_file, user_traceback
from hylo.core.sources import is_installed, source_hashes

TERMINATED = "terminated"  # as a success key: Gymnasium's own flag


class Gym:
    """Makes the environment afresh for each episode, since `reset(seed=...)` does not always fix a start.

    `seed_kwarg` names the argument of `gymnasium.make` that also takes the seed. `camera` adds what the
    environment renders as the image `camera`.
    """

    def __init__(
        self,
        module: str | None = None,
        success_key: str = "success",
        seed_kwarg: str | None = None,
        hz: float | None = None,
        gripper: tuple[int, ...] = (),
        camera: bool = False,
    ) -> None:
        if hz is not None and hz <= 0:
            raise BadInput(f"params.hz must be above 0, not {hz}")
        try:
            import gymnasium
        except ImportError:
            raise BadInput(
                "Gymnasium is not installed in this interpreter: run `pip install gymnasium`, or name the "
                "runtime that has it in env.remote"
            ) from None
        self._registering = None if module is None else import_place(module)
        self._gymnasium, self._module = gymnasium, module
        self._success_key, self._seed_kwarg = success_key, seed_kwarg
        self._hz, self._gripper, self._camera = hz, tuple(gripper), camera
        self._env: Any = None

    def describe(self, task: Task) -> Description:
        """Only a built environment can tell, so this builds one that no episode uses."""
        if "id" not in task.params:
            raise BadInput(f"the env gymnasium cannot run {task.id!r}: use it with the benchmark gymnasium")
        try:
            with closing(self._make(task, 0)) as env:
                return self._described(env, task)
        except (BadInput, self._gymnasium.error.Error) as error:
            unregistered = isinstance(error, self._gymnasium.error.UnregisteredEnv)
            hint = " If a package registers it, name that in env.params.module." if unregistered else ""
            raise BadInput(f"task {task.id}: {error}{hint}") from None
        except Exception as error:
            raise BadInput(f"task {task.id} raised when it was tried:\n{user_traceback(error)}") from None

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        (seed,) = map(int, seeds)
        self.close()
        self._env = self._make(task, seed)
        observation, _ = self._env.reset(seed=seed)
        return self._frame(self._env, observation, RUNNING, render), [task.params["instruction"]]

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        observation, solved, over, _ = self._step(self._env, actions[0])
        return self._frame(
            self._env, observation, SUCCESS if solved else FAILURE if over else RUNNING, render
        )

    def close(self) -> None:
        env, self._env = self._env, None
        if env is not None:
            env.close()

    def _make(self, task: Task, seed: int) -> Any:
        # Many environments still draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)
        kwargs = {"max_episode_steps": task.max_steps, "disable_env_checker": True, **task.params["kwargs"]}
        if self._seed_kwarg is not None:
            kwargs[self._seed_kwarg] = seed
        if self._camera:
            kwargs["render_mode"] = "rgb_array"
        return self._gymnasium.make(task.params["id"], **kwargs)

    def _step(self, env: Any, action: Floats) -> tuple[Any, bool | None, bool, Mapping[str, Any]]:
        """The observation, the verdict if there is one, whether the episode is over, and `info`."""
        space = env.action_space
        observation, _, terminated, truncated, info = env.step(
            action.astype(space.dtype).reshape(space.shape)
        )
        verdict = terminated if self._success_key == TERMINATED else info.get(self._success_key)
        if verdict is not None and verdict not in (0, 1):
            raise BadInput(
                f"info[{self._success_key!r}] is {verdict!r:.40}, but a success key holds true or false"
            )
        return observation, None if verdict is None else bool(verdict), bool(terminated or truncated), info

    def _frame(self, env: Any, observation: Any, outcome: int, render: bool) -> Frame:
        state: Arrays = {}
        images: Arrays = {}
        for name, array in _leaves(observation, ""):
            if array.dtype != np.uint8 or array.ndim != 3:
                state[name] = np.atleast_1d(array).astype(np.float64)[np.newaxis]
            elif render:
                images[name] = array[np.newaxis].copy()
        if render and self._camera:
            images["camera"] = np.array(env.render(), np.uint8)[np.newaxis]
        if any(np.isnan(array).any() for array in state.values()):
            outcome = DIVERGED
        return Frame(state, np.array([outcome], np.int8), {}, images)

    def _described(self, env: Any, task: Task) -> Description:
        box = env.action_space
        if not isinstance(box, self._gymnasium.spaces.Box) or box.dtype.kind != "f":
            raise BadInput(f"its actions are {box}, but only a Box of floats can be scored; wrap it in one")
        space = ActionSpace(tuple(box.low.ravel().tolist()), tuple(box.high.ravel().tolist()), self._gripper)
        if not all(0 <= index < space.dim for index in self._gripper):
            raise BadInput(f"env.params.gripper must hold action dimensions, from 0 to {space.dim - 1}")
        frame = self._frame(env, env.reset(seed=0)[0], RUNNING, render=True)
        self._check_success_key(env, np.clip(np.zeros(space.dim), space.low, space.high), task.max_steps)
        period = getattr(env.unwrapped, "dt", None)
        hz = self._hz or (1 / period if period else env.metadata.get("render_fps"))
        if not hz:
            raise BadInput("it does not tell its control rate; set env.params.hz")
        state, cameras = ({k: v.shape[1:] for k, v in part.items()} for part in (frame.state, frame.images))
        packages = _versions(env.unwrapped, self._module)
        own_files = _own_files(self._registering, sys.modules.get(type(env.unwrapped).__module__))
        return Description(space, float(hz), state, cameras, packages=packages, artifacts=own_files)

    def _check_success_key(self, env: Any, still: Floats, max_steps: int) -> None:
        """A wrong key would score every policy 0. Some environments give theirs only on the last step."""
        keys: dict[str, None] = {}
        for _ in range(max_steps):
            _, verdict, over, info = self._step(env, still)
            if verdict is not None:
                return
            keys |= dict.fromkeys(info)
            if over:
                break
        raise BadInput(
            f"no step's info has the key {self._success_key!r}; it has {listed(keys, 20) or 'none'}. Set "
            f"env.params.success_key to one of them, or to `{TERMINATED}` if only success ends an episode"
        )


def _leaves(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """An observation's arrays, with the keys of nested spaces joined by dots."""
    if isinstance(value, Mapping | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, f"{name}.{key}" if name else str(key))
    elif (array := np.asarray(value)).dtype.kind in "fiub":
        yield name or "observation", array
    else:
        raise BadInput(f"its observation {name} is not numbers; wrap the environment to leave it out")


def _own_files(*modules: ModuleType | None) -> dict[str, str]:
    """The hashes of a lab's own environment. For an installed one, `_versions` says enough."""
    hashes: dict[str, str] = {}
    for module in filter(None, modules):
        if (file := module_file(module)) and not is_installed(file):
            hashes |= source_hashes(module.__name__, file)
    return hashes


_distributions = cache(metadata.packages_distributions)


def _versions(env: Any, module: str | None) -> dict[str, str]:
    """The versions of the packages that define `env` and the objects in it, such as its physics engine."""
    kinds = [*type(env).__mro__, *map(type, vars(env).values())]
    modules = {"gymnasium", "numpy", module or "", *(kind.__module__ for kind in kinds)}
    versions = {}
    for top in sorted({found.partition(".")[0] for found in modules} - {""}):
        # Python 3.10 maps only some modules to their packages, but most share their package's name.
        for name in _distributions().get(top, [top]):
            with suppress(metadata.PackageNotFoundError):
                versions[name.lower()] = metadata.version(name)
    return versions
