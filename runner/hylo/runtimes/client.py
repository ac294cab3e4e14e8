"""Our side of a runtime: starts its process, calls it under a deadline, and explains its death."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hylo.core.errors import BadInput, InfraFault, PolicyFault, PolicyLoadError
from hylo.core.models import Model
from hylo.core.plugins import checked_params, reference
from hylo.core.refs import import_ref, is_ours
from hylo.runtimes.channel import Channel, encode
from hylo.runtimes.profile import Runtime

CALL_SECONDS = 300.0
LOAD_SECONDS = 1800.0  # a large model on a cold disk
MAX_SECONDS = 1e6
TIMEOUT_VARIABLE = "HYLO_TIMEOUT_S"

_CLOSE_SECONDS, _EXIT_SECONDS = 10.0, 2.0
_TAIL_BYTES, _TAIL_LINES = 4000, 30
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
        ref, label = reference(kind, name), f"{kind} {name}"
        if is_ours(ref):
            checked = checked_params(import_ref(ref)[0], params, label)
            params = {key: v.model_dump() if isinstance(v, Model) else v for key, v in checked.items()}
        self._load = [kind, ref, params, label]
        self._runtime, self._timeout = runtime, timeout or _timeout(runtime)
        self._fault = PolicyFault if kind == "policy" else InfraFault
        owner = "policy" if kind == "policy" else "simulator"
        self._who = f"the {owner}'s process" + (f" in the runtime {runtime.name}" if runtime.name else "")
        self._process: _Process | None = None
        self.declared = self._start()

    def call(self, method: str, *args: Any) -> Any:
        return self._call([method, *args], self._timeout)

    def ask(self, method: str, *args: Any) -> Any:
        """A call before the run, where any fault is BadInput. It may have to build something slow."""
        try:
            return self._call([method, *args], max(self._timeout, LOAD_SECONDS))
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
            raise InfraFault("the policy's source or weights changed on disk during the run")
        return True

    def close(self) -> None:
        try:
            if self._process is not None:
                with suppress(PolicyFault, InfraFault):
                    self._call(["close"], _CLOSE_SECONDS)
            if self._process is not None:
                self._process.wait(_EXIT_SECONDS)  # for its files to be flushed
        finally:
            self._end()

    def _start(self) -> dict[str, Any]:
        self._process = _Process(self._runtime)
        try:
            declared: dict[str, Any] = self.ask("load", *self._load)
        except BaseException:
            self._end()
            raise
        return declared

    def _call(self, request: list[Any], seconds: float) -> Any:
        if self._process is None:
            raise self._fault(f"{self._who} is not running")
        message, channel, deadline = encode(request), self._process.channel, time.monotonic() + seconds
        try:
            channel.send(message, deadline)
            kind, value = channel.receive(deadline)
        except TimeoutError:
            raise self._lost(f"gave no answer to `{request[0]}` within {seconds:g} s") from None
        except (EOFError, ConnectionError):
            raise self._lost(f"died in `{request[0]}`") from None
        except (ValueError, TypeError, LookupError):
            raise self._lost(f"garbled its answer to `{request[0]}`") from None
        except BaseException:
            self._end()  # or its late answer would pass for the next call's
            raise
        if kind == "ok":
            return value
        faults = {"unloadable": PolicyLoadError, "refused": BadInput, "infra": InfraFault}
        raise faults.get(kind, self._fault)(self._without_secrets(value))

    def _lost(self, what: str) -> Exception:
        status, tail = self._end()
        text = f"{self._who} {what}{_exit_text(status)}" + (f". Its last output:\n{tail}" if tail else "")
        return self._fault(self._without_secrets(text))

    def _end(self) -> tuple[int | None, str]:
        process, self._process = self._process, None
        return process.end() if process else (None, "")

    def _without_secrets(self, text: str) -> str:
        for name, value in self._runtime.env.items():
            if _SECRET_NAME.search(name) and len(value) >= 8:
                text = text.replace(value, "<redacted>")
        return text


class _Process:
    """One life of a runtime's process. What it prints goes to our stderr, and the end of it is kept."""

    def __init__(self, runtime: Runtime) -> None:
        here = Path(__file__).parent
        ours, theirs = socket.socketpair()
        ours.setblocking(True)
        theirs.setblocking(True)
        self.channel = Channel(ours)
        with theirs:
            # A session of its own: Ctrl-C is for the run to handle, and must not look like a crash.
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", str(here / "keeper.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            boot = [str(here / "boot.py"), str(theirs.fileno())]
            orders = {
                "command": [runtime.python, "-u", "-X", "faulthandler", *boot],
                "env": _variables(runtime),
                "channel": theirs.fileno(),
                "parent": os.getpid(),
            }
        self._tail = bytearray()
        self._pump = threading.Thread(target=_pass_on, args=(self._keeper.stderr, self._tail), daemon=True)
        self._pump.start()
        self._tell(json.dumps(orders))

    def wait(self, seconds: float) -> None:
        self._pump.join(seconds)

    def end(self) -> tuple[int | None, str]:
        """End it and all that it started. Returns its own exit status, if it had one, and its last lines."""
        self._tell("stop")
        assert self._keeper.stdin and self._keeper.stdout
        with suppress(BrokenPipeError):
            self._keeper.stdin.close()
        status = b""
        with self._keeper.stdout, suppress(subprocess.TimeoutExpired):  # stuck in a driver, it cannot die
            self._keeper.wait(10)
            status = self._keeper.stdout.read()
        self.channel.close()
        self.wait(1)
        lines = bytes(self._tail).decode(errors="replace").strip().splitlines()
        return int(status) if status else None, "\n".join(lines[-_TAIL_LINES:])

    def _tell(self, line: str) -> None:
        assert self._keeper.stdin
        with suppress(BrokenPipeError):
            self._keeper.stdin.write(f"{line}\n".encode())
            self._keeper.stdin.flush()


def _pass_on(output: io.BufferedReader, tail: bytearray) -> None:
    with output:
        while data := os.read(output.fileno(), 65536):
            tail += data
            del tail[:-_TAIL_BYTES]
            with suppress(OSError):
                os.write(2, data)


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


def _exit_text(status: int | None) -> str:
    if status is None:
        return ""
    if status >= 0:
        return f" with exit status {status}"
    name = {number.value: number.name for number in signal.Signals}.get(-status, f"signal {-status}")
    return f" of {name}" + (", perhaps for lack of memory" if status == -signal.SIGKILL else "")
