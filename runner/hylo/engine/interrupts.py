"""Noticing Ctrl-C even where a policy's bare `except:` swallows it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def watching() -> Iterator[Callable[[], None]]:
    """Gives a function that raises KeyboardInterrupt again if a signal's handler has raised it."""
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

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    for number, handler in handlers.items():
        signal.signal(number, partial(noted, handler))
    try:
        yield check
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
