"""What each variant of a board costs each method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hylo.results.board import Board
from hylo.results.table.methods import Cell, method_rows
from hylo.results.table.model import Table
from hylo.stats.contrast import corrected


class Disturbed(NamedTuple):
    """`cell` has a `drop` if both have the same seeds."""

    clean: Cell
    cell: Cell


def method_drops(
    base: Board, variants: Sequence[Board], suite: Table | None
) -> dict[str, dict[Board, Disturbed]]:
    """With Holm's correction over each method's axes and probes, as in one checkpoint's stress report.

    The boards of the `suite` count the seeds that it counts.
    """
    found: dict[str, dict[Board, Disturbed]] = defaultdict(dict)
    for board in variants:
        rows = suite.rows if suite and board.info.id in suite.boards else method_rows([base, board], {}, True)
        for row in rows:
            clean, cell = row.boards.get(base.info.id), row.boards.get(board.info.id)
            if clean and cell and (protocol := board.info.protocol):
                found[row.method][board] = Disturbed(
                    clean, cell if cell.drop else cell.against(clean, protocol)
                )
    for own in found.values():
        drops = {board: drop for board, one in own.items() if (drop := one.cell.drop)}
        for board, drop in zip(drops, corrected(list(drops.values())), strict=True):
            own[board] = own[board]._replace(cell=replace(own[board].cell, drop=drop))
    return found
