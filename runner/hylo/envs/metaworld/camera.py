"""Draws one of Meta-World's cameras. Drawing reads the simulation and never changes it."""

import os
import sys
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from hylo.core.errors import BadInput

_MAX_GEOMS = 1000


class Camera:
    def __init__(self, name: str, size: int, shadows: bool) -> None:
        self.name, self._size, self._shadows = name, size, shadows
        # Not set for the whole runtime: MuJoCo would then need the renderer even where nothing is drawn.
        renderer = os.environ.get("MUJOCO_GL") or ("cgl" if sys.platform == "darwin" else "osmesa")
        try:
            self._gl = import_module(f"mujoco.{renderer}").GLContext(size, size)
        except Exception as error:
            raise BadInput(
                f"the camera cannot be drawn with {renderer} ({error}). Install libosmesa6, or with a GPU "
                "set MUJOCO_GL=egl"
            ) from None
        self._model: Any = None
        self._context: Any = None

    def draw(self, model: Any, data: Any) -> NDArray[np.uint8]:
        self._gl.make_current()
        if model is not self._model:
            self._load(model)
        image, area = np.empty((self._size, self._size, 3), np.uint8), mujoco.MjrRect(0, 0, *[self._size] * 2)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, self._view, everything, self._scene)
        mujoco.mjr_render(area, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, area, self._context)
        # OpenGL's rows run upwards, and the corner cameras hang upside down.
        return image[:, ::-1] if self.name.startswith("corner") else image[::-1]

    def _load(self, model: Any) -> None:
        self._free()
        model.vis.global_.offwidth = model.vis.global_.offheight = self._size
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        if not self._shadows:
            model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
            for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
                self._scene.flags[effect] = False
        self._view = mujoco.MjvCamera()
        self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(self.name).id
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._model = model

    def _free(self) -> None:
        if self._context is not None:
            self._context.free()
        self._model = self._context = None

    def close(self) -> None:
        self._gl.make_current()  # textures are freed in whichever OpenGL context is current
        self._free()
        del self._gl  # which frees it
