"""Reading trees of cards into boards."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus
from hylo.core.errors import listed
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import markdown, markdown_table, printable
from hylo.results.board import PROBE, Board
from hylo.results.scale import SCORE, SUCCESS, Scale, score_figure
from hylo.results.shapes import BoardResult
from hylo.store.report import FAILED, UNVERIFIED, Report, meanings
from hylo.store.tree import Paths, load_cards, trees_of

JUDGED = "A person judged these outcomes, and wrote them into a table of trials."
OWN_TRIALS = "The trials are not paired, so each policy is rated on its own."
RANKED_BY_SCORE = (
    "Ranks and tests go by the mean score. A card with an unscored or aborted episode has no rank."
)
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
    boards, broken = load_boards(dirs, None if verified is None else Report.load(verified))
    warn_of_trust(boards)
    for fault in broken:
        _log.warning("Not ranked: %s", fault)
    for board in boards:
        if board.starts_differ:
            _log.warning("%s", printable(f"{board.protocol}: {start_groups_text(board)}"))
    return [cast(BoardResult, board.as_json()) for board in boards]


def warn_of_trust(boards: Sequence[Board]) -> None:
    """Log why cards failed, and which ones a report does not cover, as when it is older than they are."""
    rows = [row for board in boards if board.report for row in board.rows]
    for row in rows:
        if row.failed:
            _log.warning("%s", printable(f"{row.path} {FAILED}: {row.trust.reason}"))
    if absent := [row.path for row in rows if row.trust is UNVERIFIED]:
        _log.warning("Not in the report, so self-reported: %s", printable(listed(absent, 3)))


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


def load_boards(paths: Paths, report: Report | None = None) -> tuple[list[Board], list[str]]:
    trees = trees_of(paths)
    cards, broken = load_cards(trees, report)
    return group_boards(cards, Catalogue.around(trees), report), broken


def rank_range_text(span: Sequence[int] | None) -> str:
    return "–" if span is None else str(span[0]) if span[0] == span[1] else f"{span[0]}–{span[1]}"


def score_text(mean: float | None, n_scores: int, n_episodes: int) -> str:
    """A mean score, which says so if it leaves episodes out."""
    if mean is None:
        return "–"
    figure = score_figure(mean)
    return figure if n_scores == n_episodes else f"{figure} (only {n_scores} of {n_episodes} episodes)"


def board_markdown(board: Mapping[str, Any]) -> str:
    """One board of `leaderboard` as a heading and a Markdown table."""
    rows, by_score = board["rows"], any("score_ci95" in row for row in board["rows"])
    success = {
        "Success": [SUCCESS.figure(row["success_mean"]) for row in rows],
        "95% interval": [SUCCESS.interval(row["success_ci95"]) for row in rows],
    }
    score = {
        "Mean score": [score_text(row["score_mean"], row["n_scores"], row["n_episodes"]) for row in rows]
    }
    columns = {
        "Rank": [str(row["rank"] or "–") for row in rows],
        "Rank range": [rank_range_text(row["rank_range"]) for row in rows],
        "Policy": [
            markdown(row["policy"])
            + "".join(f" ({mark})" for mark in ("privileged", "imported") if row[mark])
            for row in rows
        ],
    }
    if by_score:
        columns |= score | {"95% interval": [SCORE.interval(row["score_ci95"]) for row in rows]}
    if by_score and all(row["success_mean"] is None for row in rows):
        columns["Episodes"] = [f"{row['n_episodes']}{_unscored(row)}" for row in rows]
    else:
        columns |= {"Success": success["Success"]} if by_score else success
        columns["Episodes"] = [f"{row['n_solved']}/{row['n_episodes']}{_unscored(row)}" for row in rows]
        columns |= score if any(row["n_scores"] for row in rows) else {}
        steps = (row["solved_steps_mean"] for row in rows)
        columns["Mean steps (solved)"] = ["–" if mean is None else f"{mean:.1f}" for mean in steps]
    if standings := [row["trust"] for row in rows if "trust" in row]:
        columns["Trust"] = [_trust(row, SCORE if by_score else SUCCESS) for row in rows]
    head, lines = list(columns), list(zip(*columns.values(), strict=True))
    caution = starts_caution(board["own_trials"])
    notes = {"judged_by_person": JUDGED, "own_trials": OWN_TRIALS, "starts_differ": caution}
    note = " ".join(text for key, text in notes.items() if board[key])
    if board.get("rank_by", "success") != "success":
        note = f"{RANKED_BY_SCORE if board['rank_by'] else PROBE + '.'} {note}".rstrip()
    title = markdown(f"{board['protocol']}, version {board['version']} (digest {board['digest']})")
    if past := BoardStatus(board["status"]).caution:
        title += f": {past}"
    legend = "\n".join(f"- {line}" for line in meanings(standings))
    return "\n\n".join(filter(None, (f"## {title}", markdown_table(head, lines), note, legend)))


def _trust(row: Mapping[str, Any], scale: Scale) -> str:
    if "n_differing" not in row:
        return str(row["trust"])
    return f"{row['trust']} ({card_claim(scale.figure(row['card_mean']), row['n_differing'])})"


def card_claim(figure: str, n_differing: int) -> str:
    """What stands beside a figure of `verify`'s own run."""
    return f"its card has {figure}; {n_differing:,} episode{' differs' if n_differing == 1 else 's differ'}"


def _unscored(row: Mapping[str, Any]) -> str:
    return f", {row['n_unscored']} unscored" if row["n_unscored"] else ""
