"""What a card keeps of its episodes' measures and endings."""

from collections.abc import Mapping, Sequence
from typing import Any

from hylo.core.environment import Description
from hylo.core.record import OUTCOMES, STEP_LIMIT, Record, Status
from hylo.core.scorecard import MeasureInfo, Scorecard
from hylo.engine.endings import ending_of, is_listed
from hylo.engine.measures import declared

_STATUSES: dict[float | None, Status] = {1.0: "success", 0.0: "failure", None: "error"}


def measure_info(descriptions: Mapping[str, Description]) -> list[dict[str, Any]]:
    """The measures that any of these tasks declares. Tasks may differ in a measure's threshold."""
    found: dict[str, dict[str, Any]] = {}
    by_length = sorted(descriptions.items(), key=lambda item: -len(item[1].measures))
    for task, description in by_length:  # the task with the most milestones gives their order
        for name, measure in declared(description).items():
            fields = {"name": name, "unit": measure.unit, "higher_is_better": measure.higher_is_better}
            info = found.setdefault(name, fields)
            if measure.milestone:
                info["milestone"] = measure.milestone
            if measure.threshold is not None:
                info.setdefault("thresholds", {})[task] = float(measure.threshold)
    return list(found.values())


def stated_record(card: Scorecard, key: str) -> Record:
    """What a card says of one episode."""
    evidence = card.evidence
    status = evidence.status.get(key) or _STATUSES[card.episodes[key]]
    at_limit = STEP_LIMIT if status == "failure" and evidence.endings is not None else None
    # Another tool does not say whose fault an episode without an outcome is.
    usual = "ended without a verdict" if evidence.imported and status == "error" else at_limit
    return Record(
        key,
        status,
        evidence.steps.get(key, 0),
        (evidence.interventions or {}).get(key, 0),
        score=evidence.scores.get(key),
        measures={name: each[key] for name, each in evidence.measures.items() if key in each} or None,
        ending=(evidence.endings or {}).get(key, usual),
    )


class MeasureCollector:
    """Gathers `measures`, `measure_info` and `endings` for a card's evidence, record by record."""

    def __init__(self, info: Sequence[MeasureInfo]) -> None:
        self._info, self._whole = info, bool(info)
        self._values: dict[str, dict[str, float]] = {one.name: {} for one in info}
        self._endings: dict[str, str | None] = {}

    def add(self, record: Record) -> None:
        if record.measures is None and OUTCOMES[record.status] is not None:
            self._whole = False  # a run that an earlier release began: a mean of the rest would mislead
        for name, value in (record.measures or {}).items():
            if name in self._values:
                self._values[name][record.key] = value
        if is_listed(ending := ending_of(record)):
            self._endings[record.key] = ending

    def evidence(self) -> dict[str, Any]:
        if not self._whole:
            return {}
        values = {name: each for name, each in self._values.items() if each}
        info = [one.model_dump(exclude=_unused(one)) for one in self._info if one.name in values]
        return {"endings": self._endings, "measure_info": info, "measures": values}


def _unused(info: MeasureInfo) -> set[str]:
    return {field for field in ("milestone", "thresholds") if not getattr(info, field)}
