"""Hands blocks to workers, and turns a worker's death into the loss of one block."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Self

from hylo.core.errors import BadInput, InfraFault, PolicyFault, WorkerLost
from hylo.engine.blocks import Block
from hylo.engine.interrupts import watching
from hylo.engine.runner import Job, Played, Setup
from hylo.engine.workers import Worker

START_SECONDS = 3600  # a large model on a cold cluster can take long
BACKLOG = 5000  # blocks in view at once: every task of a slow simulator, but not a million episodes
MAX_LOST_WORKERS = 3  # under one block, for reasons that are not the policy's

_log = logging.getLogger(__name__)


class _Order(NamedTuple):
    block: Block
    lost: Exception | None = None
    losses: int = 0


@dataclass
class _Seat:
    worker: Worker
    calls: deque[tuple[_Order | None, Future[Any]]]  # the first one runs; no order means start-up
    waited: float = 0.0  # seconds, for the first call
    task: str | None = None


class Pool:
    def __init__(
        self, job: Job, policy: Any, hire: Callable[[], Worker], size: int, timeout: float | None
    ) -> None:
        self._job, self._policy, self._hire, self._size, self._timeout = job, policy, hire, size, timeout
        self._seats: list[_Seat] = []
        self._backlog: dict[str, deque[_Order]] = {}
        self._waiting = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for seat in self._seats:
            seat.worker.stop(gently=not seat.calls)

    def start(self) -> Setup:
        """Start the workers, and return once the first is ready."""
        for _ in range(self._size):
            self._add_seat()
        ready, _pending = wait([seat.calls[0][1] for seat in self._seats], START_SECONDS, FIRST_COMPLETED)
        if not ready:
            raise BadInput(
                f"no worker was ready after {START_SECONDS} s; check the resources that it asks for"
            )
        first = ready.pop()
        if (error := first.exception()) and (fault := self._seats[0].worker.fault(error)):
            raise BadInput(f"{fault} while it was loaded; try one worker to see why")
        setup: Setup = first.result()
        self._setup = setup
        return setup

    def retry(self, block: Block) -> None:
        self._put_back(_Order(block._replace(attempt=block.attempt + 1)))

    def results(self, blocks: Iterator[Block]) -> Iterator[Played]:
        """Each block as it finishes, until none is left. Raises InfraFault if the workers cannot go on."""
        with watching() as check_interrupt:
            while self._top_up(blocks) or any(order for seat in self._seats for order, _ in seat.calls):
                for seat in self._seats:
                    self._feed(seat)
                self._wait()
                check_interrupt()  # a block whose policy swallowed Ctrl-C has not run as it should
                for seat in list(self._seats):
                    if seat.calls and (played := self._collect(seat)):
                        yield played

    def _wait(self) -> None:
        running = [seat.calls[0][1] for seat in self._seats if seat.calls]
        if any(future.done() for future in running):
            return
        began = time.monotonic()
        wait(running, 0.1, FIRST_COMPLETED)
        # A long gap means that the job was suspended, and its workers with it.
        waited = min(time.monotonic() - began, 0.5)
        for seat in self._seats:
            seat.waited += waited

    def _top_up(self, blocks: Iterator[Block]) -> int:
        for block in islice(blocks, max(BACKLOG - self._waiting, 0)):
            self._backlog.setdefault(block.task.id, deque()).append(_Order(block))
            self._waiting += 1
        return self._waiting

    def _add_seat(self) -> None:
        seat = _Seat(self._hire(), deque())
        self._seats.append(seat)
        seat.calls.append((None, seat.worker.start(self._job, self._policy)))

    def _feed(self, seat: _Seat) -> None:
        # Near the end, a second block in hand would leave other workers idle.
        depth = seat.worker.depth if self._waiting > self._size else 1
        while self._waiting and len(seat.calls) < depth and not (seat.calls and seat.calls[0][0] is None):
            if seat.task not in self._backlog:
                # Building a scene is slow, so a worker keeps to its task, then takes one that is free.
                taken = {other.task for other in self._seats}
                seat.task = max(self._backlog, key=lambda task: (task not in taken, len(self._backlog[task])))
            order = self._backlog[seat.task].popleft()
            self._waiting -= 1
            if not self._backlog[seat.task]:
                del self._backlog[seat.task]
            if not seat.calls:
                seat.waited = 0.0
            seat.calls.append((order, seat.worker.play(order.block, order.lost)))

    def _put_back(self, order: _Order) -> None:
        self._backlog.setdefault(order.block.task.id, deque()).appendleft(order)
        self._waiting += 1

    def _collect(self, seat: _Seat) -> Played | None:
        order, future = seat.calls[0]
        if not future.done():
            limit = self._timeout if order and not order.lost else START_SECONDS
            if limit and seat.waited > limit:
                self._replace(seat, PolicyFault(f"the policy's process gave no result within {limit:g} s"))
            return None
        if error := future.exception():
            fault = seat.worker.fault(error)
            if fault is None and not isinstance(error, BadInput):
                raise error
            self._replace(seat, fault or InfraFault(str(error)))
            return None
        seat.calls.popleft()
        seat.waited = 0.0
        if order:
            played: Played = future.result()
            return played
        if future.result() != self._setup:
            raise InfraFault(
                "a worker loaded other policy source, weights or packages than the first one did"
            )
        return None

    def _replace(self, seat: _Seat, fault: Exception) -> None:
        seat.worker.stop(gently=False)
        self._seats.remove(seat)
        order, _ = seat.calls.popleft()
        if order is None:
            if not self._seats:
                raise InfraFault(f"no worker is left; the last could not start: {fault}")
            _log.warning("A worker could not start, so the others go on without it: %s", fault)
            return
        for unstarted, _ in seat.calls:
            assert unstarted
            self._put_back(unstarted)
        if not order.lost and not isinstance(fault, WorkerLost):
            self._put_back(order._replace(lost=fault))
        elif order.losses < MAX_LOST_WORKERS:
            # The machine went, or the simulator died with no policy at work: the policy keeps its chance.
            self._put_back(_Order(order.block, None, order.losses + 1))
        else:
            raise InfraFault(f"workers keep dying on {order.block.task.id}, and not by the policy: {fault}")
        self._add_seat()
