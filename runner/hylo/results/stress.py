"""A stress report: what each disturbance costs one policy, and which inputs it needs."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from textwrap import wrap
from typing import Literal, NotRequired, TypedDict

import numpy as np

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import same_starts
from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text, printable
from hylo.results.comparison import starts_differ
from hylo.results.failures import card_failures
from hylo.results.leaderboard import VARIANT_DRIFT
from hylo.results.levels import level_places
from hylo.results.samples import has_every_score, score_sample, scores_of, success_sample, task_strata
from hylo.results.scale import SCORE, SUCCESS, Scale
from hylo.stats import ALPHA, holm
from hylo.stats.drops import Drop, drop_of

NEGLIGIBLE = 0.05  # a drop of success, or of the clean score's size

_WIDTH = 110
_UNSHOWN = "Not significant on these episodes"
_BY_HOLM = "significant by itself, but not after Holm's correction for the number of tests in this report"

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
    verdict: Literal["needs", "does not need", "unclear"]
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
    unscored: NotRequired[dict[str, int]]  # if there are any: how many, for `clean` and each axis and probe
    starts_differ: NotRequired[list[str]]  # the axes and probes whose simulator drifted
    rank_by: NotRequired[Literal["score"]]


def stress_report(
    clean: Scorecard, axes: Mapping[str, Scorecard], probes: Mapping[str, Scorecard]
) -> StressReport:
    """Set one policy's cards on variants, by the names of their axes and probes, against its clean card."""
    control, variants = _Control(clean), [*axes.items(), *probes.items()]
    for name, card in variants:
        if not control.keys or card.episodes.keys() != clean.episodes.keys():
            raise BadInput(printable(f"the card of {name} does not have the episodes of {clean.protocol}"))
    drops = [control.drop(card, control.keys) for _, card in variants]
    p_values = [1.0 if drop is None or drop.p_two_sided is None else drop.p_two_sided for drop in drops]
    tests = list(zip(drops, holm(np.array(p_values)).tolist(), strict=True))
    means = [control.mean(card, control.keys) for card in axes.values()]
    report: StressReport = {
        "clean": control.mean(clean, control.keys),
        "stressed": fmean(mean or 0.0 for mean in means) if means and None not in means else None,
        "axes": [control.axis(*named, *test) for named, test in zip(axes.items(), tests, strict=False)],
        "probes": [
            control.probe(*one, *test) for one, test in zip(probes.items(), tests[len(axes) :], strict=True)
        ],
    }
    counts = {name: list(card.episodes.values()).count(None) for name, card in [("clean", clean), *variants]}
    if any(counts.values()):
        report["unscored"] = {name: count for name, count in counts.items() if count}
    if drifted := [name for name, card in variants if control.drifted(card)]:
        _log.warning("%s: %s", printable(", ".join(drifted)), VARIANT_DRIFT)
        report["starts_differ"] = drifted
    if control.by_score:
        report["rank_by"] = "score"
    return report


