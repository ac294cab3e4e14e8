"""The reviewer's page: what is wrong, and where each new card would stand."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue
from hylo.core.faults import Fault
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import markdown, markdown_table, p_text
from hylo.results.board import Board
from hylo.results.leaderboard import JUDGED, OWN_TRIALS, board_of, start_groups_text
from hylo.results.metric import SUCCESS
from hylo.results.sheet import rank_range_text
from hylo.results.table.model import Table
from hylo.results.verdicts import standing
from hylo.stats.contrast import Leader
from hylo.store.report import STANDINGS, Report
from hylo.store.repository import Change

# GitHub drops a summary of more than 1 MiB.
_MAX_FAULTS, _MAX_CARDS = 100, 50


def summary_markdown(
    count: int,
    faults: list[Fault],
    changes: Mapping[Path, Change],
    boards: Mapping[Path, BoardId],
    catalogue: Catalogue,
    report: Report | None,
) -> str:
    errors = [fault for fault in faults if not fault.warning]
    faulty = {fault.path for fault in errors}

    @cache
    def loaded(board: BoardId) -> Board:
        paths = (path for path in boards if boards[path] == board and path not in faulty)
        cards = {path: Scorecard.load(report.counted(path) if report else path) for path in paths}
        return board_of(cards, catalogue, report)

    @cache
    def table_of(board: BoardId) -> Table:
        return Table([loaded(board)])

    tally = ", ".join(
        f"{n} {kind}" for kind in ("added", "changed", "removed") if (n := [*changes.values()].count(kind))
    )
    new = [path for path in changes if path in boards and path not in faulty]
    refuted = sum(report.entry(path).status == "failed" for path in new) if report else 0
    but = f", but {refuted} of the new cards failed in `verify`" if refuted else ""
    parts = [
        "## The check failed" if errors else f"## The check passed{but}",
        f"Cards checked: {count}{f' ({tally})' if tally else ''}. Faults: {len(errors)}.",
        *_fault_list("Faults", errors),
        *_fault_list("For the reviewer", [fault for fault in faults if fault.warning]),
    ]
    for path in new[:_MAX_CARDS]:
        parts += _standing(loaded(boards[path]), path, changes[path])
        if Scorecard.load(path).method:
            parts += _method(table_of(boards[path]), path)
    if len(new) > _MAX_CARDS:
        parts.append(f"{len(new) - _MAX_CARDS} more cards are not shown.")
    if new:
        played = "and from `verify`'s report" if report else "`verify` plays those again"
        parts.append(
            f"These figures follow from the episodes that the cards state{',' if report else ';'} {played}. "
            "An unscored episode counts as unsolved, or costs the rank where that goes by score. A lead is "
            "established if it survives Holm's correction over the whole board."
        )
    return "\n\n".join(parts) + "\n"


def _fault_list(title: str, faults: list[Fault]) -> list[str]:
    lines = [f"- **{markdown(fault.file)}**: {markdown(fault.message)}" for fault in faults[:_MAX_FAULTS]]
    if len(faults) > _MAX_FAULTS:
        lines.append(f"- and {len(faults) - _MAX_FAULTS} more, in the log")
    return [f"### {title}", "\n".join(lines)] if faults else []


def _standing(board: Board, path: Path, change: Change) -> Iterator[str]:
    i = next(i for i, row in enumerate(board.rows) if row.path == path)
    row, ranked = board.rows[i], board.ranking.ranked
    title = markdown(f"{row.card.policy} on {board.protocol}, version {board.version}")
    yield f"### {'New' if change == 'added' else 'Changed'}: {title}"
    span = rank_range_text(board.ranking.rank_ranges[i])
    place = f"Rank {board.ranking.ranks[i]} of {len(ranked)}, rank range {span}"
    text, metric = f"{row.why_unranked or place}.", board.metric
    if board.rules.has_success:
        unscored = f", with {row.n_unscored} unscored" if row.n_unscored else ""
        text += (
            f" It {'claims' if row.failed else 'solved'} {row.n_solved} of {row.n_episodes} episodes "
            f"({SUCCESS.figure(row.success_mean or 0)}, 95% interval "
            f"{SUCCESS.interval(row.success_ci95)}){unscored}."
        )
    yield text
    if row.failed:
        yield f"It failed since {markdown(row.trust.reason.rstrip('.'))}."
        return
    if board.report:
        yield f"Trust: {row.trust.standing}. {STANDINGS[row.trust.standing]}"
    if row.claim:
        yield f"That run takes the card's place: {row.claim_text}."
    if row.score_mean is not None:
        ends = (
            f" (95% interval {metric.interval(row.mean_ci95)})" if row.mean_ci95 and not metric.binary else ""
        )
        yield f"Its mean score is {row.score_text}{ends}."
    if board.judged_by_person:
        yield JUDGED
    if board.own_trials:
        yield OWN_TRIALS
    if board.starts_differ:
        yield markdown(start_groups_text(board))
    above, below = [j for j in ranked if j < i], [j for j in ranked if j > i]
    roles = dict.fromkeys(below[:1], "next below") | dict.fromkeys(above[-1:], "next above")
    if ranked and ranked[0] != i:
        roles[ranked[0]] = "leader"
    if roles and not row.lacks_scores:
        counts = ["Solved", "Only this card solved", "Only the other solved"]
        if not metric.binary:
            counts = ["Mean score", "This card scored higher", "The other scored higher"]
        head = ["Against", *counts, "Two-sided p", "Verdict"]
        yield markdown_table(head, [_pair(board, i, j, roles[j]) for j in sorted(roles)])


def _method(table: Table, path: Path) -> Iterator[str]:
    for method in (row for row in table.rows if not row.failed):
        if method.n_seeds > 1 and method.mean is not None and any(row.path == path for row in method.rows):
            yield (
                f"It is one of {method.n_seeds} training seeds of {markdown(method.method)}, whose mean "
                f"here is {table.metric.figure(method.mean)} (95% interval "
                f"{table.metric.interval(method.mean_ci95)}). "
                "A verdict above is on this checkpoint, not on the method."
            )


def _pair(board: Board, i: int, j: int, role: str) -> list[str]:
    test, other = board.ranking.contrast(i, j), board.rows[j]
    return [
        f"{markdown(other.card.policy)} ({role}{f', {other.trust.standing}' if board.report else ''})",
        f"{other.n_solved}/{other.n_episodes}" if board.metric.binary else board.metric.figure(other.mean),
        *("unpaired" if count is None else str(count) for count in (test.wins, test.losses)),
        p_text(test.p_two_sided or 0.0),
        standing(test, {Leader.FIRST: "this card", Leader.SECOND: "the other"}, board.metric),
    ]
