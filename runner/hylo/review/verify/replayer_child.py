"""The process that plays episodes again, through the same loop as a run. `Replayer` starts it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, episode_key
from hylo.core.errors import DEATHS, BadInput
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.plugins import Spec, load_policy
from hylo.core.record import Record
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.placement import placed
from hylo.engine.settings import Tracing
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.trace import episode_trace
from hylo.review.verify.asking import Asking, Departure, Watched
from hylo.review.verify.filming import Filming
from hylo.runtimes.serving import serve
from hylo.store.measures import measure_info
from hylo.store.playback import Playback, cut_at_error, in_step
from hylo.store.replay import Chunks


def main(descriptor: int) -> None:
    serve(descriptor, _Child(), may_refuse=("open", "load_policy"))


class _Child:
    """`run` and `replay` give the fields of a `PlayedEpisode` for each episode of a block."""

    def __init__(self) -> None:
        self._opened, self._loaded = ExitStack(), ExitStack()
        self._policy: LoadedPolicy | None = None

    def open(self, fields: dict[str, Any], keys: list[str]) -> list[Any]:
        """Returns each block's episodes, and the simulator's versions, source hashes and measures.

        `keys` are the episodes that cards were held to. One that is not played would go unverified.
        """
        protocol = Protocol.model_validate(fields)
        # What a trace keeps cannot change an episode.
        self._job = job = replace(protocol.job(), tracing=Tracing(image_every=0))
        if {episode_key(task.id, seed) for task in job.tasks for seed in job.seeds} != set(keys):
            raise BadInput("its benchmark lists other episodes than the lock file")
        self._simulator = self._opened.enter_context(closing(LoadedEnvironment(job, probed=True)))
        self._size = min(description.block_size for description in self._simulator.descriptions.values())
        self._plan = BlockPlan(job.tasks, job.seeds, self._size)
        self._filming = Filming(protocol, self._simulator, keys)
        blocks = [self._plan[number].keys for number in self._plan.shard(1, 1)]
        return [
            blocks,
            self._simulator.packages,
            self._simulator.sources,
            measure_info(self._simulator.descriptions),
            self._simulator.behaviour,
        ]

    def load_policy(self, spec: dict[str, Any] | None) -> list[Any]:
        """The hashes of its weights, whether it takes images and whether there are any.

        None unloads it.
        """
        self._loaded.close()
        self._policy, self._policy_size = None, self._size
        cameras = any(description.cameras for description in self._simulator.descriptions.values())
        if spec is None:
            return [{}, False, cameras]
        policy = self._loaded.enter_context(closing(load_policy(placed(Spec(**spec), self._job))))
        self._policy, self._policy_size = policy, self._simulator.admit(policy)
        return [policy.artifacts, policy.needs_images and cameras, cameras]

    def run(self, number: int, errors: dict[str, int]) -> list[Any]:
        """The policy plays by itself. It may fail in the episodes of `errors`, as the card says it did."""
        assert self._policy
        played = []
        self._filming.drop_images()
        for block in _split(self._plan[number], self._policy_size):
            watched = Watched(self._policy, self._filming.begin(block, asked=True).take)
            records, table = self._simulator.run(LoadedPolicy(watched), block)
            self._filming.collect(records)
            expected = all(record.key in errors for record in records if record.status == "error")
            died = any(record.fault in DEATHS for record in records)
            failure = None if expected and not died else watched.failure
            played += [self._fields(r, episode_trace(table, i), None, failure) for i, r in enumerate(records)]
            if failure:
                break
        return played

    def replay(
        self, number: int, recorded: dict[str, Any], errors: dict[str, int], drawn: bool = False
    ) -> list[Any]:
        """`errors` gives the steps of the episodes that the card says ended in an error.

        `drawn` has the cameras drawn for the site, though no policy asks for them.
        """
        self._filming.drop_images()
        chunks, played = {key: Chunks(*arrays) for key, arrays in recorded.items()}, []
        for block in _split(self._plan[number], self._policy_size):
            batched = errors.keys().isdisjoint(block.keys) and in_step([chunks[key] for key in block.keys])
            together = self._replayed(block, chunks, errors, drawn) if batched else None
            # An episode that runs out of chunks ends its whole batch, and only it should be named.
            played += together or [
                episode
                for alone in _split(block, 1)
                for episode in self._replayed(alone, chunks, errors, drawn)
            ]
        return played

    def piece(self, name: str) -> str:
        """A stage, mesh, texture or image that an episode's motion names."""
        return self._filming.piece(name)

    def close(self) -> None:
        with self._opened:
            self._loaded.close()

    def _replayed(
        self, block: Block, chunks: dict[str, Chunks], errors: dict[str, int], drawn: bool
    ) -> list[Any]:
        playback = Playback([chunks[key] for key in block.keys])
        shield = self._simulator.rules[block.task.id].shield
        snapshots = self._filming.begin(block, asked=not drawn)
        asking = Asking(playback, self._policy, shield, snapshots.take) if self._policy else None
        records, table = self._simulator.run(LoadedPolicy(asking or playback), block)
        if playback.ran_dry and len(records) > 1:
            return []
        self._filming.collect(records)
        failure = asking.failure if asking else None
        if failure:  # each further call could cost its whole time limit
            self.load_policy(None)
        played = []
        for i, (record, alone) in enumerate(zip(records, _split(block, 1), strict=True)):
            if drawn:
                self._filming.draw(alone, chunks[record.key], record)
            trace = episode_trace(table, i) if record.key in errors or self._filming.wants(record) else {}
            episode = cut_at_error(record, trace, playback, errors.get(record.key))
            played.append(self._fields(*episode, asking.departures.get(i) if asking else None, failure))
        return played

    def _fields(
        self, record: Record, trace: Arrays, departure: Departure | None = None, failure: str | None = None
    ) -> list[Any]:
        return [list(record), self._filming.episode(record, trace), departure and list(departure), failure]


def _split(block: Block, size: int) -> Iterator[Block]:
    for first in range(0, len(block.seeds), size):
        yield block._replace(seeds=block.seeds[first : first + size])
