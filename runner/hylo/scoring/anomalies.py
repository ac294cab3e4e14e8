"""What a finished run knows that its success rate does not show."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from hylo.core.environment import Arrays, task_of
from hylo.core.errors import listed
from hylo.core.record import Record
from hylo.store.runfolder import RunFolder

_log = logging.getLogger(__name__)


class Anomalies:
    """Watches a run's records go by."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._counts: Counter[str] = Counter()
        self._first: dict[str, Record] = {}
        self._instant: list[str] = []
        self._starts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._scores: dict[str, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))

    def watch(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if record.status not in ("success", "failure"):
                self._counts[record.status] += 1
                self._first.setdefault(record.status, record)
            elif record.status == "success" and record.steps == 1:
                self._instant.append(record.key)
            if record.start is not None:
                self._starts[task_of(record.key)][record.start, record.instruction] += 1
            if record.score is not None:
                self._scores[task_of(record.key)][record.status == "success"].append(record.score)
            yield record

    def incidents(self) -> str:
        """How many episodes neither succeeded nor failed, and the first of each status."""
        return "\n".join(
            f"{self._counts[status]} episode(s) ended as {status}. The first, {record.key}:\n"
            + (record.error or "an action was NaN or infinite, which counts as unsolved")
            for status, record in self._first.items()
        )

    def distinct_starts(self) -> dict[str, int]:
        """For each task where most episodes repeat another's start, how many different starts it has."""
        found = {}
        for task, starts in self._starts.items():
            most = starts.total() // 2
            # A start's hash covers only the state. Hidden state or an image may still tell starts apart.
            if len(starts) <= most and (count := self._count_first_frames(task, most)) <= most:
                found[task] = count
        return found

    def warn(self) -> None:
        if self._first:
            _log.warning("%s", self.incidents())
        if self._instant:
            _log.warning(
                "%d episode(s), such as %s, were solved at their first step. A task that is solved at reset "
                "gives any policy its score; `hylo bench doctor` tests for that.",
                len(self._instant),
                self._instant[0],
            )
        if " + " in (builds := self._run.manifest.code.get("build", "")):
            _log.warning(
                "Parts of this run were played by different builds of hylo-bench (%s), as its card says. "
                "Run it afresh if the result must not depend on that.",
                builds,
            )
        mixed = {task: scores for task, scores in self._scores.items() if len(scores) == 2}
        if mixed and all(fmean(scores[False]) > fmean(scores[True]) for scores in mixed.values()):
            _log.warning(
                "Unsolved episodes scored higher than solved ones on %s, so score_mean rewards failing. "
                "A higher score must be better, and ending early must not cost any.",
                listed(mixed, 3),
            )

    def _count_first_frames(self, task: str, most: int) -> int:
        frames = set()
        for record, trace in self._run.traces(task):
            if record.start is not None:
                frames.add((record.start, record.instruction, _unobserved_start(trace)))
            if len(frames) > most:
                break
        return len(frames)


def _unobserved_start(trace: Arrays) -> bytes:
    total = hashlib.sha256()
    for name in sorted(trace):
        if name.startswith(("privileged.", "images.")):
            total.update(trace[name][:1].tobytes())
    return total.digest()
