"""One protocol's simulator in a process of its own, held to limits of time and memory."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.protocol import Protocol
from hylo.core.errors import DEATHS, BadInput, ExplainedError, InfraFault, kind_of
from hylo.core.models import Model
from hylo.core.scorecard import MeasureInfo
from hylo.engine.simulator import Sources
from hylo.runtimes.process import CallFailed, Process, ProcessLost
from hylo.runtimes.profile import profile_path

_START_SECONDS = 600
_CLOSE_SECONDS = 5
_WATCH_SECONDS = 0.1


class SimulatorBuild(Model):
    """What tells one build of a protocol's simulator from another."""

    packages: dict[str, str]
    sources: Sources
    measures: list[MeasureInfo]
    behaviour: str | None = None


class PolicyBuild(NamedTuple):
    artifacts: dict[str, str]
    sees_images: bool
    has_cameras: bool  # the simulator


class Limits(NamedTuple):
    seconds: float
    gib: float


class Unverifiable(ExplainedError):
    """This machine cannot tell, which says nothing about the card."""


class OverLimit(Unverifiable):
    """It ran past a limit of time or memory, as it would again."""


class Replayer:
    """The process starts on first use, in `folder`, and again after it was stopped at a limit."""

    def __init__(self, protocol: Protocol, keys: list[str], folder: Path, limits: Limits) -> None:
        self._protocol, self._keys, self._folder, self._limits = protocol, keys, folder, limits
        self.blocks: list[list[str]] = []  # the episodes of each
        self._process: Process | None = None
        self._build: SimulatorBuild | None = None
        self._missing: str | None = None
        self._watched = 0.0

    def build(self) -> SimulatorBuild | None:
        """This machine's build of the simulator, or None if it cannot start here."""
        if self._build is None:
            with suppress(Unverifiable):
                self._start()
        return self._build

    def load_policy(self, spec: dict[str, Any] | None, deadline: float) -> PolicyBuild:
        """The policy that blocks are played with from now on. Raises BadInput if it cannot be built."""
        self._start()
        return PolicyBuild(*self.ask(max(deadline, time.monotonic() + _CLOSE_SECONDS), "load_policy", spec))

    def close(self, gently: bool = True) -> None:
        process, self._process = self._process, None
        if process and not process.ended:
            try:
                with suppress(ProcessLost, CallFailed):
                    if gently:
                        process.call("close", deadline=time.monotonic() + _CLOSE_SECONDS)
            finally:
                process.end()

    def _start(self, again: bool = True) -> None:
        if self._missing:
            raise Unverifiable(self._missing)
        if self._process is None or self._process.ended:
            profile = {"HYLO_PROFILE": str(profile_path().absolute())}  # its working folder is not ours
            self._process = Process.of_module(f"{__name__}_child", env=profile, folder=self._folder)
            try:
                deadline = time.monotonic() + _START_SECONDS
                self.blocks, packages, sources, measures, behaviour = self.ask(
                    deadline, "open", self._protocol.model_dump(), self._keys
                )
                self._build = SimulatorBuild(
                    packages=packages, sources=sources, measures=measures, behaviour=behaviour
                )
            except (BadInput, Unverifiable) as error:
                self.close()
                if again and kind_of(error) in DEATHS:
                    self._start(again=False)
                    return
                self._missing = f"its simulator does not start ({_cause(error):.300})"
                raise Unverifiable(self._missing) from None

    def ask(self, deadline: float, method: str, *args: Any) -> Any:
        if (process := self._process) is None:
            raise Unverifiable("it was stopped")
        try:
            process.send(method, *args, deadline=deadline)
            self._await_answer(process, deadline)
            return process.receive(deadline + _CLOSE_SECONDS)
        except ProcessLost as lost:
            raise Unverifiable(f"the process that ran it {lost}{lost.ending}") from None
        except (CallFailed, InfraFault) as error:
            raise Unverifiable(f"playing it raised {str(error).splitlines()[-1]:.300}") from None

    def _await_answer(self, process: Process, deadline: float) -> None:
        try:
            while True:
                if (now := time.monotonic()) > deadline:
                    raise OverLimit(f"it ran past the limit of {self._limits.seconds:g} s (--time-limit)")
                if now - self._watched >= _WATCH_SECONDS:
                    self._watched = now
                    if process.memory() > self._limits.gib * 2**30:
                        raise OverLimit(f"it ran past the limit of {self._limits.gib:g} GiB (--memory-limit)")
                if process.has_answer(_WATCH_SECONDS):
                    return
        except BaseException:
            process.end()
            raise


def _cause(error: Exception) -> str:
    """A message's first line and, where a traceback follows it, the exception that it ends with."""
    first, *rest = str(error).splitlines()
    raised = [line for line in rest if re.match(r"[\w.]+(Error|Exception)\b", line)]
    return " ".join([first, *raised[-1:]])
