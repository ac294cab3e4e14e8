"""Our side of a runtime: starts its process, calls it under a deadline, and explains its death."""

import os
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hylo.core.environment import Description, Floats
from hylo.core.errors import DEATHS, BadInput, InfraFault, PolicyFault
from hylo.core.models import Model
from hylo.core.plugins import checked_params, plugin_info
from hylo.core.policy import Batch, Episode
from hylo.core.sources import Origin, find_package
from hylo.runtimes.process import CallFailed, Process, ProcessLost
from hylo.runtimes.profile import Runtime
from hylo.runtimes.pulse import Pulse

CALL_SECONDS = 300.0
LOAD_SECONDS = 1800.0  # a large model on a cold disk
MAX_SECONDS = 1e6
TIMEOUT_VARIABLE = "HYLO_TIMEOUT_S"

_CLOSE_SECONDS, _EXIT_SECONDS, _PULSE_SECONDS = 10.0, 2.0, 0.1
_FAULTS = {"policy": PolicyFault, "environment": InfraFault}
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")


Kind = Literal["environment", "perturbation", "policy"]


class RuntimeClient:
    """A simulator or a policy that lives in a runtime. Building this loads it, or raises BadInput.

    When its process dies, hangs or raises, a call raises PolicyFault for a policy and InfraFault for a
    simulator. `revive` then brings it back.
    """

    load_seconds = LOAD_SECONDS

    def __init__(
        self, kind: Kind, name: str, params: Mapping[str, Any], runtime: Runtime, timeout: float | None = None
    ) -> None:
        self.runtime, self._kind = runtime, kind
        self._timeouts: dict[Kind, float] = {}
        self._setup: list[tuple[tuple[Any, ...], Any]] = []  # the calls that made it ready, and their answers
        self._process: Process | None = None
        try:
            self.declared = self.load(kind, name, params, timeout)
        except BaseException:
            self._end()
            raise

    def load(self, kind: Kind, name: str, params: Mapping[str, Any], timeout: float | None) -> dict[str, Any]:
        """Build a policy or a simulator there, and return what it declares. One of each can share it."""
        info, label = plugin_info(kind, name), f"{kind} {name}"
        if info.builtin:
            checked = checked_params(info.load(), params, label)
            params = {key: v.model_dump() if isinstance(v, Model) else v for key, v in checked.items()}
        package = find_package(info.module) if info.distribution and not info.builtin else None
        self._timeouts[kind] = timeout or _timeout(self.runtime)
        if not self._setup:
            self._start()
        lent = package and [info.distribution, *package]
        declared: dict[str, Any] = self.prepare(
            "load", kind, info.reference, params, label, info.builtin, lent
        )
        return declared

    def call(self, method: str, *args: Any, pulse: Pulse | None = None) -> Any:
        """With a `pulse`, the time limit holds for each beat, and it tells whose fault a failure is."""
        return self._call(None, pulse, method, *args)

    def ask(self, method: str, *args: Any) -> Any:
        """A call before the run, where any fault is BadInput. It may have to build something slow."""
        try:
            return self._call(max(*self._timeouts.values(), self.load_seconds), None, method, *args)
        except (PolicyFault, InfraFault) as error:
            raise BadInput(str(error)) from None

    def prepare(self, *call: Any) -> Any:
        """`ask`, and do so again whenever the process is revived."""
        self._setup.append((call, answer := self.ask(*call)))
        return answer

    def revive(self) -> None:
        """Start the process again if it is gone."""
        if self._process is not None:
            return
        # No episode has reached the new process yet, so none is the policy's to lose.
        try:
            self._start()
            same = all(self.ask(*call) == answer for call, answer in self._setup)
        except (BadInput, OSError) as error:
            self._end()
            raise InfraFault(f"{self._who(self._kind)} could not be started again: {error}") from None
        if not same:
            self.close()
            raise InfraFault(f"the files of {self._who(self._kind)} changed on disk during the run")

    def close(self) -> None:
        try:
            if self._process is not None:
                with suppress(PolicyFault, InfraFault):
                    self._call(_CLOSE_SECONDS, None, "close")
            if self._process is not None:
                self._process.wait(_EXIT_SECONDS)  # for its files to be flushed
        finally:
            self._end()

    def start_process(self, command: Sequence[str]) -> Process:
        return Process(command, _variables(self.runtime))

    def _start(self) -> None:
        self._process = self.start_process(_host_command(self.runtime))

    def _call(self, seconds: float | None, pulse: Pulse | None, method: str, *args: Any) -> Any:
        def at_work() -> Kind:
            return self._kind if pulse is None else "environment" if pulse.simulating else "policy"

        if (process := self._process) is None:
            raise _FAULTS[self._kind](f"{self._who(self._kind)} is not running")
        deadline = time.monotonic() + (limit := seconds or self._timeouts[at_work()])
        try:
            process.send(method, *args, deadline=deadline)
            beats = None
            while pulse and not process.has_answer(_PULSE_SECONDS):
                if beats != pulse.beats:
                    beats, deadline = pulse.beats, time.monotonic() + (limit := self._timeouts[at_work()])
                elif time.monotonic() > deadline:
                    break
            return process.receive(deadline if beats is None else max(deadline, time.monotonic() + 1))
        except ProcessLost as lost:
            what = str(lost) if pulse else f"{lost} {'in' if lost.kind in DEATHS else 'to'} `{method}`"
            late = f" within {limit:g} s" if time.monotonic() >= deadline else ""
            output = f"\nIts last output:\n{lost.output}" if lost.output else ""
            text = f"{self._who(at_work())} {what}{late}{lost.ending}{output}"
            raise _FAULTS[at_work()](self.without_secrets(text), kind=lost.kind) from None
        except (BadInput, InfraFault, CallFailed) as error:
            kind = _FAULTS[self._kind] if isinstance(error, CallFailed) else type(error)
            raise kind(self.without_secrets(str(error))) from None
        except BaseException:
            if pulse:
                process.end()  # or its late answer would pass for the next call's
            raise
        finally:
            if process.ended:
                self._process = None

    def _who(self, kind: Kind) -> str:
        place = f" in the runtime {self.runtime.name}" if self.runtime.name else ""
        return f"the {'policy' if kind == 'policy' else 'simulator'}'s process{place}"

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end()

    def without_secrets(self, text: str) -> str:
        for name, value in self.runtime.env.items():
            if _SECRET_NAME.search(name) and len(value) >= 8:
                text = text.replace(value, "<redacted>")
        return text


