"""A stress report: what each disturbance costs one policy, and which inputs it needs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal, NotRequired, TypedDict, cast

from hylo.catalogue.variants import level_name, same_starts
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.board import Row
from hylo.results.clean_cards import stated_protocol
from hylo.results.episodes import Rules
from hylo.results.leaderboard import VARIANT_DRIFT
from hylo.results.levels import level_places
from hylo.results.limits import Limit, LimitReport
from hylo.results.metric import SCORE, SUCCESS, Metric
from hylo.stats.contrast import Contrast, Leader, corrected
from hylo.stats.drops import drop_of

NEEDS = {"needs": "needs it", "does not need": "does not need it", "unclear": "unclear"}
NEGLIGIBLE = 0.05  # a drop of success, or of the clean score's size

ProbeVerdict = Literal["needs", "does not need", "unclear"]

_log = logging.getLogger(__name__)


class LevelReport(TypedDict):
    level: float
    n: int
    success_mean: float
    clean_mean: float  # on the same episodes, undisturbed
    p_two_sided: float | None  # of the paired test against those
    score_mean: NotRequired[float | None]
    clean_score: NotRequired[float | None]


class AxisReport(TypedDict):
    axis: str
    success_mean: float
    drop: float | None
    drop_ci95: list[float] | None
    p_two_sided: float | None
    established: bool  # significant after Holm's correction; with a negative `drop`, as a gain
    levels: list[LevelReport]
    score_mean: NotRequired[float | None]


class ProbeReport(TypedDict):
    probe: str
    success_mean: float
    drop: float | None
    drop_ci95: list[float] | None
    verdict: ProbeVerdict
    score_mean: NotRequired[float | None]


class StressReport(TypedDict):
    """What `hylo bench stress` prints. Rates run from 0 to 1, and an unscored episode counts as unsolved.

    With `rank_by`, `clean`, `stressed` and the drops are scores, and the optional keys of axes, levels and
    probes are there. Only then can a figure be None: where an episode is unscored or was aborted.
    """

    clean: float | None
    stressed: float | None  # the mean of the axes; None if there is none
    axes: list[AxisReport]
    probes: list[ProbeReport]
    limits: NotRequired[list[LimitReport]]  # of a search, which has no `axes`
    unscored: NotRequired[dict[str, int]]  # if there are any: how many, for `clean` and each axis and probe
    starts_differ: NotRequired[list[str]]  # the axes and probes whose simulator drifted
    rank_by: NotRequired[Literal["score"]]


def stress_report(
    clean: Scorecard,
    axes: Mapping[str, Scorecard],
    probes: Mapping[str, Scorecard],
    limits: Sequence[Limit] | None = None,
) -> StressReport:
    """Set one policy's cards on variants, by the names of their axes and probes, against its clean card."""
    variants = [*axes.items(), *probes.items()]
    for name, card in variants:
        if not clean.episodes or card.episodes.keys() != clean.episodes.keys():
            raise BadInput(printable(f"the card of {name} does not have the episodes of {clean.protocol}"))
    control = Row(clean, Rules.of(base := stated_protocol(clean), list(clean.episodes)))
    rows = [Row(card, control.rules) for _, card in variants]
    found = list(zip([*axes, *probes], rows, drops_from(control, rows), strict=True))
    means = [row.mean for row in rows[: len(axes)]]
    report: dict[str, Any] = {
        "clean": control.mean,
        "stressed": fmean(mean or 0.0 for mean in means) if means and None not in means else None,
        "axes": [_axis(control, *one) for one in found[: len(axes)]],
        "probes": [_probe(control, *one) for one in found[len(axes) :]],
    }
    played = {name: row for name, row, _ in found}
    if limits is not None:
        report["limits"] = [one.as_json() for one in limits]
        played |= {level_name(one.axis.name, level): row for one in limits for level, row in one.rows.items()}
    counts = {name: row.n_unscored for name, row in ({"clean": control} | played).items()}
    if any(counts.values()):
        report["unscored"] = {name: count for name, count in counts.items() if count}
    if drifted := [
        name
        for name, row in played.items()
        if control.starts_differ(row) and same_starts(base, stated_protocol(row.card))
    ]:
        _log.warning("%s: %s", printable(", ".join(drifted)), VARIANT_DRIFT)
        report["starts_differ"] = drifted
    return cast(StressReport, report | ({} if control.metric.binary else {"rank_by": control.metric.kind}))


def metric_in(report: StressReport) -> Metric:
    return SCORE if "rank_by" in report else SUCCESS


def drops_from(clean: Row, variants: Sequence[Row]) -> list[Contrast]:
    """One checkpoint's, with Holm's correction over all its axes and probes."""
    return corrected([drop_of(clean.sample, row.sample) for row in variants])


def probe_verdict(clean: Row, drop: Contrast) -> ProbeVerdict:
    if drop.winner is Leader.FIRST:
        return "needs"
    size = 1.0 if clean.metric.binary else abs(clean.mean or 0.0)
    return "does not need" if drop.ci95 and drop.ci95[1] < NEGLIGIBLE * size else "unclear"


def _axis(clean: Row, name: str, row: Row, drop: Contrast) -> dict[str, Any]:
    levels = level_places(stated_protocol(row.card), clean.keys)
    return {
        "axis": name,
        **_figures(row, drop),
        "p_two_sided": drop.p_two_sided,
        "established": drop.established,
        "levels": [_level(clean, row, level, [clean.keys[k] for k in at]) for level, at in levels.items()],
        **_scores(score_mean=row),
    }


def _probe(clean: Row, name: str, row: Row, drop: Contrast) -> dict[str, Any]:
    return {
        "probe": name,
        **_figures(row, drop),
        "verdict": probe_verdict(clean, drop),
        **_scores(score_mean=row),
    }


def _level(whole_clean: Row, whole: Row, level: float, keys: Sequence[str]) -> dict[str, Any]:
    rules = replace(whole.rules, keys=keys)
    clean, row = Row(whole_clean.card, rules), Row(whole.card, rules)
    return {
        "level": level,
        "n": len(keys),
        "success_mean": float(row.successes.mean),
        "clean_mean": float(clean.successes.mean),
        "p_two_sided": drop_of(clean.sample, row.sample).p_two_sided,
        **_scores(score_mean=row, clean_score=clean),
    }


def _figures(row: Row, drop: Contrast) -> dict[str, Any]:
    return {
        "success_mean": float(row.successes.mean),
        "drop": drop.difference,
        "drop_ci95": drop.ci95 and list(drop.ci95),
    }


def _scores(**rows: Row) -> dict[str, float | None]:
    return {key: row.mean for key, row in rows.items() if not row.metric.binary}
