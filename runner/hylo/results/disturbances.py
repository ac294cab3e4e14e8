"""What each variant of a board costs each method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hylo.catalogue.protocol import Protocol
from hylo.results.board import Board
from hylo.results.levels import level_places, onset_of
from hylo.results.table.methods import Cell, method_rows
from hylo.results.table.model import Table
from hylo.stats.contrast import Contrast, Leader, corrected
from hylo.stats.drops import drop_of


class Disturbed(NamedTuple):
    """`cell` has a `drop` if both have the same seeds."""

    clean: Cell
    cell: Cell

    def onset(self, variant: Protocol) -> float | None:
        """The level from which the disturbance hurts, each against its own episodes when clean."""
        before, after = self.clean.sample, self.cell.sample
        if not (before and after and self.cell.drop and self.cell.drop.winner is Leader.FIRST):
            return None
        places = reversed(level_places(variant, self.cell.rows[0].keys).items())
        drops = ((level, drop_of(before.part(at), after.part(at))) for level, at in places)
        return onset_of((level, drop.difference, drop.p_two_sided) for level, drop in drops)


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


def sure_wins(tests: Sequence[Contrast]) -> list[bool]:
    """Of one test from each of several boards: whether its first side wins there, and after Holm's
    correction over all of them too. Among many levels, some would turn a near tie over by luck.
    """
    return [
        one.winner is Leader.FIRST and again.established
        for one, again in zip(tests, corrected(tests), strict=True)
    ]
