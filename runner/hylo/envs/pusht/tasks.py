"""PushT's one task and its splits. Listing them needs no simulator."""

from hylo.core.environment import Task
from hylo.core.errors import BadInput
from hylo.envs.splits import SeededBenchmark

TASK = Task("pusht/PushT-v0", max_steps=300)

_FIRST_HELDOUT = 1000  # where lerobot-eval starts
_MOST = {"train": 1000, "heldout": 9000}  # more would run into the next split


class PushTBenchmark(SeededBenchmark):
    """The usual splits, but that the standard `heldout` has the seeds that papers report."""

    def __init__(
        self, protocol: str = "standard", train: int = 200, validation: int = 50, heldout: int = 500
    ) -> None:
        for name, count in (("train", train), ("heldout", heldout)):
            if not 0 <= count <= _MOST[name]:
                raise BadInput(f"params.{name} must lie between 0 and {_MOST[name]:,}, not {count}")
        super().__init__([TASK], protocol, train, validation, heldout)
        if protocol == "standard":
            self._splits = {**self._splits, "heldout": range(_FIRST_HELDOUT, _FIRST_HELDOUT + heldout)}
