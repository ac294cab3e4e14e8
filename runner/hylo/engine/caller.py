"""Policies and simulators may run in their caller's process, which must not notice."""

import os
import random
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from typing import Any

import numpy as np


@contextmanager
def process_restored() -> Iterator[None]:
    """Put back the global generators, signal handlers, working folder, variables, `sys.path` and streams."""
    with ExitStack() as stack:
        stack.enter_context(chdir("."))
        stack.callback(_restore_variables, dict(os.environ))
        stack.callback(sys.path.__setitem__, slice(None), list(sys.path))
        stack.callback(setattr, sys, "path", sys.path)
        for name in ("stdin", "stdout", "stderr"):
            stack.callback(setattr, sys, name, stream := getattr(sys, name))
            if stream is not None and name != "stdin":
                setattr(sys, name, _UnclosableStream(stream))
        if threading.current_thread() is threading.main_thread():
            stack.callback(_restore_handlers, {n: signal.getsignal(n) for n in signal.valid_signals()})
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            if torch.backends.mps.is_available():
                stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


def _restore_variables(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in variables.items() if os.environ.get(name) != value})


def _restore_handlers(handlers: dict[Any, Any]) -> None:
    for number, handler in handlers.items():
        if handler is not None and signal.getsignal(number) is not handler:  # None: set outside Python
            signal.signal(number, handler)


class _UnclosableStream:
    """A stream that its borrower cannot close, even through a wrapper of its buffer."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _UnclosableStream(found) if name == "buffer" else found

    def __enter__(self) -> "_UnclosableStream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.flush()

    def detach(self) -> Any:
        self._stream.flush()
        return self.buffer
