"""What ended an unsolved episode, in words that fit after "3 episodes" and are safe on a public card."""

import re

from hylo.core.errors import DEATHS
from hylo.core.record import STEP_LIMIT, Record, Status

PROCESS_DIED = "ended when the policy's process died"
BY_STATUS: dict[Status, str] = {
    "safety_abort": "ended on an action that is not finite",
    "error": "ended on an error of the policy",
    "infra_invalid": "ended on a fault of the simulator or a server",
}

# Only the exception's class, from a traceback that may be a server's: its message may hold a secret.
_RAISED = re.compile(r"^(?:\w+\.)*(\w{0,60}(?:Error|Exception|Exit))\b", re.MULTILINE)


def ending_of(record: Record) -> str | None:
    """None for a success, and for a failure of a run that did not record it."""
    if record.ending or record.status != "error":
        return record.ending or BY_STATUS.get(record.status)
    if record.fault == "watchdog":
        return "ended when the watchdog fired"
    if record.fault in DEATHS:
        return PROCESS_DIED
    raised = _RAISED.findall(record.error or "")
    return f"ended when the policy raised {raised[-1]}" if raised else BY_STATUS["error"]


def is_listed(ending: str | None) -> bool:
    """Whether a card lists it. Most failures reach the step limit, so those are left out."""
    return ending not in (None, STEP_LIMIT)
