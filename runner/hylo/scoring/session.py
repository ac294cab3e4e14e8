"""The one object through which a command plays episodes."""

import io
import logging
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

from hylo.catalogue.guesses import refuse_guesses, warn_of_settings
from hylo.catalogue.policy_spec import public_agent
from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, Task, episode_key
from hylo.core.errors import BadInput, InfraFault, PolicyFault, Unsound
from hylo.core.files import write_atomic
from hylo.core.record import Record
from hylo.engine.blocks import Block, BlockPlan
from hylo.engine.job import Job
from hylo.engine.retries import INFRA_STREAK, settle, updated
from hylo.engine.runner import BlockResult, FailingPolicy
from hylo.engine.settings import Tracing
from hylo.engine.time_spent import TimeSpent
from hylo.engine.trace import episode_trace, read_table
from hylo.scoring.execution import Execution, open_pool
from hylo.scoring.time_report import time_report
from hylo.store.named_files import NamedFiles
from hylo.store.runfolder import RunFolder

Progress = Callable[[int, int], None]

_COMMON_STEPS, _COMMON_REPEATS = 10, 6

_log = logging.getLogger(__name__)


def lean_job(protocol: Protocol, seeds: Sequence[int] | None = None, *, images: bool = False) -> Job:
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


class Session:
    """A policy that is loaded beside a protocol's simulators, until the session is closed.

        with Session(protocol, job, policy, execution) as session:
            for played in session.play(job.tasks, job.seeds):
                ...

    - Building it loads both, or raises BadInput. `loaded` then says what was found.
    - `switch` goes on with another protocol, and `load` with another policy. Each keeps what it safely can.
    - `play` gives episodes and writes nothing; `complete` saves them in a run folder. In both, only episodes
      that met an infrastructure fault go again. Both end with the audit, and raise Unsound if it fails, so
      no episode counts before they are over.

    Args:
        job: `protocol.job()`, or `lean_job(protocol)` where no trace is stored.
        policy: a spec or an object.
        name: which policy this is, such as "candidate", for the messages of a command that has several.
        apart: keep a user's code out of this process, where it would share modules with another's.
        fingerprinted: the results are stored, and must be told from those of other weights or another
            simulator. This hashes the spec's files, as `named_hashes`, and probes `loaded.behaviour`.
    """

    def __init__(
        self,
        protocol: Protocol,
        job: Job,
        policy: Any,
        execution: Execution | None = None,
        *,
        name: str = "policy",
        apart: bool = False,
        fingerprinted: bool = False,
    ) -> None:
        self.protocol, self.job, self.name, self.execution = protocol, job, name, execution or Execution()
        self._policy, self._apart, self._has_warned = policy, apart, False
        self._named = NamedFiles(public_agent(policy)) if fingerprinted else None
        self.named_hashes = self._named.hashes if self._named else {}
        self._opened, self._spent = ExitStack(), TimeSpent()
        warn_of_settings(protocol)
        self._start([])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, gently: bool = True) -> None:
        with self._opened:
            self._pool.close(gently)

    def switch(self, protocol: Protocol, job: Job) -> None:
        """Go on with another protocol. If that raises BadInput, switch again before any other call.

        A variant keeps the workers and the policy, unless a user's perturbation is involved, since what
        that did to the simulator may last.
        """
        is_variant = _loading_conditions(protocol, job) == _loading_conditions(self.protocol, self.job)
        self.protocol, self.job = protocol, job
        if is_variant and self._is_unspoiled and not job.own_perturbations:
            with self._naming_policy():
                self.loaded = self._pool.switch(self._worker_job())
        else:
            self.close()
            self._start(self.first_samples if is_variant else [])

    def load(self, name: str, policy: Any) -> None:
        """Go on with another policy, and keep the simulators. A fingerprint is of one policy only."""
        assert not self._named
        self.name, self._policy, self._has_warned = name, policy, False
        with self._naming_policy():
            self.loaded = self._pool.load(policy)

    def unload(self, *, forget_modules: bool = False) -> None:
        """Free the policy's memory. With `forget_modules`, the next one imports the user's files afresh."""
        self.load(self.name, FailingPolicy(PolicyFault("no policy is loaded")))
        if forget_modules:
            self._pool.call("forget", every=True)

    def refuse_guesses(self, seeds: Sequence[int]) -> None:
        """`play` does so itself. This is for a command that has other work to do first."""
        with self._naming_policy():
            refuse_guesses(self.protocol, seeds, self.loaded)

    @property
    def first_samples(self) -> list[bytes]:
        """Of the first episodes. The audit holds every worker's policy to them."""
        return self._pool.first_samples

    @first_samples.setter
    def first_samples(self, samples: list[bytes]) -> None:
        self._pool.first_samples = samples

    def repeats(self, samples: Sequence[bytes]) -> bool:
        """Whether the policy is seen to give the answers of these samples."""
        return bool(samples and self._pool.call("witness", "gives", samples))

    def contradicts(self, samples: Sequence[bytes]) -> bool:
        """Whether it has settled on other answers. A policy that samples does neither."""
        return bool(self._pool.call("witness", "has_changed", samples))

    def play(
        self, tasks: Sequence[Task], seeds: Sequence[int], done: Container[str] = (), most: int | None = None
    ) -> Iterator[PlayedBlock]:
        """Each block as it finishes, of at `most` so many episodes, less those whose keys are `done`."""
        self.refuse_guesses(seeds)
        size, blocks = min(self.loaded.block_size, most or self.loaded.block_size), list[Block]()
        for task in tasks:
            plan = BlockPlan([task], [seed for seed in seeds if episode_key(task.id, seed) not in done], size)
            blocks += [plan[number]._replace(number=len(blocks) + number) for number in plan.shard(1, 1)]
        played = {block.number: PlayedBlock(block, [], {}, []) for block in blocks}

        def keep(result: BlockResult) -> list[Record]:
            so_far = played[result.block.number]
            so_far.records[:] = updated(so_far.records, result.records)
            so_far.attempts[result.block.trace] = result.trace
            so_far.samples.extend(result.samples)
            return so_far.records

        try:
            for block in settle(self._pool, iter(blocks), keep, min(INFRA_STREAK, len(blocks))):
                self._warn_of_first_error(played[block.number].records)
                yield played.pop(block.number)
        except Unsound:
            with self._naming_policy():
                raise
        except InfraFault as fault:
            raise InfraFault(
                f"no result, since the {self.name}'s episodes could not be run: {fault}"
            ) from None

    def complete(self, run: RunFolder, progress: Progress | None = None) -> None:
        """Play the blocks that a run of this protocol lacks, and save each there as it finishes."""
        plan = BlockPlan(self.job.tasks, self.job.seeds, run.manifest.block_size)
        if run.manifest.shard and self.loaded.opaque and run.numbers and not run.common_sample.exists():
            self._take_common_sample(run, plan[0])
        attempts = [run.next_attempt(number) for number in run.numbers]

        def owed() -> Iterator[Block]:
            for number, attempt in zip(run.numbers, attempts, strict=True):
                if attempt is not None:
                    yield plan[number]._replace(attempt=attempt)

        total = sum(len(plan[number].seeds) for number in run.numbers)
        done, report = total - sum(len(block.seeds) for block in owed()), progress or (lambda *_: None)
        report(done, total)
        if run.numbers and done == total and not run.finished:  # it stopped before its audit
            deque(self._pool.results(iter([plan[run.numbers[-1]]])), maxlen=0)
        for block in settle(self._pool, owed(), run.save):
            report(done := done + len(block.seeds), total)

    def report_time(self) -> None:
        """Log where the time of all that was played went."""
        if text := time_report(self._spent, self.loaded, self.execution.workers or self.protocol.workers):
            _log.info("%s", text)

    def _start(self, first_samples: list[bytes]) -> None:
        self._is_unspoiled = False
        with ExitStack() as undo, self._naming_policy():
            self._pool = open_pool(
                undo, self.execution, self.protocol, self._worker_job(), self._policy, self._apart
            )
            self.first_samples, self._pool.spent = first_samples, self._spent
            if self._named:
                self._pool.before_reload = self._named.check_unchanged
            self.loaded = self._pool.start()
            self._opened = undo.pop_all()
        self._is_unspoiled = not self.job.own_perturbations

    def _worker_job(self) -> Job:
        return replace(self.job, probed=self._named is not None)

    def _take_common_sample(self, run: RunFolder, first: Block) -> None:
        """`merge` has no policy to ask, so each shard leaves its answers on the run's first steps."""
        short = first._replace(task=replace(first.task, max_steps=min(first.task.max_steps, _COMMON_STEPS)))
        (played,) = self._pool.results(iter([short]), audited=False)
        # Those of a policy that samples would tell nothing.
        if self.repeats(list(played.samples[:1]) * _COMMON_REPEATS):
            write_atomic(run.common_sample, played.samples[0])
        self._pool.call("witness", "restart", every=True)

    @contextmanager
    def _naming_policy(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            if self.name == "policy":  # the only one
                raise
            raise type(error)(f"the {self.name}: {error}") from None

    def _warn_of_first_error(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.error is not None and not self._has_warned:
                self._has_warned = True
                _log.warning("The %s's first unscored episode, %s:\n%s", self.name, record.key, record.error)


def _loading_conditions(protocol: Protocol, job: Job) -> tuple[Any, ...]:
    """What a simulator and a policy are checked against when they are loaded. Variants share it."""
    return protocol.env.type, protocol.env.params, list(job.tasks), list(job.numbered), job.needs_score
