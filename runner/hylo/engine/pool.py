"""Hands blocks to workers, and lets a worker's death cost one block at most."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from hylo.core.errors import (
    DEATHS,
    BadArgument,
    BadInput,
    FaultKind,
    InfraFault,
    PolicyFault,
    Unsound,
    WorkerLost,
)
from hylo.core.text import printable
from hylo.engine.blocks import Block
from hylo.engine.interrupts import watching
from hylo.engine.job import Job
from hylo.engine.runner import BlockResult, LoadReport
from hylo.engine.time_spent import TimeSpent
from hylo.engine.workers import Worker

START_SECONDS = 3600  # a large model on a cold cluster can take long
BACKLOG = 5000  # blocks in view at once: every task of a slow simulator, but not a million episodes
MAX_LOST_WORKERS = 3  # under one block, for reasons that are not the policy's
EARLY_AUDIT_SECONDS = 60  # so that a long run which is refused has not taken hours

_BLOCKS_IN_AN_AUDIT = 10
_MIXED_UP = (
    "the server's answers on one connection change with the calls on another, so it keeps one history, queue "
    "or generator for all. Episodes in flight together would spoil each other. Keep that state for each "
    "connection, or use concurrency 1 and one worker"
)
_ONE_TIMEOUT_FOR_ALL = (
    "episode_timeout would end all the episodes that are in flight together, and so change the score. With a "
    "concurrency above 1, leave it out: params.timeout_s limits each call, and costs only its own episode"
)
_UNTESTED = (
    "The server does not repeat its answers, or failed to give them, so we cannot test whether it keeps a "
    "history for each connection. If it keeps one for all, a concurrency above 1 gives a wrong result."
)

_log = logging.getLogger(__name__)


class _Assignment(NamedTuple):
    block: Block
    lost: Exception | None = None
    losses: int = 0
    died_before: bool = False  # the policy's process did, on this block


@dataclass
class _Slot:
    """A worker, and the calls that it has not answered yet."""

    worker: Worker
    calls: deque[tuple[_Assignment | None, Future[Any]]]  # the first one runs; no assignment means start-up
    waited: float = 0.0  # seconds, for the first call
    task: str | None = None
    played: bool = False  # since it was last audited


class Pool:
    """A block is played once more if its process dies, as the machine may only have run out of memory.

    An opaque policy may sample, and so gain by a second try: it gets one only if it was killed from outside.
    """

    _loaded: LoadReport

    def __init__(
        self,
        job: Job,
        policy: Any,
        make_worker: Callable[[], Worker],
        size: int,
        timeout: float | None,
    ) -> None:
        self._job, self._policy = job, policy
        self._make_worker, self._size, self._timeout = make_worker, size, timeout
        self._slots: list[_Slot] = []
        self._backlog: dict[str, deque[_Assignment]] = {}
        self._waiting = 0
        self._owner = os.getpid()
        self._cautioned: set[str] = set()
        self.before_reload: Callable[[], None] = lambda: None  # may raise InfraFault
        self.spent = TimeSpent()  # by all workers
        self.first_samples: list[bytes] = []  # every worker must still give their answers

    def close(self, gently: bool = True) -> None:
        while self._slots and os.getpid() == self._owner:  # a fork that exits must leave them alone
            slot = self._slots.pop(0)
            slot.worker.stop(gently=gently and not slot.calls)

    def start(self) -> LoadReport:
        """Start the workers, and return once the first is ready."""
        for _ in range(self._size - len(self._slots)):
            self._add_slot()
        ready, _pending = wait([slot.calls[0][1] for slot in self._slots], START_SECONDS, FIRST_COMPLETED)
        if not ready:
            raise BadInput(
                f"no worker was ready after {START_SECONDS} s; check the resources that it asks for"
            )
        first = ready.pop()
        if (error := first.exception()) and (fault := self._slots[0].worker.fault(error)):
            raise BadInput(f"{fault} while it was loaded; try one worker to see why")
        report: LoadReport = first.result()
        self._loaded = report
        for caution in [*report.cautions, *self._test_concurrency()]:
            if caution not in self._cautioned:
                self._cautioned.add(caution)
                _log.warning("%s", printable(caution))
        return report

    def _test_concurrency(self) -> list[str]:
        """Raises BadInput if a server mixes its connections up. Returns a caution if nothing can tell."""
        if not (self._loaded.concurrency and self._loaded.block_size > 1):
            return []
        if self._timeout:
            raise BadArgument(_ONE_TIMEOUT_FOR_ALL)
        if isinstance(apart := self.call("keeps_episodes_apart"), str):
            raise BadInput(
                "params.concurrency: the server works on one connection, but not on "
                f"{self._loaded.block_size} at once: {apart}. Lower concurrency, or let the server take more "
                "clients"
            )
        if apart is False:
            raise BadInput(f"params.concurrency: {_MIXED_UP}")
        return [] if apart else [_UNTESTED]

    def load(self, policy: Any) -> LoadReport:
        """Have the workers go on with another policy. One that died in the meantime is replaced."""
        self._await_starts()
        self._policy, self.first_samples = policy, []
        for slot in self._slots:
            slot.calls.append((None, slot.worker.set_up("load", self._job, policy)))
        wait([slot.calls[0][1] for slot in self._slots], START_SECONDS)
        for slot in list(self._slots):
            if (error := slot.calls[0][1].exception(0)) and slot.worker.fault(error):
                self._drop(slot)
        report = self.start()
        self._await_starts()
        return report

    def _await_starts(self) -> None:
        for slot in list(self._slots):  # some may not have been needed yet
            while slot in self._slots and slot.calls:
                self._wait()
                self._collect(slot)

    def switch(self, job: Job) -> LoadReport:
        """Have the workers go on with a variant of the job. Raises BadInput if they refuse it."""
        self._await_starts()
        self._job = job
        answers = [slot.worker.set_up("switch", job) for slot in self._slots]
        wait(answers, START_SECONDS)
        if error := next(filter(None, (answer.exception(0) for answer in answers)), None):
            fault = self._slots[0].worker.fault(error)
            raise InfraFault(f"{fault} while {job.label} was set up") if fault else error
        self._loaded = answers[0].result()
        return self._loaded

    def retry(self, block: Block) -> None:
        self._put_back(_Assignment(block._replace(attempt=block.attempt + 1)))

    def call(self, method: str, *args: Any, every: bool = False) -> Any:
        """Call one ready worker's `BlockRunner`, or `every` one. Returns the first answer, if any."""
        ready = [slot for slot in self._slots if all(f.done() and not f.exception() for _, f in slot.calls)]
        return next(iter(self._answers(ready if every else ready[:1], method, *args)), None)

    def results(self, blocks: Iterator[Block], audited: bool = True) -> Iterator[BlockResult]:
        """Each block as it finishes, until none is left.

        Raises InfraFault if the workers cannot go on, and Unsound if an audit of what they played fails.
        """
        early = time.monotonic() + EARLY_AUDIT_SECONDS if audited else math.inf
        with watching() as check_interrupt:
            while self._top_up(blocks) or self._is_playing():
                if time.monotonic() > early and not self._is_playing():
                    early = math.inf
                    self._audit()
                for slot in self._slots if time.monotonic() <= early else ():
                    self._feed(slot)
                self._wait()
                check_interrupt()  # a block whose policy swallowed Ctrl-C has not run as it should
                for slot in list(self._slots):
                    if slot.calls and (result := self._collect(slot)):
                        slot.played, self.first_samples = True, self.first_samples or list(result.samples)
                        self.spent.add(result.spent)
                        yield result
            if audited:
                self._audit()
                check_interrupt()

    def _is_playing(self) -> bool:
        return any(assignment for slot in self._slots for assignment, _ in slot.calls)

    def _audit(self) -> None:
        slots = [slot for slot in self._slots if slot.played]
        for slot in slots:
            slot.played = False
        for fault in filter(None, self._answers(slots, "audit", self.first_samples)):
            raise Unsound(f"{self._job.label}: there is no result, since {fault}")

    def _answers(self, slots: list[_Slot], method: str, *args: Any) -> list[Any]:
        """A worker that dies or hangs over a question has not answered it, and is replaced."""
        asked, answers = [slot.worker.call(method, *args) for slot in slots], []
        wait(asked, self._timeout * _BLOCKS_IN_AN_AUDIT + 2 * EARLY_AUDIT_SECONDS if self._timeout else None)
        for slot, future in zip(slots, asked, strict=True):
            if future.done() and not (error := future.exception()):
                answers.append(future.result())
            elif future.done() and error and not slot.worker.fault(error):
                raise error
            else:
                self._drop(slot)
                self._add_slot()
        return answers

    def _wait(self) -> None:
        running = [slot.calls[0][1] for slot in self._slots if slot.calls]
        if any(future.done() for future in running):
            return
        began = time.monotonic()
        wait(running, 0.1, FIRST_COMPLETED)
        # A long gap means that the job was suspended, and its workers with it.
        waited = min(time.monotonic() - began, 0.5)
        for slot in self._slots:
            slot.waited += waited

    def _top_up(self, blocks: Iterator[Block]) -> int:
        for block in islice(blocks, max(BACKLOG - self._waiting, 0)):
            self._backlog.setdefault(block.task.id, deque()).append(_Assignment(block))
            self._waiting += 1
        return self._waiting

    def _add_slot(self) -> None:
        slot = _Slot(self._make_worker(), deque())
        self._slots.append(slot)
        slot.calls.append((None, slot.worker.set_up("open", self._job, self._policy)))

    def _drop(self, slot: _Slot) -> None:
        slot.worker.stop(gently=False)
        self._slots.remove(slot)

    def _feed(self, slot: _Slot) -> None:
        # Near the end, a second block in hand would leave other workers idle.
        depth = slot.worker.depth if self._waiting > self._size else 1
        while self._waiting and len(slot.calls) < depth and not (slot.calls and slot.calls[0][0] is None):
            if slot.task not in self._backlog:
                # Building a scene is slow, so a worker keeps to its task, then takes one that is free.
                taken = {other.task for other in self._slots}
                slot.task = max(self._backlog, key=lambda task: (task not in taken, len(self._backlog[task])))
            assignment = self._backlog[slot.task].popleft()
            self._waiting -= 1
            if not self._backlog[slot.task]:
                del self._backlog[slot.task]
            if not slot.calls:
                slot.waited = 0.0
            slot.calls.append((assignment, slot.worker.play(assignment.block, assignment.lost)))

    def _put_back(self, assignment: _Assignment) -> None:
        self._backlog.setdefault(assignment.block.task.id, deque()).appendleft(assignment)
        self._waiting += 1

    def _collect(self, slot: _Slot) -> BlockResult | None:
        assignment, future = slot.calls[0]
        if not future.done():
            limit = self._timeout if assignment and not assignment.lost else START_SECONDS
            if limit and slot.waited > limit:
                self._replace(slot, PolicyFault(f"the policy's process gave no result within {limit:g} s"))
            return None
        if error := future.exception():
            fault = slot.worker.fault(error)
            if fault is None and not isinstance(error, BadInput):
                raise error
            self._replace(slot, fault or InfraFault(str(error)))
            return None
        slot.calls.popleft()
        slot.waited = 0.0
        if assignment:
            result: BlockResult = future.result()
            kinds = (record.fault for record in result.records if record.status == "error")
            return None if self._retried_after_death(assignment, next(kinds, None)) else result
        if not future.result().agrees(self._loaded):
            raise InfraFault("a worker loaded other source files, weights or packages than the first one did")
        return None

    def _retried_after_death(self, assignment: _Assignment, kind: FaultKind | None) -> bool:
        """Put a block back after its first death of the policy's process, if that earns a second try."""
        if kind not in (("killed",) if self._loaded.opaque else DEATHS) or assignment.died_before:
            return False
        _log.info("The policy's process died in %s, so that is played again.", assignment.block.keys[0])
        self._put_back(assignment._replace(died_before=True))
        return True

    def _replace(self, slot: _Slot, fault: Exception) -> None:
        self._drop(slot)
        assignment, _ = slot.calls.popleft()
        if assignment is None:
            if not self._slots:
                raise InfraFault(f"no worker is left; the last could not start: {fault}")
            _log.warning("A worker could not start, so the others go on without it: %s", fault)
            return
        for unstarted, _ in slot.calls:
            assert unstarted
            self._put_back(unstarted)
        if not assignment.lost and not isinstance(fault, WorkerLost):
            if not (isinstance(fault, PolicyFault) and self._retried_after_death(assignment, fault.kind)):
                self._put_back(assignment._replace(lost=fault))
        elif assignment.losses < MAX_LOST_WORKERS:
            # The machine went, or the simulator died with no policy at work: the policy keeps its chance.
            self._put_back(assignment._replace(lost=None, losses=assignment.losses + 1))
        else:
            raise InfraFault(
                f"workers keep dying on {assignment.block.task.id}, and not by the policy: {fault}"
            )
        self.before_reload()
        self._add_slot()
