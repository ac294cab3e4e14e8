"""Meta-World in 3D. Importing this imports the simulator."""

from functools import cache
from typing import Any

import mujoco

from hylo.core.stage import Part, Stage
from hylo.envs.mujoco_stage import mujoco_parts, mujoco_stage

_CREDIT = "Meshes and textures: Meta-World, © 2019 Meta-World Team, MIT licence."


def stage(env: Any) -> Stage:
    """`env` is one episode's, with its goal placed in the model."""
    return mujoco_stage(
        env.model,
        env.data,
        credit=_CREDIT,
        eye=(0.85, 1.45, 0.72),
        target=(0.0, 0.58, 0.2),
        parts=_parts(env.fullpath),
        sites=dict(env._target_site_config),  # Meta-World's own step puts them there
    )


@cache
def _parts(file: str) -> list[Part]:
    """The model that plays has the same bodies and sites, but may lack its looks."""
    return mujoco_parts(mujoco.MjModel.from_xml_path(file))
