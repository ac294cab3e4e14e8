"""Named ranges of seeds, which benchmarks share."""

import re
from collections.abc import Mapping, Sequence

from hylo.core.environment import Task
from hylo.core.errors import BadInput, unknown

SCHEMES = ("standard", "rsi")

_RSI = {
    "search": range(30000, 30040),
    "search_val": range(30040, 30060),
    "gate": range(30060, 30080),
    "heldout": range(30080, 30100),
}


def check_scheme(protocol: str) -> None:
    if protocol not in SCHEMES:
        raise BadInput(unknown("params.protocol", protocol, SCHEMES))


def split_seeds(splits: Mapping[str, range], split: str, gate_stride: int) -> range:
    """The seeds of `split`. Where there is a `gate`, `gate_rK` is that split moved on by K strides."""
    if "gate" in splits and (later := re.fullmatch(r"gate_r([1-9][0-9]{0,3})", split)):
        shift = gate_stride * int(later[1])
        return range(splits["gate"].start + shift, splits["gate"].stop + shift)
    if split not in splits:
        raise BadInput(unknown("split", split, [*splits, *(["gate_r1"] if "gate" in splits else [])]))
    return splits[split]


class SeededBenchmark:
    """Tasks on the usual splits of a simulator that can draw any number of starts."""

    def __init__(
        self, tasks: Sequence[Task], protocol: str, train: int, validation: int, heldout: int
    ) -> None:
        check_scheme(protocol)
        counts = {"train": train, "validation": validation, "heldout": heldout}
        for name, count in counts.items():
            # More would run into the next split, and a policy could be scored on its training seeds.
            if not 0 <= count <= (most := 10**9 if name == "heldout" else 10_000):
                raise BadInput(f"params.{name} must lie between 0 and {most:,}, not {count}")
        standard = {name: range(10_000 * i, 10_000 * i + n) for i, (name, n) in enumerate(counts.items())}
        self._tasks, self._splits = tasks, _RSI if protocol == "rsi" else standard

    def tasks(self) -> Sequence[Task]:
        return self._tasks

    def seeds(self, split: str) -> Sequence[int]:
        return split_seeds(self._splits, split, gate_stride=100)
