"""What a board or a table ranks by, and how its figures are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from hylo.catalogue.protocol import Protocol
from hylo.core.scorecard import Evidence
from hylo.core.text import percent, printable
from hylo.stats.intervals import Interval


@dataclass(frozen=True)
class Metric:
    """A number for each episode: the benchmark's score, or any measure. Subclasses say what differs."""

    name: str
    unit: str = ""
    higher_is_better: bool = True

    kind: ClassVar[str] = "score"  # as results name it in JSON
    binary: ClassVar[bool] = False
    factor: ClassVar[int] = 1  # from a mean to the number that is shown
    limits: ClassVar[Interval | None] = None  # of a mean
    rule: ClassVar[str] = (
        "Ranks and tests go by the mean score. A card with an unscored or aborted episode has no rank."
    )
    interval_name: ClassVar[str] = "Student's interval"
    tests_name: ClassVar[str] = "paired t tests"

    def scores(self, evidence: Evidence) -> dict[str, float]:
        """The numbers that go with a card's outcomes."""
        return evidence.scores

    @property
    def title(self) -> str:
        """For a column."""
        return self.name.capitalize()

    @property
    def noun(self) -> str:
        """For one figure, in a sentence."""
        return printable(self.name)

    @property
    def caption(self) -> str:
        """What a table's figures are, to begin a sentence."""
        return f"Mean {self.noun}"

    @property
    def gap_unit(self) -> str:
        return self.unit or f"in {self.noun}"

    @property
    def sign(self) -> int:
        """Times this, a higher mean is a better one."""
        return 1 if self.higher_is_better else -1

    def span(self, shown: Iterable[float | None]) -> Interval:
        """The two ends of a chart that shows these means."""
        if self.limits:
            return self.limits
        known = [mean for mean in shown if mean is not None] or [0.0]
        return (min(known), max(known)) if min(known) < max(known) else (known[0] - 1, known[0] + 1)

    def tick(self, mean: float) -> str:
        return f"{mean:.3g}"

    def figure(self, mean: float | None) -> str:
        return "–" if mean is None else self._written(mean)

    def named(self, mean: float | None) -> str:
        """The figure, where nothing else says what it is."""
        return f"{self.noun} {self.figure(mean)}"

    def number(self, mean: float) -> str:
        """The figure, where a heading gives its unit."""
        return self.figure(mean).removesuffix("%")

    def interval(self, ends: Sequence[float] | None) -> str:
        return " to ".join(map(self._written, ends)) if ends else "–"

    def error_bars(self, mean: float, ends: Interval) -> tuple[str, str]:
        """How far the interval reaches above the mean, and below it."""
        return (width := self.number(ends[1] - mean)), width

    def gap(self, difference: float) -> str:
        """A difference of two means, with no unit."""
        return self._written(difference + 0.0)

    def change(self, difference: float) -> str:
        """The same with its sign."""
        return ("+" if difference > 0 else "\N{MINUS SIGN}" if difference else "") + self.gap(abs(difference))

    def amount(self, difference: float) -> str:
        """Its size, in a sentence."""
        return f"{self.gap(abs(difference))} {self.gap_unit}"

    def _written(self, value: float) -> str:
        if 0 < abs(value) < 0.001 or abs(value) >= 1e9:
            return f"{value:.2e}"
        return f"{value:.3f}" if abs(value) < 100 else f"{value:.1f}"

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "unit": self.unit, "higher_is_better": self.higher_is_better}


class MeasureMetric(Metric):
    """It takes the place of the cards' scores."""

    kind = "measure"

    def scores(self, evidence: Evidence) -> dict[str, float]:
        return evidence.measures.get(self.name, {})

    @property
    def title(self) -> str:
        return self.noun

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"

    @property
    def caption(self) -> str:
        return f"Mean {self.noun}{f' in {self.unit}' if self.unit else ''} ({self.direction})"

    def _written(self, value: float) -> str:
        """A distance in metres needs a digit more than a return."""
        return f"{value:.4f}" if 1e-4 <= abs(value) < 10 or not value else super()._written(value)


class SuccessRate(Metric):
    kind, binary, factor, limits = "success", True, 100, (0.0, 1.0)
    rule = "Unscored episodes count as unsolved."
    interval_name, tests_name = "its Wilson interval", "exact tests"
    noun, caption, gap_unit = "success rate", "Success in percent", "points"

    def named(self, mean: float | None) -> str:
        return self.figure(mean)

    def tick(self, mean: float) -> str:
        return f"{100 * mean:.0f}%"

    def interval(self, ends: Sequence[float] | None) -> str:
        return f"{100 * ends[0]:.1f}–{100 * ends[1]:.1f}%" if ends else "–"

    def error_bars(self, mean: float, ends: Interval) -> tuple[str, str]:
        """From the figures as shown, so that a reader's sum gives the ends that the other formats show."""
        shown, (low, high) = float(self.number(mean)), (round(100 * end, 1) for end in ends)
        return f"{max(0, high - shown):.1f}", f"{max(0, shown - low):.1f}"

    def gap(self, difference: float) -> str:
        return f"{100 * difference + 0.0:.1f}"

    def _written(self, value: float) -> str:
        return percent(value)


SUCCESS, SCORE = SuccessRate("success"), Metric("score")


def metric_of(protocol: Protocol | None) -> Metric:
    return SCORE if protocol and protocol.rank_by == "score" else SUCCESS
