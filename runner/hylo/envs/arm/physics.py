"""The two-link arm that the MuJoCo scenes share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hylo.core.environment import DIVERGED, ActionSpace, Arrays, Description, Floats, Ints, Task
from hylo.core.errors import BadInput, unknown
from hylo.envs.arm.fleet import Fleet
from hylo.envs.arm.geometry import HZ, RADIANS_PER_ACTION

SUBSTEPS = 5
ELBOW_LIMIT = 2.8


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
_TIME, _QPOS, _QVEL, _WARM, _TARGETS, _WIDTH = 0, slice(1, 3), slice(3, 5), slice(5, 7), slice(7, 9), 9
# MuJoCo answers divergence with a silent reset, which turns the clock back before this start.
_EPOCH = 1.0
_FEW = 6  # fewer arms than this are quicker one by one


def arm_xml(radii: tuple[float, float], gravity: bool) -> str:
    return _MODEL.format(radii=radii, gravity=-9.81 if gravity else 0, limit=ELBOW_LIMIT)


def polar(rng: np.random.Generator, nearest: float) -> tuple[float, float]:
    radius, angle = rng.uniform(nearest, 0.5), rng.uniform(-math.pi, math.pi)
    return radius * math.cos(angle), radius * math.sin(angle)


class Arms:
    """A block of arms. Each one's whole state is a row, swapped through a fleet or through one MjData."""

    def __init__(self, xml: str) -> None:
        import mujoco

        self._mujoco, self._fleet = mujoco, Fleet(xml, ELBOW_LIMIT)
        self._model = mujoco.MjModel.from_xml_string(xml)
        self._data = mujoco.MjData(self._model)
        self._tip = self._data.site_xpos[0, :2]
        parts = ("TIME", "QPOS", "QVEL", "WARMSTART", "CTRL")
        self._signature = sum(int(getattr(mujoco.mjtState, f"mjSTATE_{part}")) for part in parts)

    def describe(
        self, task: Task, tasks: Sequence[Task], state: Mapping[str, tuple[int, ...]]
    ) -> Description:
        """Describe `task`, which must be among the scene's `tasks`. `state` is what the scene adds."""
        if task.id not in (known := [own.id for own in tasks]):
            raise BadInput(f"env.type does not go with benchmark.type: {unknown('task', task.id, known)}")
        return Description(
            ActionSpace((-1.0, -1.0), (1.0, 1.0)),
            float(HZ),
            {"qpos": (2,), "qvel": (2,), "tip_pos": (2,), **state},
            block_size=250,
            packages={"mujoco": self._mujoco.__version__, "numpy": np.__version__},
        )

    def reset(self, qpos: Floats) -> Arrays:
        """Start an arm at rest for each row of `qpos`. Returns `qpos`, `qvel` and `tip_pos`."""
        self._rows: Ints = np.arange(len(qpos))
        self._live = live = np.zeros((len(qpos), _WIDTH))
        live[:, _TIME] = _EPOCH
        live[:, _QPOS] = live[:, _TARGETS] = qpos
        self._diverged: list[int] = []
        tips = np.empty((len(qpos), 2))
        for i, row in enumerate(live):
            self._mujoco.mj_setState(self._model, self._data, row, self._signature)
            self._mujoco.mj_kinematics(self._model, self._data)
            tips[i] = self._tip
        return {"qpos": live[:, _QPOS], "qvel": live[:, _QVEL], "tip_pos": tips}

    def step(self, rows: Ints, actions: Floats, push: tuple[float, float] | None = None) -> Arrays:
        """One control step. `push` is added to the actuators' targets after their clip."""
        # Earlier frames are views of the old rows, so each step works on a copy.
        live = (
            self._live.copy() if len(rows) == len(self._rows) else self._live[self._rows.searchsorted(rows)]
        )
        self._live, self._rows = live, rows
        self._diverged = []
        self._aim(actions, push)
        alone: Iterable[int]
        if len(rows) < _FEW:
            tips, alone = np.empty((len(rows), 2)), range(len(rows))
        else:
            start = np.stack([live[:, _QPOS], live[:, _QVEL], live[:, _TARGETS]])
            ended, tips, stuck = self._fleet.step(start, SUBSTEPS)
            for part, values in zip((_QPOS, _QVEL, _WARM), ended, strict=True):
                np.copyto(live[:, part], values, where=~stuck[:, None])
            alone = np.flatnonzero(stuck).tolist()
        mujoco, model, data = self._mujoco, self._model, self._data
        for i in alone:
            mujoco.mj_setState(model, data, row := live[i], self._signature)
            mujoco.mj_step(model, data, SUBSTEPS)
            mujoco.mj_getState(model, data, row, self._signature)
            tips[i] = self._tip
            if row[_TIME] < _EPOCH:
                self._diverged.append(i)
        return {"qpos": live[:, _QPOS], "qvel": live[:, _QVEL], "tip_pos": tips}

    def _aim(self, actions: Floats, push: tuple[float, float] | None) -> None:
        targets = self._live[:, _TARGETS]
        targets += RADIANS_PER_ACTION * actions
        if (
            len(targets) > 1 or abs(targets[0, 1]) > ELBOW_LIMIT
        ):  # for one arm, this test costs less than the clip
            targets[:, 1].clip(-ELBOW_LIMIT, ELBOW_LIMIT, out=targets[:, 1])
        if push:
            targets += push

    def physics(self) -> list[tuple[Any, Any]]:
        return [(self._model, self._data), (self._fleet.model, self._fleet.data)]

    def hidden(self) -> Arrays:
        """What the latest reset or step left that policies do not see."""
        return {"joint_targets": self._live[:, _TARGETS]}

    def outcomes(self, codes: ArrayLike) -> NDArray[np.int8]:
        """A frame's outcomes: the scene's `codes`, except for arms that diverged in the latest step."""
        outcome = np.array(codes, np.int8)
        if self._diverged:
            outcome[self._diverged] = DIVERGED
        return outcome
