"""What the pool asks of a worker, and the worker that lives in this process."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, Protocol

from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.runner import BlockResult, BlockRunner, LoadReport

CLOSE_SECONDS = 3


class Worker(Protocol):
    """Runs calls one after another, in the order given."""

    # How many blocks it may hold. A second hides the round trip, but only if a crash can never swallow the
    # result of the first, which would then take the blame.
    depth: int

    def start(self, job: Job, policy: Any) -> Future[LoadReport]:
        """Load the simulator and the policy."""

    def load(self, job: Job, policy: Any) -> Future[LoadReport]:
        """Call `BlockRunner.load`."""

    def switch(self, job: Job) -> Future[LoadReport]:
        """Call `BlockRunner.switch`."""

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
        self._runner: BlockRunner | None = None
        self._folder = Path.cwd()

    def start(self, job: Job, policy: Any) -> Future[LoadReport]:
        with self._in_own_folder():
            self._runner = BlockRunner(job, policy)
        return _done(self._runner.report())

    def load(self, job: Job, policy: Any) -> Future[LoadReport]:
        return self.call("load", job, policy)

    def switch(self, job: Job) -> Future[LoadReport]:
        return self.call("switch", job)

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        return self.call("play", block, lost)

    def call(self, method: str, *args: Any) -> Future[Any]:
        with self._in_own_folder():
            return _done(getattr(self._runner, method)(*args))

    @contextmanager
    def _in_own_folder(self) -> Iterator[None]:
        """A policy may change the working folder, and the run's relative paths must not follow it."""
        with chdir(self._folder):
            yield
            self._folder = Path.cwd()

    def fault(self, error: BaseException) -> Exception | None:
        return None

    def stop(self, gently: bool) -> None:
        if self._runner:
            self._runner.close()


def _done(result: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(result)
    return future
