"""LIBERO's suites, their splits, and what all its tasks share. None of it needs the simulator."""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hylo.core.environment import Task
from hylo.core.errors import BadInput, listed, unknown
from hylo.envs.libero.paraphrases import paraphrases
from hylo.envs.splits import check_scheme, split_seeds

N_STARTS = 50
HZ = 20
IMAGE_SIZE = 256
CAMERAS = {"agentview": "agentview", "wrist": "robot0_eye_in_hand"}

_RSI = {"search": range(20), "search_val": range(20, 30), "gate": range(30, 40), "heldout": range(40, 50)}


@cache
def suites() -> dict[str, Any]:
    """The suites ship with us, so that a board knows a protocol's episodes without LIBERO."""
    found: dict[str, Any] = json.loads(Path(__file__).with_name("tasks.json").read_bytes())["suites"]
    return found


def instruction_of(name: str) -> str:
    return re.sub(r"^[A-Z_]+SCENE\d+_", "", name).replace("_", " ")


class LiberoBenchmark:
    """One of LIBERO's five suites. A seed picks one of each task's 50 stored starts.

    `max_steps` replaces the suite's own step limit.
    """

    def __init__(
        self,
        suite: str = "libero_10",
        task_indices: list[int] | None = None,
        protocol: str = "standard",
        n_validation: int = 25,
        n_heldout: int = 25,
        max_steps: int | None = None,
    ) -> None:
        check_scheme(protocol)
        if suite not in suites():
            raise BadInput(unknown("params.suite", suite, suites()))
        if min(n_validation, n_heldout) < 0 or n_validation + n_heldout > N_STARTS:
            raise BadInput(
                f"params.n_validation is {n_validation} and params.n_heldout is {n_heldout}, but a task has "
                f"{N_STARTS} stored starts: give two counts from 0 up whose sum is at most {N_STARTS}"
            )
        if max_steps is not None and max_steps < 1:
            raise BadInput(f"params.max_steps must be 1 or more, not {max_steps}")
        names, limit = suites()[suite]["tasks"], max_steps or suites()[suite]["max_steps"]
        chosen = [names[index] for index in _chosen(task_indices, suite, len(names))]
        self._tasks = [
            Task(f"libero/{suite}/{n}", limit, {"suite": suite, "name": n}, paraphrases(instruction_of(n)))
            for n in chosen
        ]
        standard = {
            "validation": range(n_validation),
            "heldout": range(n_validation, n_validation + n_heldout),
        }
        self._splits = _RSI if protocol == "rsi" else standard

    def tasks(self) -> Sequence[Task]:
        return self._tasks

    def seeds(self, split: str) -> Sequence[int]:
        return split_seeds(self._splits, split, gate_stride=N_STARTS)


def _chosen(indices: list[int] | None, suite: str, count: int) -> Sequence[int]:
    if indices is None:
        return range(count)
    if not indices or len(set(indices)) < len(indices) or not all(0 <= index < count for index in indices):
        raise BadInput(
            f"params.task_indices is [{listed(indices, 10)}]: give one or more different numbers from 0 to "
            f"{count - 1}, or leave it out for all tasks of {suite}"
        )
    return sorted(indices)
