"""Gymnasium tasks and their splits, as a protocol lists them. Nothing that they name is imported here."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from hylo.core.environment import Task
from hylo.core.errors import BadInput, unknown
from hylo.envs.splits import SeededBenchmark

MAX_TASKS = 10_000
MAX_TEXT = 200
MAX_SEED = 2**32 - 1  # the most that NumPy's global generator takes

_KINDS = {"id": str, "name": str, "kwargs": dict, "instruction": str, "paraphrases": list, "max_steps": int}
_WORDS = {str: "text", dict: "keys with values", list: "a list", int: "a whole number"}


class GymBenchmark(SeededBenchmark):
    """A split is a count, of the same seeds as on the MuJoCo benchmarks, or a list of seeds."""

    def __init__(
        self,
        tasks: list[Any],
        max_steps: int | None = None,
        protocol: str = "standard",
        train: int | list[int] = 0,
        validation: int | list[int] = 10,
        heldout: int | list[int] = 50,
    ) -> None:
        if not 0 < len(tasks) <= MAX_TASKS:
            raise BadInput(f"params.tasks lists {len(tasks):,} tasks; give 1 to {MAX_TASKS:,}")
        built = [_task(task, max_steps, f"params.tasks.{i}") for i, task in enumerate(tasks)]
        if len({task.id for task in built}) < len(built):
            raise BadInput("params.tasks: two tasks have one name; give each a `name` of its own")
        splits = {"train": train, "validation": validation, "heldout": heldout}
        counts = {name: 0 if isinstance(seeds, list) else seeds for name, seeds in splits.items()}
        super().__init__(built, protocol, **counts)
        self._listed = {name: seeds for name, seeds in splits.items() if isinstance(seeds, list)}
        if self._listed and protocol != "standard":
            raise BadInput("params.protocol: `rsi` has its own seeds; give counts instead of lists of seeds")
        for name, seeds in self._listed.items():
            if not all(0 <= seed <= MAX_SEED for seed in seeds):
                raise BadInput(f"params.{name}: a seed must lie between 0 and {MAX_SEED:,}")
        for pair in combinations(splits if self._listed else (), 2):
            _check_apart({name: self.seeds(name) for name in pair})

    def seeds(self, split: str) -> Sequence[int]:
        return self._listed[split] if split in self._listed else super().seeds(split)


def _check_apart(splits: dict[str, Sequence[int]]) -> None:
    # A range can be vast, so only ever look into it.
    first, second = sorted(splits.values(), key=lambda seeds: isinstance(seeds, range))
    if not isinstance(first, range):
        others = second if isinstance(second, range) else set(second)
        if any(seed in others for seed in first):
            raise BadInput(
                f"the splits {' and '.join(splits)} share a seed; keep them apart, or set one to 0"
            )


def _task(entry: Any, max_steps: int | None, where: str) -> Task:
    fields = {"id": entry} if isinstance(entry, str) else entry
    if not isinstance(fields, dict) or "id" not in fields:
        raise BadInput(f"{where}: give a registered id, or keys with values of which one is `id`")
    for key, value in fields.items():
        if key not in _KINDS:
            raise BadInput(f"{where}: {unknown('key', str(key), _KINDS)}")
        if type(value) is not _KINDS[key]:
            raise BadInput(f"{where}.{key} must be {_WORDS[_KINDS[key]]}")
    name, limit = fields.get("name", f"gymnasium/{fields['id']}"), fields.get("max_steps", max_steps)
    if not 0 < len(name) <= MAX_TEXT or not name.isprintable():
        raise BadInput(f"{where}: a name must be one line of 1 to {MAX_TEXT} characters")
    if limit is None:
        raise BadInput(
            f"{where} has no step limit; set params.max_steps, or the task's own `max_steps`. The limit that "
            "an id is registered with is not used"
        )
    wordings = tuple(fields.get("paraphrases", ()))
    if not all(isinstance(text, str) and text != fields.get("instruction", "") for text in wordings):
        raise BadInput(f"{where}.paraphrases: each must be text, and differ from the instruction")
    return Task(name, limit, {"kwargs": {}, "instruction": ""} | fields, wordings)
