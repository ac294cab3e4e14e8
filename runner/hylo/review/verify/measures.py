"""Whether a card's measures and endings are those of the episodes that were played here."""

import math
from collections.abc import Sequence

from hylo.core.errors import listed
from hylo.core.record import Record
from hylo.core.scorecard import Evidence
from hylo.engine.endings import ending_of, is_listed
from hylo.review.check.figures import REMEDY

_RELATIVE, _ABSOLUTE = 1e-3, 1e-5  # for one episode; a card's rounding is ten times finer


def measure_faults(evidence: Evidence, records: Sequence[Record]) -> list[str]:
    """For a card whose very actions were played, on the same physics. A measure that is gone is no fault."""
    faults = []
    for name, stated in evidence.measures.items():
        here = {r.key: r.measures[name] for r in records if r.measures and name in r.measures}
        if here and (
            differing := [key for key in stated | here if not _agree(stated.get(key), here.get(key))]
        ):
            texts = (f"{key} gives {here.get(key)}, not {stated.get(key)}" for key in differing)
            faults.append(f"code.evidence.measures.{name}: {listed(texts, 3)}. {REMEDY}")
    if (endings := evidence.endings) is not None:
        failures = {record.key: ending_of(record) for record in records if record.status == "failure"}
        if odd := [
            key for key, end in failures.items() if endings.get(key) != (end if is_listed(end) else None)
        ]:
            texts = (f"{key} {failures[key]}" for key in odd)
            faults.append(f"code.evidence.endings: here {listed(texts, 3)}. {REMEDY}")
    return faults


def _agree(stated: float | None, here: float | None) -> bool:
    if stated is None or here is None:
        return False
    return math.isclose(stated, here, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
