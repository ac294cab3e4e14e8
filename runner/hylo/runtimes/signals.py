"""Signals in the processes that work for a run. Imports only the standard library."""

import os
import signal


def leave_signals_to_the_run() -> None:
    """Ctrl-C and schedulers signal every process of a job. Dying of that would look like a crash."""
    # A handler, unlike SIG_IGN, is not passed on to the programs that this one starts.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # multiprocessing ends its workers with SIGTERM, and then waits for them.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
