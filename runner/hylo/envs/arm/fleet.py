"""Many arms in one MuJoCo model. For so small a robot, most of `mj_step`'s time is the call's own."""

from copy import deepcopy
from xml.etree import ElementTree

import numpy as np

from hylo.core.environment import Bools, Floats

SIZE = 16


class Fleet:
    """Its arms have no joint limits, since MuJoCo would solve those for all together.

    Without them no number passes between arms, and each moves bit for bit as it would alone.
    """

    def __init__(self, xml: str, limit: float) -> None:
        import mujoco

        root = ElementTree.fromstring(xml)
        root.remove(*root.findall("size"))
        for parent in (*root.findall("worldbody"), *root.findall("actuator")):
            one, parent[:] = list(parent), []
            for number in range(SIZE):
                parent.extend(copies := deepcopy(one))
                for element in (element for copy in copies for element in copy.iter()):
                    element.attrib.pop("range", None)
                    for key in element.attrib.keys() & {"name", "joint"}:
                        element.attrib[key] += str(number)
        self._mujoco, self._limit = mujoco, limit
        self.model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))
        self.data = mujoco.MjData(self.model)

    def step(self, start: Floats, substeps: int) -> tuple[Floats, Floats, Bools]:
        """Advance arms that are given as (qpos, qvel, ctrl), each (N, 2).

        Returns their (qpos, qvel, warm start), their tips, and which of them must be stepped alone instead.
        """
        count = start.shape[1]
        groups = -(-count // SIZE)
        given = np.zeros((3, groups * SIZE, 2))
        given[:, :count] = start
        given = given.reshape(3, groups, 2 * SIZE)
        ended, tips = np.empty_like(given), np.empty((groups, SIZE, 3))
        passed = np.empty((substeps, groups, 2 * SIZE))
        model, data, step = self.model, self.data, self._mujoco.mj_step
        qpos, qvel, ctrl, warm, sites = data.qpos, data.qvel, data.ctrl, data.qacc_warmstart, data.site_xpos
        for group in range(groups):
            qpos[:], qvel[:], ctrl[:], data.time = given[0, group], given[1, group], given[2, group], 1.0
            for substep in range(substeps):
                passed[substep, group] = qpos
                step(model, data)
            ended[0, group], ended[1, group], ended[2, group], tips[group] = qpos, qvel, warm, sites
            if data.time < 1.0:  # one diverged, and MuJoCo reset them all
                passed[:, group] = np.nan
        free = (np.abs(passed[:, :, 1::2]) < self._limit).all(axis=0).ravel()[:count]
        return ended.reshape(3, -1, 2)[:, :count], tips.reshape(-1, 3)[:count, :2], ~free
