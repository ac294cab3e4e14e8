"""What another evaluator's result file says, whichever tool wrote it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ConfigDict

from hylo.core.models import Model

Total = Literal["rate", "percent", "solved", "episodes"]

_ROUNDING = 0.00051  # of a rate that is written to a tenth of a point


class Trial(NamedTuple):
    task: str
    number: int
    solved: bool | None  # None: it never got a verdict
    steps: int | None = None
    task_id: int | None = None
    score: float | None = None


class ResultFile(NamedTuple):
    """`settings` are those that decide the episodes. `planned` is how many each task was to have."""

    tool: str
    version: str | None
    suite: str | None
    paired: bool  # on its board, an episode's key identifies its start
    settings: dict[str, Any]
    trials: list[Trial]
    planned: int | None = None
    shard: tuple[int, int] | None = None
    gaps: tuple[str, ...] = ()  # what the file itself says that it lacks
    starts_known: bool = True  # else this card is unpaired even on a paired board
    renumber: bool = False  # the numbers only tell episodes apart, so each task's count from 0
    by_seed: bool = False  # the planned episodes' numbers do not run from 0
    contradictions: tuple[str, ...] = ()  # totals that the file states, and its episodes do not give
    planned_tasks: int | None = None


Solved = Annotated[
    bool | None, BeforeValidator(lambda v: None if isinstance(v, float) and math.isnan(v) else v)
]


def _score(given: Any) -> float | None:
    """None for what is no finite number."""
    with suppress(TypeError, ValueError, OverflowError):
        return score if abs(score := float(given)) <= 1e100 else None
    return None


Score = Annotated[float | None, BeforeValidator(_score)]


class Loose(Model):
    """A part of another tool's file, whose other keys are no concern of ours."""

    model_config = ConfigDict(extra="ignore")


def contradictions(
    where: str, totals: Any, outcomes: Sequence[bool | None], keys: Mapping[str, Total]
) -> Iterator[str]:
    """Each figure of `totals` that the episodes do not give. `keys` says what its keys mean."""
    n, solved = len(outcomes), outcomes.count(True)
    # Tools differ in whether an episode without a verdict counts.
    sizes = {size for size in (n, n - outcomes.count(None)) if size}
    for key, meaning in keys.items() if isinstance(totals, dict) else ():
        stated = totals.get(key)
        if not isinstance(stated, int | float) or not abs(stated) <= 1e100:
            continue
        if meaning in ("rate", "percent"):
            rate = stated / 100 if meaning == "percent" else stated
            agrees = not sizes or any(abs(rate - solved / size) <= _ROUNDING for size in sizes)
        else:
            agrees = stated == solved if meaning == "solved" else stated in {n, *sizes}
        if not agrees:
            yield f"{where}{key} is {stated:g}, but {solved} of the {n} episodes listed are solved"


def task_names(trials: list[Trial]) -> list[str]:
    """Each trial's task. Some suites use one instruction in several scenes, which their ids tell apart."""
    ids: dict[str, set[int]] = defaultdict(set)
    for trial in trials:
        if trial.task_id is not None:
            ids[trial.task].add(trial.task_id)
    return [f"{t.task} (task {t.task_id})" if len(ids[t.task]) > 1 else t.task for t in trials]
