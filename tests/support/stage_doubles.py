"""A MuJoCo scene with a solid of every kind, each in a colour of its own, that fly and tumble."""

import os
from dataclasses import replace

import mujoco
import numpy as np

from hylo.bench import SUCCESS, ActionSpace, Description, Frame, Task, mujoco_stage

EYE, TARGET = (0.4, -1.7, 1.0), (0.0, 0.0, 0.1)
_GEOMS = [
    'type="box" size=".16 .08 .05" rgba="1 0 0 1"',
    'type="capsule" size=".06 .12" rgba="0 1 0 1"',
    'type="cylinder" size=".09 .13" rgba="0 0 1 1"',
    'type="ellipsoid" size=".17 .1 .06" material="yellow"',
    'type="mesh" mesh="wedge" rgba="1 0 1 1"',
]
_BODIES = "".join(
    f'<body pos="{0.3 * i - 0.6} {0.3 * (-1) ** i} .25"><freejoint/>'
    f'<geom pos=".03 0 .05" euler="20 {40 * i} 0" {geom}/></body>'
    for i, geom in enumerate(_GEOMS)
)
XML = f"""<mujoco><option gravity="0 0 0" timestep="0.005"><flag contact="disable"/></option>
<asset><material name="yellow" rgba="1 1 0 1"/><mesh name="wedge" vertex="0 0 0 .3 0 0 0 .2 0 0 0 .25"/>
<hfield name="hills" nrow="2" ncol="3" size=".5 .3 .2 .001" elevation="0 1 0.5 0 0 0"/></asset>
<worldbody><geom type="hfield" hfield="hills" pos="0 0 -.3" rgba="0 1 1 1"/>
<geom type="box" size="1 1 1" group="3"/><geom size="1" rgba="1 1 1 0"/>{_BODIES}</worldbody></mujoco>"""


class Tasks:
    def __init__(self, seeds=3):
        self._seeds = seeds

    def tasks(self):
        return [Task("near", 20), Task("far", 20)]

    def seeds(self, split):
        return range(self._seeds)


class Tumble:
    """Solved at step 10 by an action above the seed's tenth. `STAGE` in the environment spoils its stage."""

    def __init__(self):
        self.model = mujoco.MjModel.from_xml_string(XML)

    def describe(self, task):
        return Description(ActionSpace((-1.0,), (1.0,)), hz=60, state={"qpos": (35,)}, block_size=2)

    def reset(self, task, seeds, render):
        self.data, self._seeds, self._steps = [mujoco.MjData(self.model) for _ in seeds], np.array(seeds), 0
        for data, seed in zip(self.data, seeds, strict=True):
            data.qvel[:] = np.random.default_rng(seed).uniform(-1, 1, (5, 6)).ravel() * np.tile(
                [0.3, 0.3, 0.3, 5, 5, 5], 5
            )
        return self._frame(range(len(seeds)), np.zeros(len(seeds))), ["tumble <b>now</b>"] * len(seeds)

    def step(self, rows, actions, render):
        self._steps += 1
        for row, action in zip(rows, actions, strict=True):
            self.data[row].qvel[2::6] = 0.4 * action
            mujoco.mj_step(self.model, self.data[row], nstep=4)
            mujoco.mj_forward(self.model, self.data[row])
        return self._frame(rows, (actions[:, 0] > self._seeds[rows] / 10) & (self._steps == 10))

    def _frame(self, rows, solved):
        return Frame(
            {"qpos": np.array([self.data[row].qpos for row in rows])}, (solved * SUCCESS).astype(np.int8)
        )

    def stage(self, row):
        stage = mujoco_stage(
            self.model, self.data[row], credit="Solids by <i>us</i>.", eye=EYE, target=TARGET
        )
        spoiled = {
            "raises": {"poses": lambda: 1 / (self._steps - 5) * stage.poses()},
            "poses": {"poses": lambda: np.zeros((2, 7))},
            "faces": {"parts": [replace(stage.parts[0], faces=[[0, 1, 99]])]},
        }
        return replace(stage, **spoiled.get(os.environ.get("STAGE"), {}))

    def close(self):
        pass


class Steady:
    def __init__(self, action):
        self._action = action

    def act_batch(self, obs):
        return np.full((len(obs.rows), 1), self._action)
