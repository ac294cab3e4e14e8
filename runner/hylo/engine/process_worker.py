"""A worker in a process of its own, so that a crash names its block and harms no other."""

import pickle
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import cloudpickle  # unlike pickle, it takes a class that was defined in a script or a notebook

from hylo.core.errors import InfraFault, PolicyFault
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.runner import BlockResult, BlockRunner, LoadReport
from hylo.engine.workers import CLOSE_SECONDS, SetUp
from hylo.runtimes.process import Process, ProcessLost
from hylo.runtimes.pulse import Pulse
from hylo.runtimes.serving import serve


class ProcessWorker:
    depth = 2  # a result is in the socket before the next block starts

    def __init__(self) -> None:
        self._pulse = Pulse()
        self._process = Process.of_module(__name__, path=list(map(str, sys.path)))
        # A thread for each direction: the next block waits at the child while the one before it runs.
        self._requests, self._answers = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def set_up(self, method: SetUp, job: Job, *policy: Any) -> Future[LoadReport]:
        self._send("set_up", method, cloudpickle.dumps((job, *policy)), self._pulse.path)
        return self._answers.submit(lambda: LoadReport(*self._process.receive()))

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        self._send("play", cloudpickle.dumps((block, lost)))
        return self._answers.submit(self._result, block)

    def call(self, method: str, *args: Any) -> Future[Any]:
        self._send("call", method, *args)
        return self._answers.submit(self._process.receive)

    def fault(self, error: BaseException) -> Exception | None:
        if not isinstance(error, ProcessLost):
            return None
        if self._pulse.simulating:
            return InfraFault(f"the simulator's process {error}{error.ending}", kind=error.kind)
        return PolicyFault(f"the policy's process {error}{error.ending}", kind=error.kind)

    def stop(self, gently: bool) -> None:
        try:
            if gently:
                self._send("close")
                with suppress(ProcessLost, TimeoutError):
                    self._answers.submit(self._process.receive).result(CLOSE_SECONDS)
        finally:
            self._process.end()
            for thread in (self._requests, self._answers):
                thread.shutdown(cancel_futures=True)
            self._pulse.remove()

    def _send(self, method: str, *args: Any) -> None:
        self._requests.submit(self._process.send, method, *args)

    def _result(self, block: Block) -> BlockResult:
        records, *rest = self._process.receive()
        return BlockResult(block, [Record(*fields) for fields in records], *rest)


def main(descriptor: int) -> None:
    serve(descriptor, _Child(), may_refuse=("set_up",))


class _Child:
    """The worker's end. It unpickles only what the run that started it sends."""

    def set_up(self, method: SetUp, pickled: bytes, pulse_file: str) -> list[Any]:
        if method == "open":
            (pulse := Pulse(pulse_file)).remove()
            self._runner = BlockRunner(pulse)
        return list(getattr(self._runner, method)(*pickle.loads(pickled)))

    def play(self, pickled: bytes) -> list[Any]:
        result = self._runner.play(*pickle.loads(pickled))
        return [list(map(list, result.records)), result.trace, result.samples, result.spent]

    def call(self, method: str, *args: Any) -> Any:
        return getattr(self._runner, method)(*args)

    def close(self) -> None:
        self._runner.close()
