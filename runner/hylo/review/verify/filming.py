"""The motion that the site plays, from episodes that are played again."""

import logging
from typing import Any, cast

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, task_of
from hylo.core.errors import InfraFault
from hylo.core.film import Film, Filmed
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.scene import draw_trace
from hylo.engine.runner import LoadedEnvironment
from hylo.store import motion
from hylo.store.scenery import Scenery

_log = logging.getLogger(__name__)


class Filming:
    """Puts a camera on `simulator`. A picture must not cost a card its level, so a fault only ends it."""

    def __init__(self, protocol: Protocol, simulator: LoadedEnvironment, keys: list[str]) -> None:
        self.scenery = Scenery()
        self._hz = {task: float(described.hz) for task, described in simulator.descriptions.items()}
        self._scene = traits_of("environment", protocol.env.type).scene
        self._keys = set(chosen := motion.in_turns(keys)[: motion.MAX_EPISODES])
        self._films: dict[str, Any] = {}
        every = {task: max(1, int(hz // motion.FRAMES_PER_SECOND)) for task, hz in self._hz.items()}
        self._camera = cast(Any, simulator.env)
        if protocol.env.remote:  # poses are noted where the simulator runs, and fetched once for a block
            self._camera.film(chosen, every)
        else:
            simulator.env = self._camera = Filmed(simulator.env, chosen, every)

    def collect(self, records: list[Record]) -> None:
        """After each block."""
        self._films = {}
        if not self._keys or any(record.status == "infra_invalid" for record in records):
            return
        try:
            self._films, arrays, fault = self._camera.films()
            self.scenery.arrays |= arrays
        except InfraFault as error:
            fault, self._keys = str(error), set()
        if fault:
            _log.warning("The site cannot play %s in 3D:\n%s", records[0].key, fault)

    def wants(self, record: Record) -> bool:
        return record.key in self._keys and record.status != "infra_invalid"

    def episode(self, record: Record, trace: Arrays) -> str | None:
        if not self.wants(record):
            return None
        try:
            if record.key in self._films:
                film = Film(*self._films[record.key])
                picture = motion.staged(self.scenery.stage(film.stage), film.poses, film.every, record.steps)
            elif self._scene:
                picture = motion.drawn(draw_trace(self._scene, trace), len(trace["step"]))
            else:
                return None
            return motion.episode_motion(picture, trace, self._hz[task_of(record.key)], record.instruction)
        except Exception as error:
            _log.warning("The site cannot play %s:\n%s", record.key, user_traceback(error))
            self._keys = set()
            return None
