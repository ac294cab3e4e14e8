"""One compiled model for all episodes of a task. Importing this imports the simulator."""

from typing import Any

import mujoco
from robosuite.utils.binding_utils import MjSim  # type: ignore[import-not-found]

from hylo.core.environment import Arrays
from hylo.core.errors import InfraFault

# All that LIBERO writes into a model: the fixtures' places, and which sites show, such as a lit burner.
_EDITED = ("body_pos", "body_quat", "site_rgba")


class SharedModel:
    """Stands in for robosuite's `MjSim` class, which would compile the same 300 MB at every reset.

    An episode keeps its own `edits` of the model, and must `restore` them before it uses the model again.
    """

    def __init__(self) -> None:
        self._xml = ""
        self._model: Any = None
        self._unedited: Arrays = {}

    def from_xml_string(self, xml: str) -> Any:
        """A simulation with new data, and the model as it was compiled."""
        if self._model is None:
            self._xml, self._model = xml, mujoco.MjModel.from_xml_string(xml)
            mujoco.MjModel.from_xml_string("<mujoco/>")  # MuJoCo keeps the sources of its last model
            self._model.vis.global_.bvactive = False  # else each substep clears 700,000 flags, for a viewer
            self._model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)  # the wrist's forces
            self._unedited = self.edits()
        if xml != self._xml:
            raise InfraFault("LIBERO built two different scenes for one task")
        self.restore(self._unedited)
        return MjSim(self._model)

    def edits(self) -> Arrays:
        return {name: getattr(self._model, name).copy() for name in _EDITED}

    def restore(self, edits: Arrays) -> None:
        for name, values in edits.items():
            getattr(self._model, name)[:] = values
