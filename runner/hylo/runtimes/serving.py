"""The child's end of a channel: it answers calls until it is closed."""

import os
import signal
import socket
from collections.abc import Collection
from contextlib import suppress

from hylo.core.errors import InfraFault, PolicyFault, PolicyLoadError, kind_of
from hylo.core.refs import user_traceback
from hylo.runtimes.channel import Channel, encode


def serve(descriptor: int, host: object, may_refuse: Collection[str]) -> None:
    """Answer each `[method, *args]` with `["ok", result, None]` from `host`, or with `[error, text, kind]`.

    From a method in `may_refuse`, a ValueError is an answer: the input cannot be used.
    """
    _leave_signals_to_the_run()
    os.set_inheritable(descriptor, False)
    channel, method = Channel(socket.socket(fileno=descriptor)), ""
    with suppress(EOFError, ConnectionError):
        while method != "close":
            method, *args = channel.receive()
            try:
                reply = encode(["ok", getattr(host, method)(*args), None])
            except (Exception, SystemExit) as error:
                name, text = _fault(error, method in may_refuse)
                reply = encode([name, text.encode(errors="replace").decode(), kind_of(error)])
            channel.send(reply)


def _fault(error: BaseException, may_refuse: bool) -> tuple[str, str]:
    if isinstance(error, PolicyLoadError):
        return "unloadable", str(error)
    if isinstance(error, ValueError) and may_refuse:
        return "refused", str(error)
    if isinstance(error, InfraFault):
        return "infra", str(error)
    return "raised", str(error) if isinstance(error, PolicyFault) else user_traceback(error)


def _leave_signals_to_the_run() -> None:
    """Ctrl-C and schedulers signal every process of a job. Dying of that would look like a crash."""
    # A handler, unlike SIG_IGN, is not passed on to the programs that this one starts.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # multiprocessing ends its workers with SIGTERM, and then waits for them.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
