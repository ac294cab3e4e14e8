"""Reading trees of cards into boards."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from hylo.catalogue.catalogue import Catalogue
from hylo.core.errors import listed
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import printable
from hylo.results.board import PROBE, Board, Row
from hylo.results.metric import SUCCESS
from hylo.results.shapes import BoardResult
from hylo.results.sheet import Column, Sheet, rank_range_text
from hylo.store.report import FAILED, UNVERIFIED, Report, meanings
from hylo.store.tree import Paths, load_cards, trees_of

JUDGED = "A person judged these outcomes, and wrote them into a table of trials."
OWN_TRIALS = "The trials are not paired, so each policy is rated on its own."
VARIANT_DRIFT = (
    "The starts differ between boards whose perturbations do not move them. The simulator changed between "
    "the runs, which may be the cause of a drop. Compare the cards' code.packages, and run them again."
)
_log = logging.getLogger(__name__)


def leaderboard(
    dirs: Paths = "scorecards", *, verified: str | os.PathLike[str] | None = None
) -> list[BoardResult]:
    """Rank the cards of each board. A card that cannot be read is logged as a warning, and left out.

    Args:
        dirs: a folder of cards, or several.
        verified: the folder that `verify` wrote its report into. Each row then has its `trust`, a card that
            failed has no rank, and what `verify` played counts in place of what a card says.

    Returns:
        What `hylo bench leaderboard --format json` prints: a dictionary for each board, with its `rows`.
    """
    return [cast(BoardResult, board.as_json()) for board in load_boards(dirs, verified)]


def load_boards(dirs: Paths, verified: str | os.PathLike[str] | None = None) -> list[Board]:
    """It logs what a reader of them should know."""
    report, trees = None if verified is None else Report.load(verified), trees_of(dirs)
    cards, broken = load_cards(trees, report)
    warn_of_trust(boards := group_boards(cards, Catalogue.around(trees), report))
    for fault in broken:
        _log.warning("Not ranked: %s", fault)
    for board in boards:
        if board.starts_differ:
            _log.warning("%s", printable(f"{board.protocol}: {start_groups_text(board)}"))
    return boards


def warn_of_trust(boards: Sequence[Board]) -> None:
    """Log why cards failed, and which ones a report does not cover, as when it is older than they are."""
    rows = [row for board in boards if board.report for row in board.rows]
    for row in rows:
        if row.failed:
            _log.warning("%s", printable(f"{row.path} {FAILED}: {row.trust.reason}"))
    if absent := [row.path for row in rows if row.trust is UNVERIFIED]:
        _log.warning("Not in the report, so not yet checked: %s", printable(listed(absent, 3)))


def starts_caution(own_trials: bool) -> str:
    """What it means that the starts of a board's cards differ."""
    how = (
        "the policies did not try the tasks in the same proportions"
        if own_trials
        else "the simulator began these episodes differently under one digest"
    )
    return f"The cards' starts differ: {how}, so no lead between such cards is established."


def start_groups_text(board: Board) -> str:
    """The caution, which cards began alike and what to do, as plain text."""
    groups = (f"({listed((row.card.policy for row in group), 3)})" for group in board.start_groups)
    advice = "Give each as many trials of each task" if board.own_trials else "Compare their code.packages"
    return f"{starts_caution(board.own_trials)} These began alike: {listed(groups)}. {advice}."


def board_of(cards: Mapping[Path, Scorecard], catalogue: Catalogue, report: Report | None = None) -> Board:
    """Of one board's cards. Those that failed in the `report` have no say in its episodes."""
    sound = [card for path, card in cards.items() if not _failed(path, report)]
    return Board(cards, catalogue.resolve(sound or cards.values()), report)


def _failed(path: Path, report: Report | None) -> bool:
    return report is not None and report.entry(path).status == "failed"


def group_boards(
    cards: Mapping[Path, Scorecard], catalogue: Catalogue, report: Report | None = None
) -> list[Board]:
    """A board for each (name, version, digest), in that order. Copies of one card count once."""
    groups: dict[BoardId, dict[Path, Scorecard]] = defaultdict(dict)
    namesakes: dict[tuple[BoardId, str], list[Scorecard]] = defaultdict(list)
    for path, card in sorted(cards.items(), key=lambda item: _failed(item[0], report)):
        if card in (earlier := namesakes[card.board, card.policy]):
            continue
        if earlier:
            _log.warning(
                "%s: another card on its board has the same name; both are shown.", printable(str(path))
            )
        if not card.episodes:
            _log.warning("%s: it lists no episodes, so all count as unsolved.", printable(str(path)))
        earlier.append(card)
        groups[card.board][path] = card
    return [board_of(group, catalogue, report) for _, group in sorted(groups.items())]


def board_sheet(board: Board) -> Sheet:
    rows, metric, ranking = board.rows, board.metric, board.ranking
    scores = [row.score_text for row in rows]
    success = [SUCCESS.figure(row.success_mean) for row in rows]
    columns = {
        "Rank": [str(rank or "–") for rank in ranking.ranks],
        "Rank range": list(map(rank_range_text, ranking.rank_ranges)),
        "Policy": list(map(_name, rows)),
        **({"Success": success} if metric.binary else {"Mean score": scores}),
        "95% interval": [metric.interval(row.mean_ci95) for row in rows],
    }
    if board.rules.has_success:
        columns["Success"] = success
        columns["Episodes"] = [f"{row.n_solved}/{row.n_episodes}{_unscored(row)}" for row in rows]
        columns |= {"Mean score": scores} if any(row.n_scores for row in rows) else {}
        steps = (row.solved_steps_mean for row in rows)
        columns["Mean steps (solved)"] = ["–" if mean is None else f"{mean:.1f}" for mean in steps]
    else:
        columns["Episodes"] = [f"{row.n_episodes}{_unscored(row)}" for row in rows]
    if board.report:
        columns["Trust"] = [row.trust.standing + f" ({row.claim_text})" * bool(row.claim) for row in rows]
    about = {
        f"{PROBE}." if board.rules.probe else metric.rule: board.rules.probe or not metric.binary,
        JUDGED: board.judged_by_person,
        OWN_TRIALS: board.own_trials,
        starts_caution(board.own_trials): board.starts_differ,
    }
    past = board.info.status.caution
    return Sheet(
        f"{board.protocol}, version {board.version}",
        [Column(*one) for one in columns.items()],
        subtitle=f" (digest {board.digest}){f': {past}' if past else ''}",
        about=list(filter(about.get, about)),
        notes=[("", line) for line in meanings(row.trust.standing for row in rows if board.report)],
    )


def _name(row: Row) -> str:
    return (
        row.card.policy
        + " (privileged)" * row.evidence.privileged
        + " (imported)" * bool(row.evidence.imported)
    )


def _unscored(row: Row) -> str:
    return f", {row.n_unscored} unscored" if row.n_unscored else ""
