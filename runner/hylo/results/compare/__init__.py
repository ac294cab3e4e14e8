"""Comparing two cards."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from hylo.core.errors import BadArgument, BadInput, listed
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text, printable
from hylo.results.board import Row
from hylo.results.by_measure import RUN_AGAIN, measured_keys, metric_named, tasks_left_out
from hylo.results.clean_cards import clean_card, same_simulator
from hylo.results.compare.admission import CardLike, comparison_of, label_of
from hylo.results.compare.report import Comparison
from hylo.results.compare.sequential import Sequential
from hylo.results.limits import results_of
from hylo.results.shapes import ComparisonResult
from hylo.stats.drops import drop_difference

_log = logging.getLogger(__name__)


def compare(
    candidate: CardLike,
    baseline: CardLike,
    *,
    across_timing: bool = False,
    sequential: bool = False,
    measure: str | None = None,
) -> ComparisonResult:
    """Test two cards against each other, episode by episode: of one protocol, or of it and a variant of it.

    Args:
        candidate: the card that may be better, as a `Scorecard` or a path.
        baseline: the card to beat.
        across_timing: also admit two protocols that differ only in name, version and timing.
        sequential: add `e_value` and `can_stop`, which stay valid under a look after every trial.
        measure: test this measure of the episodes, or `score`, in place of success.

    Returns:
        What `hylo bench compare` prints. `p_value` is one-sided, for the candidate being better.
    """
    return cast(ComparisonResult, judge(candidate, baseline, across_timing, sequential, measure)[0])


def judge(
    candidate: CardLike, baseline: CardLike, across_timing: bool, sequential: bool, measure: str | None = None
) -> tuple[dict[str, Any], str]:
    """What `compare` returns, and its verdict in words."""
    if sequential and measure is not None:
        raise BadArgument("sequential tests success, so it takes no measure")
    pair = whole = comparison_of(candidate, baseline, across_timing)
    if measure is not None:
        pair = _by_measure(whole, measure, [label_of(candidate), label_of(baseline)])
    result, words = pair.as_json(), pair.sentence()
    if measure is not None:
        result["measure"] = pair.metric.as_json()
        if tasks := tasks_left_out(whole.rules.keys, pair.rules.keys):
            words += f" Tasks without this measure are left out: {listed(tasks, 3)}."
    if sequential:
        test = Sequential(pair)
        result, words = result | test.as_json(), test.sentence()
    if pair.differs:
        result["differs"] = pair.differs
        fields = " and in ".join(_difference(*one) for one in pair.differs.items())
        words += f" Their protocols differ in {fields}."
    if measure is None and (drops := _drops(pair, [candidate, baseline])):
        result, words = result | drops[0], f"{words} {drops[1]}"
    folders = {Path(card).parent for card in (candidate, baseline) if not isinstance(card, Scorecard)}
    if caution := _checkpoint_caution(pair.cards, folders):
        _log.warning("%s", printable(caution))
        result["checkpoints_only"] = True
    return result, words


def _drops(pair: Comparison, given: list[CardLike]) -> tuple[dict[str, Any], str] | None:
    """For two cards of one variant with their clean cards beside them, whether one loses less."""
    paths = [Path(card).absolute() for card in given if not isinstance(card, Scorecard)]
    clean = [
        found
        for card, path in zip(pair.cards, paths, strict=False)
        if (found := clean_card(card, path.parent.parent))
    ]
    if pair.differs or len(clean) < 2 or clean[0].board != clean[1].board or not same_simulator(*clean):
        return None
    rows = [(Row(card, pair.rules), row) for card, row in zip(clean, (pair.first, pair.second), strict=True)]
    if any(row.lacks_scores for both in rows for row in both):
        return None
    first, second = (results_of(before) - results_of(after) for before, after in rows)
    test, metric, names = drop_difference(first, second, pair.metric.binary), pair.metric, pair.names
    changes = ", and ".join(
        f"{name} goes from {metric.figure(before.mean)} to {metric.figure(after.mean)}"
        for name, (before, after) in zip(names.values(), rows, strict=True)
    )
    verdict = (
        f"{names[test.leader]} loses less, by"
        if test.leader
        else "Neither is shown to lose less: their drops differ by"
    )
    why = f"{metric.amount(test.difference or 0.0)} (two-sided p = {p_text(test.p_two_sided or 0.0)})"
    figures = {
        "drop_difference": test.difference,
        "drop_difference_ci95": test.ci95 and list(test.ci95),
        "drop_difference_p": test.p_two_sided,
    }
    return figures, f"From clean, {changes}. {verdict} {why}."


def _by_measure(whole: Comparison, measure: str, labels: list[str]) -> Comparison:
    """On the tasks that have it."""
    metric = metric_named(whole.cards, measure)
    for card, label in zip(whole.cards, labels, strict=True):
        if not card.evidence.measured.get(measure):
            raise BadInput(printable(f"{label} has no {measure}. {RUN_AGAIN}"))
    rules = replace(
        whole.rules,
        keys=measured_keys(whole.cards, measure, whole.rules.keys),
        metric=metric,
        has_success=whole.rules.has_success and metric.kind != "measure",
    )
    return replace(whole, first=Row(whole.first.card, rules), second=Row(whole.second.card, rules))


def _difference(field: str, values: list[Any]) -> str:
    if field == "timing":
        keys = [key for key in values[0] if values[0][key] != values[1][key]]
        sides = [", ".join(f"{key}: {value[key]}" for key in keys) for value in values]
    else:
        sides = [
            ", ".join(f"{one['type']} {one['params'] or ''}".rstrip() for one in value) for value in values
        ]
    return f"{field} ({sides[0][:200] or 'none'} against {sides[1][:200] or 'none'})"


def _checkpoint_caution(cards: tuple[Scorecard, Scorecard], folders: set[Path]) -> str | None:
    """Why the verdict is not one on methods, if the cards in `folders` show several training seeds."""
    tags = [card.method for card in cards]
    if not any(tags):
        return None
    neighbours = list(cards)
    for path in (path for folder in folders for path in folder.glob("*.json")):
        with suppress(BadInput):
            neighbours.append(Scorecard.load(path))
    seeds: dict[str, set[int | None]] = {tag.id: set() for tag in tags if tag}
    for card in neighbours:
        if card.board in (cards[0].board, cards[1].board) and (tag := card.method) and tag.id in seeds:
            seeds[tag.id].add(tag.training_seed)
    if tags[0] and tags[1] and tags[0].id == tags[1].id and tags[0] != tags[1]:
        return (
            f"These are checkpoints of one method, {tags[0].id}, from two training seeds. A difference "
            "between them is the luck of training, and no method's gain."
        )
    several = [
        f"{method} has {len(found)} training seeds" for method, found in seeds.items() if len(found) > 1
    ]
    if several and tags[0] != tags[1]:
        return (
            f"This tests two checkpoints, not their methods: {' and '.join(several)} here, and other seeds "
            "may compare otherwise. `hylo bench table` tests methods over all their seeds."
        )
    return None
