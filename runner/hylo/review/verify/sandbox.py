"""One protocol's simulator in a process of its own, held to limits of time and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Floats
from hylo.core.errors import BadInput
from hylo.core.record import Record
from hylo.store.replay import Replay

Progress = Callable[[int], None]

_START_SECONDS = 600
_WATCH_SECONDS = 0.1


class Derived(NamedTuple):
    record: Record
    opening: Floats  # the first chunk
    motion: dict[str, Any] | None


class Limits(NamedTuple):
    seconds: float
    gib: float


class Unverifiable(Exception):
    """This machine cannot tell, which says nothing about the card."""


class FalseClaim(BadInput):
    """No version of the built-in policy that a card names has the files that the card lists."""


class Sandbox:
    """The process starts on first use, in `folder`, and again after it was stopped at a limit."""

    def __init__(self, protocol: Protocol, keys: set[str], folder: Path, limits: Limits) -> None:
        self._opening, self._folder, self._limits = ("open", protocol, keys), folder, limits
        self._process: psutil.Popen | None = None
        self._packages: dict[str, str] | None = None
        self._missing: str | None = None

    def packages(self) -> dict[str, str] | None:
        """The simulator's versions, or None if it cannot start here."""
        if self._packages is None:
            with suppress(Unverifiable):
                self._start()
        return self._packages

    def rerun(
        self, agent: Mapping[str, Any], artifacts: Mapping[str, str] | None, progress: Progress
    ) -> list[Derived]:
        """Raises BadInput if `agent` cannot be built, or its weights are not `artifacts`."""
        self._start()
        return self._ask(("rerun", agent, artifacts), self._limits.seconds, progress)

    def replay(self, replay: Replay, errors: Mapping[str, int], progress: Progress) -> list[Derived]:
        self._start()
        return self._ask(("replay", replay, errors), self._limits.seconds, progress)

    def close(self, grace: float = 5.0) -> None:
        if (process := self._process) is None:
            return
        self._process, family = None, _family(process)
        self._channel.close()
        with suppress(psutil.TimeoutExpired):
            process.wait(grace)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.wait()

    def _start(self) -> None:
        if self._missing:
            raise Unverifiable(self._missing)
        if self._process:
            return
        profile = {
            name: str(Path(path).expanduser().absolute())
            for name in ["HYLO_PROFILE"]
            if (path := os.getenv(name))
        }
        self._channel, far = Pipe()
        with far:
            # -P keeps the working folder off the import path.
            command = [sys.executable, "-P", "-m", "hylo.review.verify.worker", str(far.fileno())]
            self._process = psutil.Popen(
                command,
                cwd=self._folder,
                env=os.environ | profile,
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[far.fileno()],
            )
        try:
            [self._packages] = self._ask(self._opening, _START_SECONDS, lambda _: None)
        except (BadInput, Unverifiable) as error:
            self.close()
            self._missing = f"its simulator does not start ({str(error).splitlines()[0]})"
            raise Unverifiable(self._missing) from None

    def _ask(self, request: tuple[Any, ...], seconds: float, progress: Progress) -> list[Any]:
        answers: list[Any] = []
        began = watched = time.monotonic()
        try:
            self._channel.send(request)
            while True:
                if (now := time.monotonic()) - watched >= _WATCH_SECONDS:
                    watched = now
                    self._watch(now - began > seconds)
                if not self._channel.poll(_WATCH_SECONDS):
                    continue
                if (answer := self._channel.recv()) is None or isinstance(answer, BadInput):
                    break
                answers.append(answer)
                progress(len(answers))
        except BaseException as error:
            self.close(grace=0)
            if isinstance(error, EOFError | ConnectionError):
                raise Unverifiable("the process that ran it died") from None
            raise
        if answer:
            raise answer
        return answers

    def _watch(self, late: bool) -> None:
        assert self._process
        if late:
            raise Unverifiable(f"it ran past the limit of {self._limits.seconds:g} s (--time-limit)")
        used = 0
        for member in _family(self._process):
            with suppress(psutil.Error):
                used += member.memory_info().rss
        if used > self._limits.gib * 2**30:
            raise Unverifiable(f"it ran past the limit of {self._limits.gib:g} GiB (--memory-limit)")


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []
