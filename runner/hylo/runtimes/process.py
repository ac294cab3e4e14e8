"""A child process that answers calls: started, asked under a deadline, and ended with all that it started."""

import io
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, get_args

from hylo.core.errors import BadInput, ExplainedError, FaultKind, InfraFault, PolicyLoadError
from hylo.runtimes.channel import Channel, encode
from hylo.runtimes.kept import Kept

_TAIL_BYTES, _TAIL_LINES = 4000, 30

_OUR_MODULE = """
import importlib, sys
_, module, *path, descriptor = sys.argv
sys.path[:], sys.argv[1:] = path or sys.path, []
importlib.import_module(module).main(int(descriptor))
"""


class CallFailed(ExplainedError, RuntimeError):
    """The child raised something unexpected, and is still there. The message is its traceback."""


class ProcessLost(ExplainedError):
    """The child died, garbled an answer or missed a deadline, and has been ended."""

    def __init__(self, what: str, status: int | None, output: str, kind: FaultKind) -> None:
        super().__init__(what, kind="killed" if kind == "died" and status == -signal.SIGKILL else kind)
        self.ending = _exit_text(status)  # such as " with exit status 7", or empty
        self.output = output  # its last lines


_ERRORS = {"unloadable": PolicyLoadError, "refused": BadInput, "infra": InfraFault}


class Process:
    """`command` gets the channel's descriptor as its last argument. What it prints goes to our stderr,
    unless it is `quiet`.

    Its answers are plain data and arrays, and are never unpickled.
    """

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        folder: Path | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        ours, theirs = socket.socketpair()
        ours.setblocking(True)
        theirs.setblocking(True)
        self._channel = Channel(ours)
        with theirs:
            lent = theirs.fileno()
            self._kept = Kept([*command, str(lent)], env, folder, output=subprocess.PIPE, lent=[lent])
        self._tail = bytearray()
        self._pump = threading.Thread(
            target=_pass_on, args=(self._kept.keeper.stderr, self._tail, quiet), daemon=True
        )
        self._pump.start()
        self._ending = threading.Lock()
        self.ended = False

    @classmethod
    def of_module(
        cls, module: str, *, path: Sequence[str] = (), env: Mapping[str, str] = {}, folder: Path | None = None
    ) -> Self:
        """This interpreter, running `main(descriptor)` of one of our modules.

        `path` becomes its `sys.path`. Without one it imports only what is installed, never from its folder.
        """
        return cls(
            [sys.executable, "-u", "-P", "-c", _OUR_MODULE, module, *path], {**os.environ, **env}, folder
        )

    def call(self, method: str, *args: Any, deadline: float | None = None) -> Any:
        """The result of one call. `deadline` is a time on the monotonic clock."""
        self.send(method, *args, deadline=deadline)
        return self.receive(deadline)

    def send(self, method: str, *args: Any, deadline: float | None = None) -> None:
        """Start a call. Calls are answered in order, and a failure to send shows in `receive`."""
        message = encode([method, *args])
        try:
            self._channel.send(message, deadline)
        except OSError:
            pass
        except BaseException:
            self.end()  # half a message would garble the next
            raise

    def has_answer(self, seconds: float) -> bool:
        """Wait up to `seconds` for `receive` to have something to say."""
        return self._channel.readable(seconds)

    def receive(self, deadline: float | None = None) -> Any:
        """The next call's result. Raises what the child raised, or ProcessLost."""
        try:
            reply, value, kind = self._channel.receive(deadline)
        except TimeoutError:
            raise self._lost("gave no answer") from None
        except (EOFError, OSError):
            raise self._lost("died", "died") from None
        except (ValueError, TypeError, LookupError):
            raise self._lost("garbled its answer") from None
        except BaseException:
            self.end()  # or its late answer would pass for the next call's
            raise
        if reply != "ok":
            raise _ERRORS.get(reply, CallFailed)(value, kind=kind if kind in get_args(FaultKind) else None)
        return value

    def memory(self) -> int:
        """The bytes that the child and all that it started hold."""
        import psutil

        used = 0
        with suppress(psutil.Error):
            for member in psutil.Process(self._kept.keeper.pid).children(recursive=True):
                with suppress(psutil.Error):
                    used += member.memory_info().rss
        return used

    def wait(self, seconds: float) -> None:
        """Give a child that was told to close some time to flush its files and exit."""
        self._pump.join(seconds)

    def end(self) -> None:
        """End the child and all that it started. Any thread may call this, and more than once."""
        with self._ending:
            if self.ended:
                return
            self.ended = True
            self._kept.end()
            self._channel.close()
            self.wait(1)

    def _lost(self, what: str, kind: FaultKind = "other") -> ProcessLost:
        self.end()
        lines = bytes(self._tail).decode(errors="replace").strip().splitlines()
        return ProcessLost(what, self._kept.status, "\n".join(lines[-_TAIL_LINES:]), kind)


def _pass_on(output: io.BufferedReader, tail: bytearray, quiet: bool) -> None:
    with output:
        while data := os.read(output.fileno(), 65536):
            tail += data
            del tail[:-_TAIL_BYTES]
            if not quiet:
                with suppress(OSError):
                    os.write(2, data)


def _exit_text(status: int | None) -> str:
    if status is None:
        return ""
    if status >= 0:
        return f" with exit status {status}"
    name = {number.value: number.name for number in signal.Signals}.get(-status, f"signal {-status}")
    return f" of {name}" + (", perhaps for lack of memory" if status == -signal.SIGKILL else "")
