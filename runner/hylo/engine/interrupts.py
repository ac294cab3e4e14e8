"""Ctrl-C, and the signals that mean the same."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def watching() -> Iterator[Callable[[], None]]:
    """Gives a function that raises KeyboardInterrupt again, where a policy's bare `except:` swallowed it."""
    seen: list[KeyboardInterrupt] = []

    def noted(handler: Any, *args: Any) -> None:
        try:
            handler(*args)
        except KeyboardInterrupt as interrupt:
            seen.append(interrupt)
            raise

    def check() -> None:
        if seen:
            raise KeyboardInterrupt

    handlers = {number: handler for number in _STOPPING if callable(handler := signal.getsignal(number))}
    with _handling({number: partial(noted, handler) for number, handler in handlers.items()}):
        yield check


@contextmanager
def stoppable() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind a command as Ctrl-C does, so that it cleans up."""

    def stop(number: int, _: Any) -> None:
        raise SystemExit(128 + number)

    with _handling({number: stop for number in _STOPPING if signal.getsignal(number) == signal.SIG_DFL}):
        yield


def uninterrupted() -> AbstractContextManager[None]:
    """For a short clean-up, which a second Ctrl-C would leave half done. Its child processes are safe too."""
    return _handling({number: signal.SIG_IGN for number in _STOPPING if signal.getsignal(number) is not None})


@contextmanager
def _handling(handlers: Mapping[signal.Signals, Any]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                undo.callback(signal.signal, number, signal.signal(number, handler))
        yield
