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


def lean_task(name: str, textures: bool) -> Any:
    """A new environment of this task, with the goal in its observation."""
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
    if not textures:
        changes["_initialize_simulation"] = _without_textures
    env = type(original.__name__, (getattr(module, original.__name__),), changes)()
    env._set_task_called, env._partially_observable = True, False
    del env.sawyer_observation_space  # it was cached with the goal hidden
    return env


def _nothing(*_: Any, **__: Any) -> float:
    return math.nan  # a success that did depend on it would never come, and no test could miss that


def _without_textures(env: Any) -> tuple[Any, Any]:
    """Decoding the textures is much of the time that a scene takes to build."""
    spec = mujoco.MjSpec.from_file(env.fullpath)
    for texture in spec.textures:
        texture.file, texture.builtin = "", mujoco.mjtBuiltin.mjBUILTIN_FLAT
        texture.width = texture.height = 1
    model = spec.compile()
    return model, mujoco.MjData(model)


class _Rotation:
    """The one use that the tasks have for SciPy's class, which takes as long as the physics to check a matrix."""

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
