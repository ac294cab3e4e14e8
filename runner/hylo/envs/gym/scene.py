"""A Gymnasium environment in 3D. It may run in a runtime: import only NumPy here."""

import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from hylo.core.stage import Stage

_GOAL_SITE = "target0"  # Gymnasium-Robotics moves it to the goal only when it renders


def stage(env: Any) -> Stage | None:
    """What the environment's own `hylo_stage()` gives, or else its MuJoCo `model` and `data`, if any."""
    env = env.unwrapped
    if hasattr(env, "hylo_stage"):
        own: Stage | None = env.hylo_stage()
        return own
    mujoco, model = sys.modules.get("mujoco"), getattr(env, "model", None)
    if not (mujoco and isinstance(model, mujoco.MjModel) and hasattr(env, "data")):
        return None
    from hylo.envs.mujoco_stage import mujoco_stage

    marked = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, _GOAL_SITE) >= 0
    sites = {_GOAL_SITE: env.goal} if marked and np.shape(getattr(env, "goal", ())) == (3,) else {}
    return mujoco_stage(model, env.data, credit=_credit(type(env).__module__.partition(".")[0]), sites=sites)


@cache
def _credit(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):  # a lab's own file
        found = metadata.distribution(package)
        return f"The scene is from the package {found.name} {found.version}, and under its licence."
    return ""
