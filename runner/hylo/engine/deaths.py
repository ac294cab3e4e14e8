"""Telling the death of a process, which may be the machine's doing, from an error that a policy raised."""

import re


def is_death(cause: str | None) -> bool:
    """Only this text comes through the episode loop. Workers, runtimes and the sandbox all word it so."""
    return re.search(r"\bprocess\b.* died\b", (cause or "").partition("\n")[0][:500]) is not None


def is_kill(cause: str | None) -> bool:
    """A death that came from outside, as when the machine runs out of memory."""
    return is_death(cause) and " of SIGKILL" in str(cause).partition("\n")[0]
