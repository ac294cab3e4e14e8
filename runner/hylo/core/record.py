"""What is kept of one episode."""

from typing import Literal, NamedTuple

from hylo.core.errors import FaultKind

Status = Literal["success", "failure", "safety_abort", "error", "infra_invalid"]

# A status's value in a card's `episodes`. None is unscored.
OUTCOMES: dict[Status, float | None] = {
    "success": 1.0,
    "failure": 0.0,
    "safety_abort": 0.0,
    "error": None,
    "infra_invalid": None,
}

STEP_LIMIT = "reached the step limit"


class Record(NamedTuple):
    key: str
    status: Status
    steps: int
    interventions: int = 0
    holds: int = 0
    instruction: str = ""
    start: str | None = None  # hash of the first state; None if the simulator never gave one
    chunks: str | None = None  # hash of all that the policy returned
    error: str | None = None  # why the episode is unscored
    trace: str | None = None  # the file with its steps, relative to the run folder
    score: float | None = None  # where the protocol has one, and the episode is scored
    measures: dict[str, float] | None = None  # the others, if the episode is scored
    ending: str | None = None  # what ended a failure: STEP_LIMIT, or the simulator's words
    fault: FaultKind | None = None  # the kind of its `error`
