"""The process that plays episodes again, through the same loop as a run. `Replayer` starts it."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, Floats, task_of
from hylo.core.errors import BadInput
from hylo.core.plugins import load_policy, traits_of
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.scene import draw_trace
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.runner import LoadedEnvironment
from hylo.engine.settings import Tracing
from hylo.engine.trace import episode_trace
from hylo.runtimes.serving import serve
from hylo.store import motion
from hylo.store.playback import replay_episode
from hylo.store.replay import Chunks

_log = logging.getLogger(__name__)


def main(descriptor: int) -> None:
    serve(descriptor, _Child(), may_refuse=("open", "load_policy"))


class _Child:
    """`rerun` and `replay` give the fields of a `PlayedEpisode` for each episode."""

    def __init__(self) -> None:
        self._opened, self._loaded = ExitStack(), ExitStack()

    def open(self, fields: dict[str, Any], keys: list[str]) -> list[Any]:
        """Returns the episodes in the order of play, and the simulator's versions and source hashes.

        `keys` are the episodes that cards were held to. One that is not played would go unverified.
        """
        protocol = Protocol.model_validate(fields)
        # What a trace keeps cannot change an episode.
        self._job = job = replace(protocol.job(), tracing=Tracing(image_every=0))
        blocks = (Block(0, task, [seed]) for task in job.tasks for seed in job.seeds)
        self._episodes = {block.keys[0]: block for block in blocks}
        if self._episodes.keys() != set(keys):
            raise BadInput("its benchmark lists other episodes than the lock file")
        self._simulator = self._opened.enter_context(closing(LoadedEnvironment(job)))
        self._scene = (
            traits_of("environment", protocol.env.type).scene if len(keys) <= motion.MAX_EPISODES else None
        )
        return [list(self._episodes), self._simulator.packages, self._simulator.sources]

    def load_policy(self, agent: Mapping[str, Any]) -> tuple[dict[str, str], int]:
        """The hashes of its weights, and how many blocks it plays."""
        self._loaded.close()
        self._policy = self._loaded.enter_context(closing(load_policy(agent)))
        self._plan = BlockPlan(self._job.tasks, self._job.seeds, self._simulator.admit(self._policy))
        return self._policy.artifacts, len(self._plan.shard(1, 1))

    def rerun(self, number: int) -> list[Any]:
        records, table = self._simulator.run(self._policy, self._plan[number])
        return [self._fields(record, episode_trace(table, i)) for i, record in enumerate(records)]

    def replay(self, key: str, lengths: NDArray[Any], actions: Floats, error_step: int | None) -> list[Any]:
        record, trace = replay_episode(
            self._simulator, self._episodes[key], Chunks(lengths, actions), error_step
        )
        return [self._fields(record, trace)]

    def close(self) -> None:
        with self._opened:
            self._loaded.close()

    def _fields(self, record: Record, trace: Arrays) -> list[Any]:
        opening = trace["chunks"][: trace["chunk_lengths"][:1].sum()]
        return [list(record), opening, self._motion(record, trace)]

    def _motion(self, record: Record, trace: Arrays) -> str | None:
        if self._scene is None or record.status == "infra_invalid":
            return None
        try:
            hz = self._simulator.descriptions[task_of(record.key)].hz
            return motion.episode_motion(draw_trace(self._scene, trace), trace, float(hz))
        except Exception as error:  # a picture must not cost a card its level
            _log.warning("The site cannot play %s:\n%s", record.key, user_traceback(error))
            self._scene = None
            return None
