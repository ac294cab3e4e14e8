"""The faults that we explain to people instead of showing a traceback."""

import difflib
import re
from collections.abc import Iterable
from typing import Literal

# All that a retry, blame or advice may depend on. A fault's text is only for people.
FaultKind = Literal[
    "died",  # a process did
    "killed",  # a process died of SIGKILL, as when the machine runs out of memory
    "watchdog",  # a realtime policy left its robot without actions for too long
    "perturbation",  # it cannot act on this simulator
    "other",
]
DEATHS = ("died", "killed")


class ExplainedError(Exception):
    """One of our own errors. Its `kind` is given where the fault happens, and is read with `kind_of`."""

    kind: FaultKind | None = None

    def __init__(self, *args: object, kind: FaultKind | None = None) -> None:
        super().__init__(*args)
        self.kind = kind


class BadInput(ExplainedError, ValueError):
    """A file, argument or spec cannot be used. The message names the cause and the way out."""


class BadArgument(BadInput):
    """The message begins with the name of a function's argument, where the command line shows its flag."""

    def __init__(self, message: str, flag: str | None = None) -> None:
        super().__init__(message)
        self._flag = flag

    def with_flag(self) -> str:
        def flag(name: re.Match[str]) -> str:
            return self._flag or f"--{name[0].replace('_', '-')}"

        return re.sub(r"^\w+", flag, str(self))


class CannotResume(BadInput):
    """The latest run of this name was of something else, so it cannot be continued."""


class Unsound(BadInput):
    """The episodes that were played would give a wrong number, so they give none."""


class PolicyLoadError(BadInput):
    """A user's own code raised while it was loaded. The message ends with its traceback."""


class PolicyFault(ExplainedError, RuntimeError):
    """A policy failed in a way that its message explains in full. The episode is an `error`."""


class InfraFault(ExplainedError, RuntimeError):
    """A simulator or a connection failed, through no fault of the policy."""


class WorkerLost(InfraFault):
    """A worker's machine went away, which says nothing about its block."""


class RunFailed(RuntimeError):
    """A run ended without a card. What finished is in its folder."""


class RunStopped(RunFailed):
    """A run stopped early, and resuming it does the rest."""


def kind_of(error: BaseException | None) -> FaultKind:
    """An error of ours that is raised `from None` rewords the one that was caught, and has its kind."""
    if not isinstance(error, ExplainedError):
        return "other"
    return error.kind or kind_of(error.__context__ if error.__suppress_context__ else None)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and name the nearest that is."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name[:200], names, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    return f"unknown {kind} {name!r}{hint} Known: {', '.join(names) or 'none'}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
