"""A comparison that may be looked at after every trial."""

from dataclasses import dataclass
from typing import Any

from hylo.core.errors import BadArgument
from hylo.results.compare.report import Comparison
from hylo.results.metric import SUCCESS
from hylo.results.verdicts import could_miss, outcome, who_leads
from hylo.stats.contrast import Contrast, Leader
from hylo.stats.significance import STOP_AT, e_value


@dataclass(frozen=True)
class Sequential:
    """It goes by the finished pairs: a trial that is still to be run is no failure."""

    comparison: Comparison

    def __post_init__(self) -> None:
        if self.comparison.metric != SUCCESS:
            raise BadArgument("sequential tests success, and this protocol ranks by score; leave it out")
        if self.comparison.scored.totals:
            raise BadArgument(
                "sequential needs paired trials, and these cards do not say where theirs started. "
                "In a table of trials, add a `start` column, and run both policies from each start"
            )

    def as_json(self) -> dict[str, Any]:
        test = self.comparison.scored
        return {"e_value": _evidence(test), "can_stop": _leader(test) is not Leader.NEITHER}

    def sentence(self) -> str:
        test, names = self.comparison.scored, self.comparison.names
        counts = sorted((test.wins or 0, test.losses or 0), reverse=True)
        # Rounded down, so that 19.96 does not read as enough.
        shown = f"{int(10 * e) / 10:g}" if (e := _evidence(test)) < 1000 else f"{e:.3g}"
        grounds = f"{counts[0]} to {counts[1]} on the trials that only one solved, e-value {shown}"
        ahead = Leader.FIRST if test.wins == counts[0] else Leader.SECOND
        if leader := _leader(test):
            text = f"You can stop: {who_leads(leader, names)} ({grounds})."
        else:
            more = next(k for k in range(1, 10**7) if e_value(counts[0] + k, counts[1]) >= STOP_AT)
            who = "either" if counts[0] == counts[1] else names[ahead]
            text = (
                f"Keep going: {who_leads(leader, names)} yet ({grounds}; stop at "
                f"{STOP_AT}). It would take {more} more that only {who} solves. So far, "
                f"{could_miss(test, SUCCESS)}."
            )
        if unscored := self.comparison.n_unscored:
            text += f" This leaves out {unscored} pair(s) with an unscored or missing trial"
            if (other := _leader(self.comparison.counted)) != leader:
                text += f"; with those as unsolved, {outcome(other, names, would=True)}"
            text += "."
        return text


def _evidence(test: Contrast) -> float:
    return e_value(test.wins or 0, test.losses or 0)


def _leader(test: Contrast) -> Leader:
    if _evidence(test) < STOP_AT:
        return Leader.NEITHER
    return Leader.FIRST if (test.wins or 0) > (test.losses or 0) else Leader.SECOND
