"""The process that derives episodes again, through the same loop as a run. `sandbox` starts it."""

import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from hylo.catalogue.protocol import Protocol
from hylo.core import arm
from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadInput, PolicyFault, listed
from hylo.core.plugins import load_policy
from hylo.core.policy import LoadedPolicy, Observation
from hylo.core.record import Record
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.runner import LoadedEnvironment
from hylo.engine.settings import Tracing
from hylo.engine.trace import episode_trace
from hylo.review.verify import motion
from hylo.review.verify.sandbox import Derived, FalseClaim
from hylo.store.replay import Chunks, Replay


class _Playback:
    """Returns one episode's recorded chunks in turn."""

    needs_images = False

    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._calls, self._row = chunks, 0, 0
        self._last_call = -1

    def act(self, obs: Observation) -> Floats:
        if self._calls == len(self._chunks.lengths):
            raise PolicyFault("the replay holds no further chunk")
        first, self._row = self._row, self._row + int(self._chunks.lengths[self._calls])
        self._calls, self._last_call = self._calls + 1, obs.step
        return self._chunks.actions[first : self._row]

    def spent_before(self, step: int) -> bool:
        return self._calls == len(self._chunks.lengths) and self._last_call < step


class _Worker:
    """Each public method is a request, and what it yields are the answers."""

    stage: LoadedEnvironment

    def open(self, protocol: Protocol, keys: Set[str]) -> Iterator[dict[str, str]]:
        """`keys` are the episodes that cards were held to. One that is not played would go unverified."""
        if set(protocol.episode_keys()) != keys:
            raise BadInput("its benchmark lists other episodes than the lock file")
        # What a trace keeps cannot change an episode.
        job = replace(protocol.job(), tracing=Tracing(image_every=0))
        self.stage = LoadedEnvironment(job)
        self._tasks, self._seeds = protocol.episodes()
        few = len(keys) <= motion.MAX_EPISODES
        self._animated = protocol.env.type in arm.SCENES and few
        yield self.stage.packages

    def rerun(self, agent: Mapping[str, Any], artifacts: Mapping[str, str] | None) -> Iterator[Derived]:
        with closing(load_policy(agent)) as policy:
            size = self.stage.admit(policy)
            if artifacts is not None and policy.artifacts.keys() != artifacts.keys():
                raise FalseClaim(listed(policy.artifacts) or "no files")
            if artifacts is not None and policy.artifacts != artifacts:
                raise BadInput("its weights are not the shipped ones")
            for block in self._blocks(size):
                records, table = self.stage.run(policy, block)
                for position, record in enumerate(records):
                    yield self._derived(record, episode_trace(table, position))

    def replay(self, replay: Replay, errors: Mapping[str, int]) -> Iterator[Derived]:
        """`errors` gives the steps of the episodes that the card says ended in an error."""
        for block in self._blocks(1):
            playback = _Playback(replay[block.keys[0]])
            [record], table = self.stage.run(LoadedPolicy(playback), block)
            trace, step = episode_trace(table, 0), errors.get(record.key)
            if step is not None and playback.spent_before(step) and _still_ran(record, step):
                record, trace = _cut(record, trace, step)
            yield self._derived(record, trace)

    def _blocks(self, size: int) -> Iterator[Block]:
        plan = BlockPlan(self._tasks, self._seeds, size)
        return (plan[number] for number in plan.shard(1, 1))

    def _derived(self, record: Record, trace: Arrays) -> Derived:
        opening = trace["chunks"][: trace["chunk_lengths"][:1].sum()].copy()
        moved = self._animated and "state.qpos" in trace
        return Derived(record, opening, motion.episode_motion(trace) if moved else None)


def _still_ran(record: Record, step: int) -> bool:
    """A batched policy that raises also ends the episodes that had actions left. Alone, those go on."""
    return record.steps > step or (record.steps == step and record.status == "safety_abort")


def _cut(record: Record, trace: Arrays, step: int) -> tuple[Record, Arrays]:
    flags = {name: trace[name][:step] for name in ("held", "intervened")}
    states = {name: array[: step + 1] for name, array in trace.items() if name.startswith("state.")}
    holds, interventions = (int(np.count_nonzero(flag)) for flag in flags.values())
    record = record._replace(status="error", steps=step, holds=holds, interventions=interventions)
    return record, trace | flags | states


def _serve(channel: Connection) -> None:
    worker = _Worker()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            request, *arguments = channel.recv()
            try:
                for answer in getattr(worker, request)(*arguments):
                    channel.send(answer)
                channel.send(None)
            except BadInput as error:
                channel.send(error)
    if hasattr(worker, "stage"):
        worker.stage.close()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