class _Control:
    """The clean card, which each variant's is set against."""

    def __init__(self, card: Scorecard) -> None:
        self.card, self.keys = card, list(card.episodes)
        self.by_score = _protocol(card).rank_by == "score"

    def drifted(self, card: Scorecard) -> bool:
        return starts_differ(self.card, card) and same_starts(_protocol(self.card), _protocol(card))

    def mean(self, card: Scorecard, keys: Sequence[str]) -> float | None:
        if not self.by_score:
            return _rate(card, keys)
        return fmean(scores_of(card, keys).values()) if has_every_score(card, keys) else None

    def drop(self, card: Scorecard, keys: Sequence[str]) -> Drop | None:
        if self.by_score and not (has_every_score(self.card, keys) and has_every_score(card, keys)):
            return None
        sample, strata = score_sample if self.by_score else success_sample, task_strata(keys)
        return drop_of(sample([self.card], [None], keys, strata), sample([card], [None], keys, strata))

    def axis(self, name: str, card: Scorecard, drop: Drop | None, established: bool) -> AxisReport:
        levels = level_places(_protocol(card), self.keys)
        report: AxisReport = {
            "axis": name,
            "success_mean": _rate(card, self.keys),
            "drop": drop.mean if drop else None,
            "drop_ci95": list(drop.ci95) if drop and drop.ci95 else None,
            "p_two_sided": drop.p_two_sided if drop else None,
            "established": established,
            "levels": [self._level(card, level, [self.keys[k] for k in at]) for level, at in levels.items()],
        }
        if self.by_score:
            report["score_mean"] = self.mean(card, self.keys)
        return report

    def probe(self, name: str, card: Scorecard, drop: Drop | None, established: bool) -> ProbeReport:
        report: ProbeReport = {
            "probe": name,
            "success_mean": _rate(card, self.keys),
            "drop": drop.mean if drop else None,
            "drop_ci95": list(drop.ci95) if drop and drop.ci95 else None,
            "verdict": "unclear",
        }
        unit = abs(self.mean(self.card, self.keys) or 0.0) if self.by_score else 1.0
        if drop and established and drop.mean > 0:
            report["verdict"] = "needs"
        elif drop and drop.ci95 and drop.ci95[1] < NEGLIGIBLE * unit:
            report["verdict"] = "does not need"
        if self.by_score:
            report["score_mean"] = self.mean(card, self.keys)
        return report

    def _level(self, card: Scorecard, level: float, keys: Sequence[str]) -> LevelReport:
        drop = self.drop(card, keys)
        report: LevelReport = {
            "level": level,
            "n": len(keys),
            "success_mean": _rate(card, keys),
            "clean_mean": _rate(self.card, keys),
            "p_two_sided": drop.p_two_sided if drop else None,
        }
        if self.by_score:
            report["score_mean"], report["clean_score"] = self.mean(card, keys), self.mean(self.card, keys)
        return report


def _protocol(card: Scorecard) -> Protocol:
    return validated(Protocol, card.evidence.protocol, printable(f"{card.policy}: code.evidence.protocol"))


def _rate(card: Scorecard, keys: Sequence[str]) -> float:
    return list(map(card.episodes.get, keys)).count(1) / len(keys)


def stress_text(
    report: StressReport, units: Mapping[str, str] | None = None, cards: Mapping[str, Scorecard] | None = None
) -> str:
    """The report for a person to read, with the worst disturbance first.

    `units` are of levels, by axis. `cards`, by `clean`, axis and probe, say why their episodes failed.
    """
    scale = SCORE if "rank_by" in report else SUCCESS
    head = f"{scale.title}: {scale.figure(report['clean'])} clean"
    if report["axes"]:
        head += f", {scale.figure(report['stressed'])} under stress (the mean of the axes)"
    groups: dict[str, list[str]] = {"Hurts": [], "Helps": [], _UNSHOWN: [], "Not tested": []}
    width = max((len(axis["axis"]) for axis in report["axes"]), default=0)
    for axis in sorted(report["axes"], key=lambda axis: -(axis["drop"] or 0.0)):
        group = "Not tested" if axis["drop"] is None else _UNSHOWN
        if axis["established"]:
            group = "Hurts" if (axis["drop"] or 0.0) > 0 else "Helps"
        first, *rest = _axis_lines(axis, scale, (units or {}).get(axis["axis"]))
        groups[group] += [f"  {axis['axis']:{width}}  {first}", *(f"  {'':{width}}  {line}" for line in rest)]
    width = max((len(probe["probe"]) for probe in report["probes"]), default=0)
    groups["Inputs, each taken away by a probe"] = [
        f"  {probe['probe']:{width}}  {_VERDICTS[probe['verdict']]:18}{_change(probe, scale)}"
        for probe in report["probes"]
    ]
    groups["Why episodes fail"] = _failure_lines(report, cards or {})
    parts = [[f"{head}."], *([f"{title}:", *lines] for title, lines in groups.items() if lines)]
    parts.append(list(_remarks(report)))
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


_VERDICTS = {"needs": "needs it", "does not need": "does not need it", "unclear": "unclear"}


