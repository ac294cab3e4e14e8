"""Draws LIBERO's cameras only when their images are used."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np
from robosuite.utils.binding_utils import MjRenderContextOffscreen  # type: ignore[import-not-found]

from hylo.envs.mujoco_variation import looking
from hylo.envs.variation import Variation

_WORKSPACE = (0.0, 0.0)  # its middle, about which the outer camera orbits


class Canvas:
    """Stands in for robosuite's render context, and gives blank images unless it is `showing` an episode.

    robosuite samples its cameras on a clock, a physics step before a control step ends. Switching them off
    moves that clock and drawing afterwards shows a later instant, so both change the images. Here the
    cameras run as ever and only the drawing is left out.

    The real context uploads every mesh and texture, which takes seconds. It is made for the first image
    and serves all episodes of the task, which share their model.
    """

    offscreen = True

    def __init__(self) -> None:
        self.vopt = mujoco.MjvOption()
        self._sim: Any = None
        self._variation: Variation | None = None
        self._context: Any = None

    def attach(self, sim: Any, device_id: int) -> None:
        # The real context makes this pass too, and a pass moves the solver's warm start.
        sim.forward()
        sim.add_render_context(self)

    @contextmanager
    def showing(self, sim: Any, variation: Variation | None) -> Iterator[None]:
        self._sim, self._variation = sim, variation
        try:
            yield
        finally:
            self._sim = None

    def render(self, **view: Any) -> None:
        if self._sim is None:
            return
        model, data = self._sim.model, self._sim.data
        if self._context is None:
            # We are in the middle of a step, so the context must not reach the simulation itself.
            inert = SimpleNamespace(
                model=model, data=data, forward=lambda: None, add_render_context=lambda _: None
            )
            self._context = MjRenderContextOffscreen(inert, device_id=-1)
        self._context.model, self._context.data, self._context.vopt = model, data, self.vopt
        self._context.gl_ctx.make_current()
        with looking(model._model, data._data, self._variation, "agentview", _WORKSPACE):
            self._context.render(**view)

    def read_pixels(self, width: int, height: int, **kinds: bool) -> Any:
        if self._sim is None:
            return np.zeros((1, 1, 3), np.uint8)  # robosuite copies it twice, and nobody looks
        return self._context.read_pixels(width, height, **kinds)

    def close(self) -> None:
        if self._context is not None:
            # It frees its textures in whichever OpenGL context is current, which may be another scene's.
            self._context.gl_ctx.make_current()
        self._context = None
