"""The figure of `BASE+limits`: for each axis, each method's breaking point with its interval."""

import math
import os
import textwrap

from hylo.results.figures import figure
from hylo.results.limits import ladder_of
from hylo.results.sheet import board_names
from hylo.results.table.limits import LimitsTable
from hylo.results.table.notes import labels
from hylo.results.table.plot import cut_name

_ACROSS, _MAX_ROWS, _COLOUR = 4, 30, "#0072b2"
_KEY = "Further right is more robust. Bars are 95% intervals, and arrows point to levels not played."


def draw_limits(table: LimitsTable, path: str | os.PathLike[str]) -> None:
    rows = table.rows[:_MAX_ROWS]
    across = math.ceil(len(table.axes) / (down := math.ceil(len(table.axes) / _ACROSS)))
    size = max(5.2, 2.4 + 2.1 * across), 0.8 + down * (0.8 + 0.24 * len(rows))
    with figure(path, *size, "; ".join(board_names(table.used))) as drawn:
        panels = drawn.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, axis in zip(panels, table.axes, strict=False):
            ladder = ladder_of(axis)
            for place, row in enumerate(rows):
                if (cell := row.cells.get(axis.name)) and cell.point:
                    mild, point, hard = (ladder.distance(reading.level) for reading in cell.point)
                    axes.hlines(place, mild, hard, color=_COLOUR, linewidth=1.2)
                    for x, reading in zip((mild, point, hard), cell.point, strict=True):
                        marker = {-1: "<", 1: ">"}.get(reading.outside, "o" if x == point else "|")
                        axes.plot(x, place, marker, color=_COLOUR, markersize=4.5)
            ticks = axis.ladder[:: math.ceil(len(axis.ladder) / 5)]
            axes.set_xticks(list(map(ladder.distance, ticks)), [f"{level:g}" for level in ticks], fontsize=8)
            axes.set_xlim(ladder.distance(axis.ladder[0]) - 0.3, ladder.distance(axis.ladder[-1]) + 0.3)
            axes.set_title(cut_name(axis.name, 26), fontsize=9)
            axes.set_xlabel(table.units[axis.name], fontsize=7.5)
            axes.grid(color="#e4e4e4", linewidth=0.6)
            axes.set_axisbelow(True)
        for axes in panels[len(table.axes) :]:
            axes.set_visible(False)
        names = (
            f"{cut_name(row.method.title, 30)}{labels(row.method)}, "
            f"{table.base.metric.figure(row.clean.mean)} clean"
            for row in rows
        )
        panels[0].set_yticks(range(len(rows)), list(names), fontsize=8)
        panels[0].set_ylim(len(rows) - 0.5, -0.5)
        part = f": the first {len(rows)} rows" * (len(rows) < len(table.rows))
        drawn.suptitle(
            f"Where a quarter of the clean result is lost, on {cut_name(table.base.protocol, 40)}{part}",
            fontsize=10,
        )
        drawn.supxlabel(textwrap.fill(_KEY, int(15 * size[0])), fontsize=7.5)