def _failure_lines(report: StressReport, cards: Mapping[str, Scorecard]) -> list[str]:
    """Of the clean run, and wherever the policy did significantly worse."""
    names = [
        "clean",
        *(axis["axis"] for axis in report["axes"] if axis["established"] and (axis["drop"] or 0) > 0),
    ]
    names += [probe["probe"] for probe in report["probes"] if probe["verdict"] == "needs"]
    lines = {name: line for name in names if name in cards and (line := card_failures(cards[name]))}
    width = max(map(len, lines), default=0)
    return [
        part
        for name, line in lines.items()
        for part in wrap(
            line, _WIDTH, initial_indent=f"  {name:{width}}  ", subsequent_indent=" " * (width + 4)
        )
    ]


def _axis_lines(axis: AxisReport, scale: Scale, unit: str | None) -> Iterator[str]:
    p = axis["p_two_sided"]
    yield _change(axis, scale) + ("" if p is None else f", p = {p_text(p)}")
    if not axis["established"] and _excludes_zero(axis):
        alone = p is not None and p <= ALPHA
        yield _BY_HOLM if alone else "the interval is approximate, and the exact test does not bear it out"
    if levels := axis["levels"]:
        onset = _onset(levels) if axis["established"] and (axis["drop"] or 0.0) > 0 else None
        way = "down" if levels[-1]["level"] < levels[0]["level"] else "on"
        title = f"by level{f' ({unit})' if unit else ''}, each against its own episodes when clean"
        yield title + ("" if onset is None else f"; significant from level {onset:g} {way}")
        width = max(len(f"{one['level']:g}") for one in levels)
        for one in levels:
            mean, clean = map(scale.figure, _means(one))
            yield f"  {one['level']:<{width}g}  {mean:>6} against {clean}"


def _excludes_zero(found: AxisReport | ProbeReport) -> bool:
    return bool((ends := found["drop_ci95"]) and (ends[0] > 0 or ends[1] < 0))


def _means(level: LevelReport) -> tuple[float | None, float | None]:
    """What the protocol ranks by, disturbed and clean."""
    if "score_mean" in level:
        return level["score_mean"], level["clean_score"]
    return level["success_mean"], level["clean_mean"]


def _change(found: AxisReport | ProbeReport, scale: Scale) -> str:
    if (drop := found["drop"]) is None:
        return "an episode is unscored or was aborted"
    text = f"{scale.figure(found.get('score_mean', found['success_mean']))}, "
    text += f"{'down' if drop > 0 else 'up'} {scale.amount(drop)}" if drop else "unchanged"
    if ends := found["drop_ci95"]:
        low, high = (-ends[1], -ends[0]) if drop < 0 else ends
        text += f" (95% CI {scale.gap(low)} to {scale.gap(high)})"
    return text


def _onset(levels: Sequence[LevelReport]) -> float | None:
    """From the hardest level down to the first that does not hurt. A fixed order needs no correction."""
    onset = None
    for one in reversed(levels):
        (mean, clean), p = _means(one), one["p_two_sided"]
        if p is None or p > ALPHA or (mean or 0.0) >= (clean or 0.0):
            break
        onset = one["level"]
    return onset


def _remarks(report: StressReport) -> Iterator[str]:
    if counts := report.get("unscored"):
        effect = "so those cards have no mean score" if "rank_by" in report else "and count as unsolved"
        where = ", ".join(f"{n} in {name}" for name, n in counts.items())
        yield f"Some episodes are unscored, {effect}: {where}."
        yield "A drop there may come from a crash, and not from how the policy copes."
    unclear = (one for one in report["probes"] if one["verdict"] == "unclear" and (one["drop"] or 0) > 0)
    if names := [one["probe"] for one in unclear if _excludes_zero(one)]:
        yield f"{', '.join(names)}: the interval excludes 0, but the test fails Holm's correction."
    if report["clean"] == 0 and "rank_by" not in report:
        yield "The policy solves no clean episode, so it has nothing to lose, and this report says little."
    if report["axes"] or report["probes"]:
        yield "Tests pair each episode with its clean run, with Holm's correction over this report."
        yield "They speak of this checkpoint. `hylo bench table` averages over training seeds."
