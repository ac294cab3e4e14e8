"""The two-link arm that the MuJoCo scenes share, and their splits."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import DIVERGED, ActionSpace, Arrays, Description, Floats, Ints, Task
from hylo.core.errors import BadInput, unknown
from hylo.core.splits import check_scheme, split_seeds

HZ = 20.0
SUBSTEPS = 5
RADIANS_PER_ACTION = 0.05
ELBOW_LIMIT = 2.8

_RSI = {
    "search": range(30000, 30040),
    "search_val": range(30040, 30060),
    "gate": range(30060, 30080),
    "heldout": range(30080, 30100),
}

_MODEL = """
<mujoco>
  <compiler angle="radian"/>
  <size memory="64K"/>
  <option timestep="0.01" integrator="implicitfast" gravity="0 0 {gravity}"/>
  <default>
    <joint type="hinge" axis="0 0 1" damping="0.5"/>
    <geom type="capsule" contype="0" conaffinity="0"/>
    <position kp="20"/>
  </default>
  <worldbody>
    <body name="upper">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.3 0 0" size="{radii[0]}" mass="0.5"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="elbow" range="-{limit} {limit}"/>
        <geom fromto="0 0 0 0.25 0 0" size="{radii[1]}" mass="0.3"/>
        <site name="tip" pos="0.25 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder"/>
    <position joint="elbow" ctrlrange="-{limit} {limit}"/>
  </actuator>
</mujoco>
"""

# An episode's row, in the order of mj_getState: time, qpos, qvel, the solver's warm start, ctrl.
_TIME, _QPOS, _QVEL, _TARGETS, _WIDTH = 0, slice(1, 3), slice(3, 5), slice(7, 9), 9
# MuJoCo answers divergence with a silent reset, which turns the clock back before this start.
_EPOCH = 1.0


def arm_xml(radii: tuple[float, float], gravity: bool) -> str:
    return _MODEL.format(radii=radii, gravity=-9.81 if gravity else 0, limit=ELBOW_LIMIT)


def polar(rng: np.random.Generator, nearest: float) -> tuple[float, float]:
    radius, angle = rng.uniform(nearest, 0.5), rng.uniform(-math.pi, math.pi)
    return radius * math.cos(angle), radius * math.sin(angle)


class Arms:
    """A block of arms. Each one's whole state is a row, swapped through one MjData that stays in cache."""

    def __init__(self, xml: str) -> None:
        import mujoco

        self._mujoco = mujoco
        self._model = mujoco.MjModel.from_xml_string(xml)
        self._data = mujoco.MjData(self._model)
        self._tip = self._data.site_xpos[0, :2]
        parts = ("TIME", "QPOS", "QVEL", "WARMSTART", "CTRL")
        self._signature = sum(int(getattr(mujoco.mjtState, f"mjSTATE_{part}")) for part in parts)
        self._low, self._high = np.array([[-np.inf, -ELBOW_LIMIT]]), np.array([[np.inf, ELBOW_LIMIT]])

    def describe(
        self, task: Task, tasks: Sequence[Task], state: Mapping[str, tuple[int, ...]]
    ) -> Description:
        """Describe `task`, which must be among the scene's `tasks`. `state` is what the scene adds."""
        if task.id not in (known := [own.id for own in tasks]):
            raise BadInput(f"env.type does not go with benchmark.type: {unknown('task', task.id, known)}")
        return Description(
            ActionSpace((-1.0, -1.0), (1.0, 1.0)),
            HZ,
            {"qpos": (2,), "qvel": (2,), "tip_pos": (2,), **state},
            block_size=100,
            packages={"mujoco": self._mujoco.__version__, "numpy": np.__version__},
        )

    def reset(self, qpos: Floats) -> Arrays:
        """Start an arm at rest for each row of `qpos`. Returns `qpos`, `qvel` and `tip_pos`."""
        self._block = np.zeros((len(qpos), _WIDTH))
        self._block[:, _TIME] = _EPOCH
        self._block[:, _QPOS] = self._block[:, _TARGETS] = qpos
        self._live = self._block.copy()
        tips = np.empty((len(qpos), 2))
        for i, row in enumerate(self._live):
            self._mujoco.mj_setState(self._model, self._data, row, self._signature)
            self._mujoco.mj_kinematics(self._model, self._data)
            tips[i] = self._tip
        return {"qpos": self._live[:, _QPOS], "qvel": self._live[:, _QVEL], "tip_pos": tips}

    def step(self, rows: Ints, actions: Floats, push: tuple[float, float] | None = None) -> Arrays:
        """One control step. `push` is added to the actuators' targets after their clip."""
        live = self._block.take(rows, 0)
        targets = live[:, _TARGETS]
        np.minimum(np.maximum(targets + RADIANS_PER_ACTION * actions, self._low), self._high, out=targets)
        if push:
            targets += push
        tips = np.empty((len(rows), 2))
        model, data, signature, tip = self._model, self._data, self._signature, self._tip
        put, step, get = self._mujoco.mj_setState, self._mujoco.mj_step, self._mujoco.mj_getState
        for i in range(len(rows)):
            row = live[i]
            put(model, data, row, signature)
            step(model, data, SUBSTEPS)
            get(model, data, row, signature)
            tips[i] = tip
        self._block[rows] = self._live = live
        return {"qpos": live[:, _QPOS], "qvel": live[:, _QVEL], "tip_pos": tips}

    def hidden(self) -> Arrays:
        """What the latest reset or step left that policies do not see."""
        return {"joint_targets": self._live[:, _TARGETS]}

    def mark_diverged(self, outcome: NDArray[np.int8]) -> None:
        outcome[self._live[:, _TIME] < _EPOCH] = DIVERGED


class ArmBenchmark:
    """A scene's tasks on the splits that all MuJoCo benchmarks share."""

    def __init__(
        self, tasks: Sequence[Task], protocol: str, train: int, validation: int, heldout: int
    ) -> None:
        check_scheme(protocol)
        counts = {"train": train, "validation": validation, "heldout": heldout}
        for name, count in counts.items():
            # More would run into the next split, and a policy could be scored on its training seeds.
            if not 0 <= count <= (most := 10**9 if name == "heldout" else 10_000):
                raise BadInput(f"params.{name} must lie between 0 and {most:,}, not {count}")
        standard = {name: range(10_000 * i, 10_000 * i + n) for i, (name, n) in enumerate(counts.items())}
        self._tasks, self._splits = tasks, _RSI if protocol == "rsi" else standard

    def tasks(self) -> Sequence[Task]:
        return self._tasks

    def seeds(self, split: str) -> Sequence[int]:
        return split_seeds(self._splits, split, gate_stride=100)
