"""Where a block runner lives: in this process, or in one of its own."""

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import chdir, contextmanager, suppress
from mmap import mmap
from pathlib import Path
from typing import Any, Protocol

from hylo.core.errors import InfraFault, PolicyFault
from hylo.engine.blocks import Block
from hylo.engine.runner import BlockResult, BlockRunner, Job, LoadReport
from hylo.runtimes.signals import leave_signals_to_the_run

CLOSE_SECONDS = 3


class Worker(Protocol):
    """Runs calls one after another, in the order given."""

    # How many blocks it may hold. A second hides the round trip, but only if a crash can never swallow the
    # result of the first, which would then take the blame.
    depth: int

    def start(self, job: Job, policy: Any) -> Future[LoadReport]:
        """Load the simulator and the policy."""

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        """Call `BlockRunner.play`."""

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

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        assert self._runner
        with self._in_own_folder():
            return _done(self._runner.play(block, lost))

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


class ProcessWorker:
    """A pool of one: in a shared pool, one dead process would break every other's block."""

    depth = 2  # a result is in the pipe before the next block starts

    def __init__(self) -> None:
        from loky import ProcessPoolExecutor

        # The worker removes the file once it has mapped it.
        descriptor, self._flag_file = tempfile.mkstemp(prefix="hylo-")
        with os.fdopen(descriptor, "wb", buffering=0) as stream:
            stream.write(b"\0")
            self._simulating = mmap(descriptor, 1)
        self._executor = ProcessPoolExecutor(
            1,
            initializer=_enter_process,
            initargs=(os.getpid(),),
            # Else loky takes a model that loads lazily for a leak, and swaps its process for an empty one.
            env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"},
        )

    def start(self, job: Job, policy: Any) -> Future[LoadReport]:
        return self._submit(start_here, job, policy, self._flag_file)

    def play(self, block: Block, lost: Exception | None) -> Future[BlockResult]:
        return self._submit(play_here, block, lost)

    def fault(self, error: BaseException) -> Exception | None:
        if not isinstance(error, BrokenExecutor):
            return None
        code = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
        died = f"process died{f' with {code[1]}' if code else ''}"
        return (
            InfraFault(f"the simulator's {died}")
            if self._simulating[0]
            else PolicyFault(f"the policy's {died}")
        )

    def stop(self, gently: bool) -> None:
        if gently:
            with suppress(BrokenExecutor, TimeoutError):
                self._submit(close_here).result(CLOSE_SECONDS)
        self._executor.shutdown(kill_workers=True)
        Path(self._flag_file).unlink(missing_ok=True)

    def _submit(self, function: Any, *args: Any) -> Future[Any]:
        try:
            future: Future[Any] = self._executor.submit(function, *args)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return future


def _done(result: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(result)
    return future


# What follows runs in the worker's process.

_runners: list[BlockRunner] = []


def start_here(job: Job, policy: Any, flag_file: str) -> LoadReport:
    with Path(flag_file).open("r+b") as stream:
        simulating = mmap(stream.fileno(), 1)
    Path(flag_file).unlink()
    _runners.append(BlockRunner(job, policy, simulating))
    return _runners[-1].report()


def play_here(block: Block, lost: Exception | None) -> BlockResult:
    return _runners[-1].play(block, lost)


def close_here() -> None:
    while _runners:
        _runners.pop().close()
    sys.stdout.flush()


def _enter_process(parent: int) -> None:
    leave_signals_to_the_run()
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    import psutil

    while os.getppid() == parent:
        time.sleep(0.2)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)
