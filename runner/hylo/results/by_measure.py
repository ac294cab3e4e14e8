"""Ranking by a measure. It takes the place of the cards' scores, and is ranked and tested as they are."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from hylo.core.environment import task_of
from hylo.core.errors import BadArgument, listed, unknown
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.board import Board, Row
from hylo.results.metric import SCORE, MeasureMetric, Metric

RUN_AGAIN = "Imported cards and those of earlier releases have no measures; run the policy again"

_log = logging.getLogger(__name__)


def metric_named(cards: Collection[Scorecard], measure: str) -> Metric:
    """Its unit and direction, on which the cards that have it must agree."""
    infos = [card.evidence.info(measure) for card in cards if card.evidence.measured.get(measure)]
    if not (kinds := {(info.unit, info.higher_is_better) for info in infos}):
        known = sorted({name for card in cards for name in card.evidence.measured})
        cause = unknown("measure", measure, known) if known else f"no card has {measure}. {RUN_AGAIN}"
        raise BadArgument(printable(f"measure: {cause}"))
    if len(kinds) > 1:
        ways = (
            f"{unit or 'no unit'} with {'higher' if up else 'lower'} better" for unit, up in sorted(kinds)
        )
        raise BadArgument(
            printable(
                f"measure: the cards mean different things by {measure} ({listed(ways)}); take them apart"
            )
        )
    ((unit, higher_is_better),) = kinds
    return (Metric if measure == SCORE.name else MeasureMetric)(measure, printable(unit), higher_is_better)


def measured_keys(cards: Collection[Scorecard], measure: str, keys: Sequence[str]) -> list[str]:
    """The episodes of the tasks that have it. One with no object has no milestone for reaching it."""
    if measure == SCORE.name:  # every task has it, so a task that lacks it has only crashed
        return list(keys)
    tasks = {task_of(key) for card in cards for key in card.evidence.measured.get(measure, ())}
    return [key for key in keys if task_of(key) in tasks]


def tasks_left_out(keys: Sequence[str], kept: Sequence[str]) -> list[str]:
    return sorted(set(map(task_of, keys)) - set(map(task_of, kept)))


def _without(card: Scorecard, measure: str) -> Scorecard:
    evidence = card.evidence.model_dump(
        exclude={"measures": {measure}} if measure != SCORE.name else {"scores"}
    )
    return card.model_copy(update={"code": card.code | {"evidence": evidence}})


def _deciding(rows: Sequence[Row], measure: str) -> list[Row]:
    """Those that say what a measure is: the confirmed cards that have it, or else all that did not fail."""
    having = [row for row in rows if row.card.evidence.measured.get(measure)]
    confirmed = [row for row in having if row.trust.standing in ("re-run", "replayed")]
    return confirmed or [row for row in having if not row.failed] or having


def _agreeing(rows: Sequence[Row], measure: str) -> list[Row]:
    """Of one board's cards, those that declare the measure as its confirmed cards do, or else as most do."""

    def declared(row: Row) -> tuple[object, ...]:
        info = row.card.evidence.info(measure)
        return info.unit, info.higher_is_better, *sorted(info.thresholds.items())

    votes = Counter(map(declared, _deciding(rows, measure)))
    return [row for row in rows if votes[declared(row)] == max(votes.values(), default=0)]


def boards_by(boards: Sequence[Board], measure: str, keep_all: bool) -> list[Board]:
    """Unless `keep_all`, a board is left out if none of its cards has the measure."""
    agreeing = {board: _agreeing(board.rows, measure) for board in boards}
    deciding = _deciding([row for rows in agreeing.values() for row in rows], measure)
    metric = metric_named(
        [row.card for row in deciding or (row for one in boards for row in one.rows)], measure
    )
    found = []
    for board in boards:
        infos = ((row, row.card.evidence.info(measure)) for row in agreeing[board])
        rows = [
            row
            for row, info in infos
            if (printable(info.unit), info.higher_is_better) == (metric.unit, metric.higher_is_better)
        ]
        cards, sound = [row.card for row in _deciding(rows, measure)], {row.path for row in rows}
        having = (row.path for row in board.rows if row.evidence.measured.get(measure))
        if odd := dict.fromkeys(path for path in having if path not in sound):
            _log.warning(
                "%s", printable(f"These mean something else by {measure}, and so lack it: {listed(odd)}")
            )
        if not keep_all and not cards:
            _log.warning("%s", printable(f"Left out, as none of its cards has {measure}: {board.protocol}"))
            continue
        keys = board.keys if board.own_trials else measured_keys(cards, measure, board.keys) or board.keys
        kept = {row.path: _without(row.card, measure) if row.path in odd else row.card for row in board.rows}
        found.append(Board(kept, board.info, board.report, replace(board.rules, keys=keys, metric=metric)))
    return found
