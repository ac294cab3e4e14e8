"""Our side of a runtime: starts its process, calls it under a deadline, and explains its death."""

import os
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hylo.core.errors import BadInput, InfraFault, PolicyFault
from hylo.core.models import Model
from hylo.core.plugins import checked_params, plugin_info
from hylo.core.sources import find_package
from hylo.runtimes.process import CallFailed, Process, ProcessLost
from hylo.runtimes.profile import Runtime

CALL_SECONDS = 300.0
LOAD_SECONDS = 1800.0  # a large model on a cold disk
MAX_SECONDS = 1e6
TIMEOUT_VARIABLE = "HYLO_TIMEOUT_S"

_CLOSE_SECONDS, _EXIT_SECONDS = 10.0, 2.0
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")


class RuntimeClient:
    """A simulator or a policy that lives in a runtime. Building this loads it, or raises BadInput.

    When its process dies, hangs or raises, a call raises PolicyFault for a policy and InfraFault for a
    simulator. `revive` then brings it back.
    """

    def __init__(
        self,
        kind: Literal["environment", "policy"],
        name: str,
        params: Mapping[str, Any],
        runtime: Runtime,
        timeout: float | None = None,
    ) -> None:
        info, label = plugin_info(kind, name), f"{kind} {name}"
        if info.builtin:
            checked = checked_params(info.load(), params, label)
            params = {key: v.model_dump() if isinstance(v, Model) else v for key, v in checked.items()}
        package = find_package(info.module) if info.distribution and not info.builtin else None
        self._load = [
            kind,
            info.reference,
            params,
            label,
            info.builtin,
            package and [info.distribution, *package],
        ]
        self._runtime, self._timeout = runtime, timeout or _timeout(runtime)
        self._fault = PolicyFault if kind == "policy" else InfraFault
        owner = "policy" if kind == "policy" else "simulator"
        self._who = f"the {owner}'s process" + (f" in the runtime {runtime.name}" if runtime.name else "")
        self._process: Process | None = None
        self.declared = self._start()

    def call(self, method: str, *args: Any) -> Any:
        return self._call(self._timeout, method, *args)

    def ask(self, method: str, *args: Any) -> Any:
        """A call before the run, where any fault is BadInput. It may have to build something slow."""
        try:
            return self._call(max(self._timeout, LOAD_SECONDS), method, *args)
        except (PolicyFault, InfraFault) as error:
            raise BadInput(str(error)) from None

    def revive(self) -> bool:
        """Start the process again if it is gone, and say whether it was."""
        if self._process is not None:
            return False
        # No episode has reached the new process yet, so none is the policy's to lose.
        try:
            declared = self._start()
        except (BadInput, OSError) as error:
            raise InfraFault(f"{self._who} could not be started again: {error}") from None
        if declared != self.declared:
            self.close()
            raise InfraFault(f"the files of {self._who} changed on disk during the run")
        return True

    def close(self) -> None:
        try:
            if self._process is not None:
                with suppress(PolicyFault, InfraFault):
                    self._call(_CLOSE_SECONDS, "close")
            if self._process is not None:
                self._process.wait(_EXIT_SECONDS)  # for its files to be flushed
        finally:
            self._end()

    def _start(self) -> dict[str, Any]:
        boot = str(Path(__file__).with_name("boot.py"))
        self._process = Process(
            [self._runtime.python, "-u", "-X", "faulthandler", boot], _variables(self._runtime)
        )
        try:
            declared: dict[str, Any] = self.ask("load", *self._load)
        except BaseException:
            self._end()
            raise
        return declared

    def _call(self, seconds: float, method: str, *args: Any) -> Any:
        if (process := self._process) is None:
            raise self._fault(f"{self._who} is not running")
        deadline = time.monotonic() + seconds
        try:
            return process.call(method, *args, deadline=deadline)
        except ProcessLost as lost:
            what = f"{lost} {'in' if str(lost) == 'died' else 'to'} `{method}`"
            late = f" within {seconds:g} s" if time.monotonic() >= deadline else ""
            output = f". Its last output:\n{lost.output}" if lost.output else ""
            raise self._fault(
                self._without_secrets(f"{self._who} {what}{late}{lost.ending}{output}")
            ) from None
        except (BadInput, InfraFault, CallFailed) as error:
            kind = self._fault if isinstance(error, CallFailed) else type(error)
            raise kind(self._without_secrets(str(error))) from None
        finally:
            if process.ended:
                self._process = None

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end()

    def _without_secrets(self, text: str) -> str:
        for name, value in self._runtime.env.items():
            if _SECRET_NAME.search(name) and len(value) >= 8:
                text = text.replace(value, "<redacted>")
        return text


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
