"""Meta-World's task classes, less the work that changes neither an observation nor a success.

Most of Meta-World's step is Python that shapes a reward, which no card holds. Each task still places its own
objects, reads their poses and judges its own success. The tests hold all 50 to the original, bit for bit.
"""

import math
from importlib import util
from types import SimpleNamespace
from typing import Any

import metaworld
import mujoco
import numpy as np

from hylo.core.environment import Floats

_SUCCESS_NEEDS_TOUCH = ("stick-push-v3",)
_ONLY_SEEN = ("pedestal", "base", "head", "l0", "l1", "l2", "l3", "l4", "l5", "tablebody", "tabletop")


def lean_task(name: str, looks: bool) -> Any:
    """A new environment, with the goal in its observation. Only one with `looks` can be drawn."""
    original = metaworld.ALL_V3_ENVIRONMENTS[name]
    # A copy of the task's module, since a policy in this process may use Meta-World itself.
    spec = util.find_spec(original.__module__)
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    shaping = SimpleNamespace(tolerance=_nothing, hamacher_product=_nothing, rect_prism_tolerance=_nothing)
    vars(module).update(reward_utils=shaping, Rotation=_Rotation)
    changes: dict[str, Any] = {"_gripper_caging_reward": _nothing}
    if name not in _SUCCESS_NEEDS_TOUCH:
        changes["touching_main_object"] = False
    if not looks:
        changes["_initialize_simulation"] = _without_looks
    env = type(original.__name__, (getattr(module, original.__name__),), changes)()
    env._set_task_called, env._partially_observable = True, False
    del env.sawyer_observation_space  # it was cached with the goal hidden
    env.model.vis.global_.bvactive = False  # else each physics step clears 130,000 flags, for a viewer
    return env


def _nothing(*_: Any, **__: Any) -> float:
    return math.nan  # a success that did depend on it would never come, and no test could miss that


def _without_looks(env: Any) -> tuple[Any, Any]:
    """Textures, and meshes that neither collide nor weigh, are most of the work of building a scene."""
    spec = mujoco.MjSpec.from_file(env.fullpath)
    for geom in spec.geoms:
        if geom.meshname in _ONLY_SEEN:
            geom.meshname, geom.type, geom.size = "", mujoco.mjtGeom.mjGEOM_SPHERE, [0.01] * 3
    for mesh in spec.meshes:
        if mesh.name in _ONLY_SEEN:
            mesh.delete()
    for texture in spec.textures:
        texture.file, texture.builtin = "", mujoco.mjtBuiltin.mjBUILTIN_FLAT
        texture.width = texture.height = 1
    model = spec.compile()
    return model, mujoco.MjData(model)


class _Rotation:
    """All that the tasks use of SciPy's class, which takes as long to check a matrix as a step takes."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix.tolist()

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "_Rotation":
        return cls(matrix)

    def as_quat(self) -> Floats:
        """Shepperd's method: start from the largest of the four components. The order is x, y, z, w."""
        m = self._matrix
        trace = m[0][0] + m[1][1] + m[2][2]
        sizes = [m[0][0], m[1][1], m[2][2], trace]
        q = [m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1], 1 + trace]
        if (i := sizes.index(max(sizes))) < 3:
            j, k = (i + 1) % 3, (i + 2) % 3
            q[3], q[i], q[j], q[k] = q[i], 1 - trace + 2 * m[i][i], m[j][i] + m[i][j], m[k][i] + m[i][k]
        norm = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
        return np.array([part / norm for part in q])
