"""MuJoCo scenes whose physics can be worked out by hand, as a Gymnasium environment and as a plug-in."""

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box

from hylo.bench import ActionSpace, Description, Frame

DT, SUBSTEPS = 0.02, 10
_SCENE = """
<mujoco>
  <option timestep="0.002" cone="elliptic"/>
  <visual><headlight active="0"/><quality shadowsize="0" offsamples="0"/></visual>
  <worldbody>
    <light directional="true" dir="0 0 -1" ambient=".8 .8 .8" diffuse="0 0 0" specular="0 0 0"/>
    <camera name="above" pos="0 0 2"/>
    <geom name="floor" type="plane" size="50 50 1" rgba="1 1 1 1" {floor}/>
    <body name="cart" pos="0 0.5 0.5">
      {joints}
      <geom size="0.1" mass="2" rgba="1 0 0 1" contype="0" conaffinity="0"/>
      <camera name="riding" pos="0 0 1"/>
    </body>
    {more}
  </worldbody>
  <actuator>{actuator}</actuator>
  {extra}
</mujoco>
"""
_PARTS = {
    "floor": 'friction="0.5"',
    "joints": '<joint name="x" type="slide" axis="1 0 0"/>',
    "more": "",
    "actuator": '<motor joint="x" gear="10"/>',
    "extra": "",
}
PUCK = """
<body pos="0 -0.5 0.01"><freejoint/>
  <geom name="puck" type="box" size=".1 .1 .01" mass="0.5" friction="0.2"/>
</body>"""


def compiled(**parts):
    """A cart of 2 kg on a rail, whose motor gives 10 N, above a white floor."""
    return mujoco.MjModel.from_xml_string(_SCENE.format(**_PARTS | parts))


class Scene(gymnasium.Env):
    """It observes the velocities and then the positions. An action drives the cart, and pulls any puck."""

    dt, action_space, observation_space = DT, Box(-1, 1, (2,), float), Box(-np.inf, np.inf, (2,), float)

    def __init__(self, habit="", speed=0, camera=None, **parts):
        self._habit, self._speed, self._camera, self._parts = habit, speed, camera, parts
        self._renderer = None
        self._build()

    def _build(self):
        self.close()
        data = mujoco.MjData(compiled(**self._parts))
        self.physics = {"data": data}  # where only a search finds it
        if self._habit == "plans":
            self.planner = mujoco.MjData(compiled(**self._parts))
        if self._camera is not None:
            self._renderer = mujoco.Renderer(data.model, 64, 64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self._habit == "rebuilds":
            self._build()
        model = (data := self.physics["data"]).model
        if self._habit == "randomises":
            model.actuator_gainprm[0, 0] = 1 + seed % 2
        mujoco.mj_resetData(model, data)
        data.qvel[1:2] = self._speed
        mujoco.mj_forward(model, data)
        return self._observed(), {}

    def step(self, action):
        if self._habit == "rebuilds late" and self.physics["data"].time > 5 * DT:
            self._build()
        model = (data := self.physics["data"]).model
        if self._habit == "sets gains":
            model.actuator_gainprm[0, 0] = 1
        if self._habit == "sets velocities":
            data.qvel[:] = 0
        data.ctrl[:], data.qfrc_applied[3:4] = action[0], 10 * action[1]
        if self._habit == "is kinematic":
            data.qpos[0] += action[0]
        else:
            for _ in range(SUBSTEPS):  # in dm_control's order
                mujoco.mj_step2(model, data)
                mujoco.mj_step1(model, data)
        seen = self._observed()
        solved = seen["eye"].mean() > 150 if self._habit == "judges by sight" else data.qpos[0] > 0.3
        return seen, 0.0, False, False, {"success": bool(solved)}

    def close(self):
        if self._renderer:
            self._renderer.close()
        self._renderer = None

    def _observed(self):
        seen = {"v": (data := self.physics["data"]).qvel.copy(), "x": data.qpos.copy()}
        if self._renderer:
            self._renderer.update_scene(data, self._camera)
            seen["eye"] = self._renderer.render()
        return seen


class Carts:
    """A plug-in whose episodes share a model."""

    def __init__(self, hook=False):
        self._model = compiled()
        if hook:
            self.hylo_physics = lambda: [(self._model, data) for data in self._datas]

    def describe(self, task):
        return Description(ActionSpace((-1.0,), (1.0,)), 1 / DT, {"v": (1,)}, block_size=4)

    def reset(self, task, seeds, render):
        self._datas = [mujoco.MjData(self._model) for _ in seeds]
        return self._frame(range(len(seeds))), [""] * len(seeds)

    def step(self, rows, actions, render):
        for row, action in zip(rows, actions, strict=True):
            self._datas[row].ctrl[:] = action
            mujoco.mj_step(self._model, self._datas[row], SUBSTEPS)
        return self._frame(rows)

    def close(self):
        pass

    def _frame(self, rows):
        speeds = np.array([self._datas[row].qvel for row in rows])
        return Frame({"v": speeds}, (speeds[:, 0] > 0.96).astype(np.int8))


class FullAhead:
    def act_batch(self, obs):
        return np.ones((len(obs.rows), 1))


if "Scene-v0" not in gymnasium.registry:  # this file is also loaded by its path
    gymnasium.register("Scene-v0", Scene)
