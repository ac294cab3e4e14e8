"""The physics under a Gymnasium environment's wrappers. It may run in a runtime: import only NumPy."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from hylo.core.reachable import reachable
from hylo.core.sources import distributions, is_users

# Imported on the way by what holds no object of theirs, such as PyBullet's handles, which are numbers.
_ENGINES = {"Box2D", "dm_control", "mujoco", "mujoco_py", "pybullet", "pymunk", "robosuite", "sapien"}


def divergence_counts(env: Any) -> Any:
    """MuJoCo restarts a diverged simulation at its home pose, and only counts a warning. This is a view of
    those counts, set to zero. None if the environment has no MuJoCo.
    """
    if (mujoco := sys.modules.get("mujoco")) is None:
        return None
    if not isinstance(data := vars(env.unwrapped).get("data"), mujoco.MjData):
        data = next((one for one in reachable(env) if issubclass(type(one), mujoco.MjData)), None)
    if data is None:
        return None
    kinds = mujoco.mjtWarning
    counts = data.warning.number[int(kinds.mjWARN_BADQPOS) : int(kinds.mjWARN_BADQACC) + 1]
    counts[:] = 0
    return counts


def is_stock(spec: Any) -> bool:
    """Whether it is one of Gymnasium's own MuJoCo tasks, with no wrappers but those of `make`."""
    own = spec is not None and str(spec.entry_point).startswith("gymnasium.envs.mujoco.")
    return own and not spec.additional_wrappers


@contextmanager
def quiet_if_stock(spec: Any) -> Iterator[None]:
    """Each copy of such a task would warn that it, or its model's syntax, is out of date."""
    with ExitStack() as undo:
        if is_stock(spec) and find_spec("mujoco"):
            import mujoco

            undo.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".*is out of date")
            undo.callback(mujoco.set_mju_user_warning, mujoco.get_mju_user_warning())
            mujoco.set_mju_user_warning(lambda _: None)
        yield


def versions(env: Any, module: str | None) -> dict[str, str]:
    """Of the packages that define `env` and its attributes, and of any physics engine beneath."""
    inner = env.unwrapped
    kinds = [*type(inner).__mro__, *map(type, vars(inner).values())]
    modules = {"gymnasium", "numpy", module or "", *(kind.__module__ for kind in kinds)}
    beneath = {
        str(one.__name__ if type(one) is ModuleType else type(one).__module__) for one in reachable(env)
    }
    for kind in type(inner).__mro__:
        defining = sys.modules.get(kind.__module__)
        if not is_users(defining):  # `reachable` has what the user's code names
            imported = getattr(defining, "__dict__", {}).values()
            beneath |= {one.__name__ for one in imported if type(one) is ModuleType}
    engines = {name.partition(".")[0] for name in beneath} & _ENGINES
    tops = {name.partition(".")[0] for name in modules} | engines
    found = {}
    for top in sorted(tops - {""}):
        # Python 3.10 maps only some modules to their packages, but most share their package's name.
        for name in distributions().get(top, [top]):
            with suppress(metadata.PackageNotFoundError):
                found[name.lower()] = metadata.version(name)
    return found
