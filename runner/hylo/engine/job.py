"""A protocol as the engine sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hylo.core.environment import Task
from hylo.core.plugins import Spec
from hylo.engine.settings import Safety, Timing, Tracing


@dataclass(frozen=True)
class Job:
    """It can be sent to another process."""

    env: Spec
    tasks: Sequence[Task]
    seeds: Sequence[int]  # each task runs on all of them
    safety: Safety
    timing: Timing
    tracing: Tracing
    seed: int
    benchmark_sources: dict[str, str]
    label: str  # names the protocol in messages
    needs: str = ""  # what to install, said when the simulator does not start
    perturb: Sequence[Spec] = ()  # each under the name by which it is found
    numbered: Sequence[
        Task
    ] = ()  # in a trial, all the protocol's tasks: a policy meets it as it would the whole
    needs_score: bool = False
    own_simulator: bool = False  # its episodes rest on code that our tests do not hold to the contract
    own_perturbations: bool = False
    probed: bool = False  # a worker hashes what the user's simulator does
