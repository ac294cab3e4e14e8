"""The motion that the site plays, from the traces of episodes that were played again."""

import logging

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, task_of
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.scene import draw_trace
from hylo.engine.runner import LoadedEnvironment
from hylo.store import motion

_log = logging.getLogger(__name__)


class Filming:
    def __init__(self, protocol: Protocol, simulator: LoadedEnvironment, keys: list[str]) -> None:
        self._simulator = simulator
        self._scene = (
            traits_of("environment", protocol.env.type).scene if len(keys) <= motion.MAX_EPISODES else None
        )

    def episode(self, record: Record, trace: Arrays) -> str | None:
        if self._scene is None or record.status == "infra_invalid":
            return None
        try:
            hz = self._simulator.descriptions[task_of(record.key)].hz
            return motion.episode_motion(draw_trace(self._scene, trace), trace, float(hz))
        except Exception as error:  # a picture must not cost a card its level
            _log.warning("The site cannot play %s:\n%s", record.key, user_traceback(error))
            self._scene = None
            return None
