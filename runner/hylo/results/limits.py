"""A checkpoint's breaking point on one axis, from its clean card and its cards at single levels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict, cast

import numpy as np

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import standard_variants
from hylo.core.environment import Floats
from hylo.core.variant import Variant
from hylo.results.board import Row
from hylo.stats.breaking_point import (
    MIN_SOLVED,
    BreakingPoint,
    Ladder,
    Margin,
    Reading,
    Search,
    breaking_point,
    margin_of,
    search,
)

MEANING = "A breaking point is the level at which a policy has lost a quarter of its clean result."


class UnsoundLevel(Exception):
    """Whether a level holds would hang on faults that may not be the policy's."""


class LimitReport(TypedDict):
    axis: str
    breaking_point: float | None  # None if it lies outside the levels that were played
    ci95: list[float | None]  # the lower level first
    holds_at: float | None
    breaks_at: float | None
    levels: list[dict[str, float]]  # those played: `level`, and `success_mean` or `score_mean`


@dataclass(frozen=True)
class Limit:
    """`rows` are the cards that the search asked for, by level, from mild to hard."""

    axis: Variant
    found: Search
    rows: dict[float, Row]

    @property
    def ladder(self) -> Ladder:
        return ladder_of(self.axis)

    @property
    def point(self) -> BreakingPoint:
        return breaking_point(self.found, self.ladder)

    @property
    def edge(self) -> tuple[float | None, float | None]:
        """The level at which it holds, and the next, at which it does not. None is off the ladder."""
        levels = dict(enumerate(self.axis.ladder))
        return levels.get(self.found.low), levels.get(self.found.high)

    def as_json(self) -> LimitReport:
        played = [
            {"level": level, f"{row.metric.kind}_mean": float(results_of(row).mean())}
            for level, row in self.rows.items()
        ]
        ends = dict(zip(("holds_at", "breaks_at"), self.edge, strict=True))
        figures = {"axis": self.axis.name, **point_json(self.point, self.ladder)}
        return cast(LimitReport, figures | ends | {"levels": played})


def ladder_of(axis: Variant) -> Ladder:
    return Ladder(axis.ladder, axis.clean)


def searchable_axes(base: Protocol) -> dict[str, Variant]:
    return {
        name: one for name, one in standard_variants(base).items() if one.ladder and one.params.get("levels")
    }


def results_of(row: Row) -> Floats:
    """Each episode's success or score. An unscored one has 0, or the lowest score if that is less."""
    if row.metric.binary:
        return np.asarray(row.successes.values[0])
    scores = row.scores
    floor = min([0.0, *scores.values()])  # so that a crash is never better than a poor episode
    return np.array([scores.get(key, floor) for key in row.keys])


def why_too_weak(clean: Row) -> str | None:
    """Why no search can be made on this clean card, as a clause."""
    mean = float(results_of(clean).mean())
    if clean.metric.binary and clean.n_solved < MIN_SOLVED:
        return f"it solves {clean.n_solved} of {clean.n_episodes} episodes, and a search needs {MIN_SOLVED}"
    if mean <= 0:
        return f"its mean score is {clean.metric.figure(mean)}, and only a positive one can lose a quarter"
    return None if clean.n_episodes > 1 else "a search needs more than one episode"


def limit_of(clean: Row, axis: Variant, row_at: Callable[[float], Row]) -> Limit:
    """`row_at` gives the same checkpoint's card at a level, by playing it or by looking it up."""
    rows, results = dict[int, Row](), results_of(clean)

    def margin_at(rung: int) -> Margin:
        rows[rung] = row = row_at(axis.ladder[rung])
        own, binary = results_of(row), clean.metric.binary
        spoiled = [row.evidence.status.get(key) == "infra_invalid" for key in row.keys]
        if row.n_unscored == row.n_episodes:  # a server that is down looks just like this
            raise UnsoundLevel(f"no episode of {row.card.protocol} was scored")
        if any(spoiled) and margin_of(results, np.where(spoiled, results, own), binary).high >= 0:
            raise UnsoundLevel(f"the simulator failed in {sum(spoiled)} episode(s) of {row.card.protocol}")
        return margin_of(results, own, binary)

    found = search(len(axis.ladder), margin_at)
    return Limit(axis, found, {axis.ladder[rung]: rows[rung] for rung in found.margins})


def point_json(point: BreakingPoint, ladder: Ladder) -> dict[str, Any]:
    return {"breaking_point": point.point.exact, "ci95": [point.mild.exact, point.hard.exact][:: ladder.sign]}


def reading_text(reading: Reading, ladder: Ladder) -> str:
    words = {-1: "under ", 1: "beyond "} if ladder.sign > 0 else {-1: "above ", 1: "below "}
    return words.get(reading.outside, "") + f"{float(f'{reading.level:.3g}'):g}"


def interval_text(point: BreakingPoint, ladder: Ladder) -> str:
    """Empty where it would only repeat a bound."""
    ends = (reading_text(end, ladder) for end in (point.mild, point.hard)[:: ladder.sign])
    return "" if point.mild == point.hard else " to ".join(ends)
