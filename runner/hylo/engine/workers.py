"""What the pool asks of a worker, and the worker that lives in this process."""

from concurrent.futures import Future
from contextlib import chdir
from pathlib import Path
from typing import Any, Literal, Protocol

from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.runner import BlockResult, BlockRunner, LoadReport

SetUp = Literal["open", "load", "switch"]

CLOSE_SECONDS = 3


class Worker(Protocol):
    """Runs calls one after another, in the order given."""

    # How many blocks it may hold. A second hides the round trip, but only if a crash can never swallow the
    # result of the first, which would then take the blame.
    depth: int

    def set_up(self, method: SetUp, job: Job, *policy: Any) -> Future[LoadReport]:
        """Call one of these methods of its `BlockRunner`."""

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        """Call `BlockRunner.play`."""

    def call(self, method: str, *args: Any) -> Future[Any]:
        """Call another method of the `BlockRunner`, which takes and gives plain data."""

    def fault(self, error: BaseException) -> Exception | None:
        """If a call's `error` means that the worker is gone, a PolicyFault or an InfraFault for why."""

    def stop(self, gently: bool) -> None:
        """End the worker and all that it started. Only an idle one can be stopped gently."""


class InlineWorker:
    """No process to start, and no protection from a policy that kills or hangs this one."""

    depth = 1

    def __init__(self) -> None:
        self._runner, self._folder = BlockRunner(), Path.cwd()

    def set_up(self, method: SetUp, job: Job, *policy: Any) -> Future[LoadReport]:
        return self.call(method, job, *policy)

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        return self.call("play", block, lost)

    def call(self, method: str, *args: Any) -> Future[Any]:
        future: Future[Any] = Future()
        # A policy may change the working folder, and the run's relative paths must not follow it.
        with chdir(self._folder):
            future.set_result(getattr(self._runner, method)(*args))
            self._folder = Path.cwd()
        return future

    def fault(self, error: BaseException) -> Exception | None:
        return None

    def stop(self, gently: bool) -> None:
        self._runner.close()
