"""A stress report for a person to read."""

from collections.abc import Container, Iterator, Mapping, Sequence
from textwrap import wrap

from hylo.catalogue.variants import level_unit
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text, printable
from hylo.results.clean_cards import stated_protocol
from hylo.results.failures import card_failures
from hylo.results.levels import onset_of
from hylo.results.limits import Limit, interval_text, reading_text, searchable_axes
from hylo.results.metric import SUCCESS, Metric
from hylo.results.stress_report import NEEDS, AxisReport, LevelReport, ProbeReport, StressReport, metric_in
from hylo.stats.breaking_point import KEPT
from hylo.stats.pair_tests import NO_MEAN
from hylo.stats.significance import ALPHA

_WIDTH = 110
_NOT_SIGNIFICANT = "Not significant on these episodes"
_BY_HOLM = "significant by itself, but not after Holm's correction for the number of tests in this report"


def stress_text(
    report: StressReport, cards: Mapping[str, Scorecard] = {}, limits: Sequence[Limit] = ()
) -> str:
    """The worst disturbance comes first. `cards` are by `clean`, axis, level and probe."""
    metric, protocols = metric_in(report), {name: stated_protocol(card) for name, card in cards.items()}
    units = {name: level_unit(protocol) for name, protocol in protocols.items()}
    head = f"{metric.title}: {metric.figure(report['clean'])} clean"
    if report["axes"]:
        head += f", {metric.figure(report['stressed'])} under stress (the mean of the axes)"
    groups: dict[str, list[str]] = {"Hurts": [], "Helps": [], _NOT_SIGNIFICANT: [], "Not tested": []}
    width = max((len(axis["axis"]) for axis in report["axes"]), default=0)
    for axis in sorted(report["axes"], key=lambda axis: -(axis["drop"] or 0.0)):
        group = "Not tested" if axis["drop"] is None else _NOT_SIGNIFICANT
        if axis["established"]:
            group = "Hurts" if (axis["drop"] or 0.0) > 0 else "Helps"
        first, *rest = _axis_lines(axis, metric, units.get(axis["axis"]))
        groups[group] += [f"  {axis['axis']:{width}}  {first}", *(f"  {'':{width}}  {line}" for line in rest)]
    groups["Breaking points, where a quarter of that is lost"] = _limit_lines(limits)
    width = max((len(probe["probe"]) for probe in report["probes"]), default=0)
    groups["Inputs, each taken away by a probe"] = [
        f"  {probe['probe']:{width}}  {NEEDS[probe['verdict']]:18}{_change(probe, metric)}"
        for probe in report["probes"]
    ]
    groups["Why episodes fail"] = _failure_lines(report, cards)
    parts = [[f"{head}."], *([f"{title}:", *lines] for title, lines in groups.items() if lines)]
    parts.append([*_remarks(report), *_missed(report, searchable_axes(protocols["clean"]) if cards else ())])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def _limit_lines(limits: Sequence[Limit]) -> list[str]:
    lines = []
    for one in limits:
        unit, rows = level_unit(stated_protocol(next(iter(one.rows.values())).card)), one.rows.values()
        text = reading_text(one.point.point, one.ladder)
        if interval := interval_text(one.point, one.ladder):
            text += f" (95% CI {interval})"
        if n_unscored := sum(row.n_unscored for row in rows):
            text += f", with {n_unscored} unscored as 0"
        lines.append((one.axis.name + f" ({unit})" * bool(unit), text))
    width = max((len(name) for name, _ in lines), default=0)
    return [f"  {name:{width}}  {text}" for name, text in lines]


def _missed(report: StressReport, searchable: Container[str]) -> Iterator[str]:
    """The axes whose three levels lie all on one side of the breaking point."""
    missed = []
    for axis in (axis for axis in report["axes"] if axis["axis"] in searchable and axis["levels"]):
        means = [
            (mean, clean)
            for mean, clean in map(_means, axis["levels"])
            if mean is not None and (clean or 0) > 0
        ]
        holds = [mean > KEPT * (clean or 0) for mean, clean in means]
        if len(holds) == len(axis["levels"]) and (all(holds) or not holds[0]):
            missed.append(
                f"{axis['axis']} ({'holds at every level' if holds[0] else 'lost at the mildest already'})"
            )
    if missed:
        text = "These levels miss the point at which a quarter of the clean result is lost"
        yield from wrap(f"{text}: {', '.join(missed)}. `stress --search` finds it.", _WIDTH)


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


def _axis_lines(axis: AxisReport, metric: Metric, unit: str | None) -> Iterator[str]:
    p = axis["p_two_sided"]
    yield _change(axis, metric) + ("" if p is None else f", p = {p_text(p)}")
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
            mean, clean = map(metric.figure, _means(one))
            yield f"  {one['level']:<{width}g}  {mean:>6} against {clean}"


def _excludes_zero(found: AxisReport | ProbeReport) -> bool:
    return bool((ends := found["drop_ci95"]) and (ends[0] > 0 or ends[1] < 0))


def _means(level: LevelReport) -> tuple[float | None, float | None]:
    """What the protocol ranks by, disturbed and clean."""
    if "score_mean" in level:
        return level["score_mean"], level["clean_score"]
    return level["success_mean"], level["clean_mean"]


def _change(found: AxisReport | ProbeReport, metric: Metric) -> str:
    if (drop := found["drop"]) is None:
        return NO_MEAN
    text = f"{metric.figure(found.get('score_mean', found['success_mean']))}, "
    text += f"{'down' if drop > 0 else 'up'} {metric.amount(drop)}" if drop else "unchanged"
    if ends := found["drop_ci95"]:
        low, high = (-ends[1], -ends[0]) if drop < 0 else ends
        text += f" (95% CI {metric.gap(low)} to {metric.gap(high)})"
    return text


def _onset(levels: Sequence[LevelReport]) -> float | None:
    means = ((one, *_means(one)) for one in reversed(levels))
    return onset_of(
        (one["level"], (clean or 0) - (mean or 0), one["p_two_sided"]) for one, mean, clean in means
    )


def _remarks(report: StressReport) -> Iterator[str]:
    by_success = metric_in(report) == SUCCESS
    if counts := report.get("unscored"):
        effect = "and count as unsolved" if by_success else "so those cards have no mean score"
        where = ", ".join(f"{n} in {name}" for name, n in counts.items())
        yield f"Some episodes are unscored, {effect}: {where}."
        yield "A drop there may come from a crash, and not from how the policy copes."
    unclear = (one for one in report["probes"] if one["verdict"] == "unclear" and (one["drop"] or 0) > 0)
    if names := [one["probe"] for one in unclear if _excludes_zero(one)]:
        yield f"{', '.join(names)}: the interval excludes 0, but the test fails Holm's correction."
    if report["clean"] == 0 and by_success:
        yield "The policy solves no clean episode, so it has nothing to lose, and this report says little."
    if report["axes"] or report["probes"]:
        yield "Tests pair each episode with its clean run, with Holm's correction over this report."
    yield "These figures speak of this checkpoint. `hylo bench table` averages over training seeds."
