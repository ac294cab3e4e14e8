"""Reading trees of cards into boards."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import markdown, markdown_table, percent, printable
from hylo.results.board import Board
from hylo.store.tree import Paths, load_cards, trees_of

_log = logging.getLogger(__name__)


def leaderboard(dirs: Paths = "scorecards") -> list[dict[str, Any]]:
    """Rank the cards of each board. A card that cannot be read is logged as a warning, and left out.

    Args:
        dirs: a folder of cards, or several.

    Returns:
        What `hylo bench leaderboard --json` prints: a dictionary for each board, with its `rows`.
    """
    boards, broken = load_boards(dirs)
    for fault in broken:
        _log.warning("Not ranked: %s", fault)
    return [board.as_json() for board in boards]


def group_boards(cards: Mapping[Path, Scorecard], catalogue: Catalogue) -> list[Board]:
    """A board for each (name, version, digest), in that order. Copies of one card count once."""
    groups: dict[BoardId, dict[Path, Scorecard]] = defaultdict(dict)
    namesakes: dict[tuple[BoardId, str], list[Scorecard]] = defaultdict(list)
    for path, card in cards.items():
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
    return [Board(group, catalogue.resolve(group.values())) for _, group in sorted(groups.items())]


def load_boards(paths: Paths) -> tuple[list[Board], list[str]]:
    trees = trees_of(paths)
    cards, broken = load_cards(trees)
    return group_boards(cards, Catalogue.around(trees)), broken


def rank_range_text(span: Sequence[int] | None) -> str:
    return "–" if span is None else str(span[0]) if span[0] == span[1] else f"{span[0]}–{span[1]}"


def interval_text(interval: Sequence[float] | None) -> str:
    return "–" if interval is None else f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}%"


def board_markdown(board: Mapping[str, Any]) -> str:
    """One board of `leaderboard` as a heading and a Markdown table."""
    head = ["Rank", "Rank range", "Policy", "Success", "95% interval", "Episodes", "Mean steps (solved)"]
    lines = [
        [
            str(row["rank"] or "–"),
            rank_range_text(row["rank_range"]),
            markdown(row["policy"])
            + "".join(f" ({mark})" for mark in ("privileged", "imported") if row[mark]),
            "–" if row["success_mean"] is None else percent(row["success_mean"]),
            interval_text(row["success_ci95"]),
            f"{row['n_solved']}/{row['n_episodes']}"
            + (f", {row['n_unscored']} unscored" if row["n_unscored"] else ""),
            "–" if row["solved_steps_mean"] is None else f"{row['solved_steps_mean']:.1f}",
        ]
        for row in board["rows"]
    ]
    title = markdown(f"{board['protocol']}, version {board['version']} (digest {board['digest']})")
    if caution := BoardStatus(board["status"]).caution:
        title += f": {caution}"
    return f"## {title}\n\n{markdown_table(head, lines)}"
