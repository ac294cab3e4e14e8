"""Playing episodes and writing nothing, which `evaluate`, `record`, `select`, the gate and `train` share."""

import io
import logging
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from hylo.catalogue.guesses import refuse_guesses, warn_of_settings
from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, Task, episode_key
from hylo.core.errors import BadInput, InfraFault, Unsound
from hylo.core.plugins import Spec
from hylo.core.record import Record
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.job import Job
from hylo.engine.pool import Pool
from hylo.engine.retries import INFRA_STREAK, settle, updated
from hylo.engine.runner import BlockResult
from hylo.engine.settings import Tracing
from hylo.engine.trace import episode_trace, read_table
from hylo.scoring.execution import Execution, open_pool

_log = logging.getLogger(__name__)


def trial_job(protocol: Protocol, seeds: Sequence[int] | None = None, *, images: bool = False) -> Job:
    """The protocol's job, tracing no more than is read. That spares rendering, and changes no episode."""
    job = protocol.job()
    tracing = Tracing(record_privileged=False, image_every=int(images))
    return replace(job, seeds=seeds or job.seeds, tracing=tracing)


class PlayedBlock(NamedTuple):
    block: Block
    records: list[Record]
    attempts: dict[str | None, bytes]  # each one's trace, by the name that a record gives
    samples: list[bytes]

    def episodes(self) -> Iterator[tuple[Record, Arrays]]:
        tables = {name: read_table(io.BytesIO(content)) for name, content in self.attempts.items()}
        for position, record in enumerate(self.records):
            yield record, episode_trace(tables[record.trace], position)


class Trial:
    """A policy that is loaded beside a protocol's simulators. `name` says which, such as "candidate"."""

    def __init__(self, name: str, protocol: Protocol, pool: Pool) -> None:
        self.name, self.pool, self._protocol, self._explained = name, pool, protocol, False
        with self._named():
            self.loaded = pool.start()

    def load(self, name: str, policy: Any) -> None:
        """Go on with another policy, and keep the simulators."""
        self.name, self._explained = name, False
        with self._named():
            self.loaded = self.pool.load(policy)

    def unload(self) -> None:
        """Let go of the policy, so that its memory can be freed."""
        self.pool.load(_Nobody())

    def refuse_guesses(self, seeds: Sequence[int]) -> None:
        with self._named():
            refuse_guesses(self._protocol, seeds, self.loaded)

    def play(
        self, tasks: Sequence[Task], seeds: Sequence[int], done: Container[str] = (), most: int | None = None
    ) -> Iterator[PlayedBlock]:
        """Each block as it finishes, of at `most` so many episodes, less those whose keys are `done`.

        As in a run, only episodes that met an infrastructure fault go again.
        """
        self.refuse_guesses(seeds)
        size, blocks = min(self.loaded.block_size, most or self.loaded.block_size), list[Block]()
        for task in tasks:
            plan = BlockPlan([task], [seed for seed in seeds if episode_key(task.id, seed) not in done], size)
            blocks += [plan[number]._replace(number=len(blocks) + number) for number in plan.shard(1, 1)]
        known: dict[int, list[Record]] = defaultdict(list)
        attempts: dict[int, dict[str | None, bytes]] = defaultdict(dict)
        latest, samples = 0, list[bytes]()

        def keep(played: BlockResult) -> list[Record]:
            nonlocal latest
            latest = played.block.number
            attempts[latest][played.block.trace] = played.trace
            samples.extend(played.samples)
            known[latest] = updated(known[latest], played.records)
            return known[latest]

        try:
            for records in settle(self.pool, iter(blocks), keep, min(INFRA_STREAK, len(blocks))):
                self._explain(records)
                yield PlayedBlock(blocks[latest], known.pop(latest), attempts.pop(latest), samples.copy())
                samples.clear()
        except Unsound:
            with self._named():
                raise
        except InfraFault as fault:
            raise InfraFault(
                f"no result, since the {self.name}'s episodes could not be run: {fault}"
            ) from None

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            if self.name == "policy":  # the only one
                raise
            raise type(error)(f"the {self.name}: {error}") from None

    def _explain(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.error is not None and not self._explained:
                self._explained = True
                _log.warning("The %s's first unscored episode, %s:\n%s", self.name, record.key, record.error)


class _Nobody:
    def act_batch(self, obs: Any) -> None:
        pass


@contextmanager
def open_trial(
    name: str, protocol: Protocol, job: Job, policy: Any, execution: Execution | None, *, apart: bool = False
) -> Iterator[Trial]:
    """`apart` is as for `open_pool`."""
    warn_of_settings(protocol)
    # A pool holds on to what it was opened with, and an object must be free to go with `unload`.
    first = policy if isinstance(policy, Spec) else _Nobody()
    with open_pool(execution or Execution(), protocol, job, first, apart=apart) as pool:
        trial = Trial(name, protocol, pool)
        if first is not policy:
            trial.load(name, policy)
        del policy
        trial.refuse_guesses(job.seeds)
        yield trial