class HostedPolicy:
    """Declares what a policy in a runtime declares, so its blocks and card are those of a run in process."""

    def __init__(self, client: RuntimeClient, declared: Mapping[str, Any]) -> None:
        self.client = client
        self.block_size, self.needs_images = declared["block_size"], declared["needs_images"]
        self.privileged, self.artifacts = declared["privileged"], declared["artifacts"]
        self.origin = Origin(*declared["origin"])
        self.opaque, self.server = declared["opaque"], declared["server"]
        self.cautions: list[str] = []
        self.guesses: list[str] = []

    def check(self, description: Description) -> None:
        # A policy may set itself up from these.
        self.cautions, self.guesses, self.needs_images = self.client.prepare("check", description)

    def watch(self) -> Callable[..., Any]:
        """Give it a `Witness` where it lives. Returns a way to call that one's methods by name."""
        self.client.prepare("watch")

        def call(method: str, *args: Any) -> Any:
            with suppress(PolicyFault, InfraFault):  # a process that was lost has nothing to tell
                return self.client.call("witness", method, *args)
            return None

        return call

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self.client.revive()
        self.client.call("reset_batch", episodes)

    def act_batch(self, obs: Batch) -> Floats:
        chunks: Floats = self.client.call("act_batch", obs)
        return chunks

    def close(self) -> None:
        self.client.close()


def start_host(runtime: Runtime, *, quiet: bool) -> Process:
    """A process in a runtime with nothing loaded, for calls to `Host.apply`."""
    return Process(_host_command(runtime), _variables(runtime), quiet=quiet)


def _host_command(runtime: Runtime) -> list[str]:
    return [runtime.python, "-u", "-X", "faulthandler", str(Path(__file__).with_name("boot.py"))]


def _variables(runtime: Runtime) -> dict[str, str]:
    variables = dict(os.environ)
    if runtime.python != sys.executable:
        # What leads to our own libraries would hide the runtime's.
        variables.pop("PYTHONHOME", None)
        if paths := variables.get("PYTHONPATH"):
            ours = Path(np.__file__).parent.parent
            variables["PYTHONPATH"] = os.pathsep.join(p for p in paths.split(os.pathsep) if Path(p) != ours)
    return variables | runtime.env


def _timeout(runtime: Runtime) -> float:
    with suppress(ValueError):
        seconds = float(_variables(runtime).get(TIMEOUT_VARIABLE, CALL_SECONDS))
        if 0 < seconds <= MAX_SECONDS:
            return seconds
    raise BadInput(f"{TIMEOUT_VARIABLE} must be a number of seconds, above 0 and at most {MAX_SECONDS:,.0f}")
