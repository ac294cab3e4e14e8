"""The figure of a robustness table: for each axis, each method's success against the level."""

import math
import os
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hylo.catalogue.variants import level_unit
from hylo.core.environment import Floats
from hylo.results.figures import figure
from hylo.results.sheet import board_names
from hylo.results.table.methods import Cell, Heading, MethodRow
from hylo.results.table.model import Table
from hylo.results.table.notes import heading, labels, unit
from hylo.results.table.plot import cut_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PANELS = 24
_ACROSS = 4
# Colours that readers who are colour-blind can tell apart, each with a marker for print in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_STYLES = list(zip(_COLOURS, "os^Dv<>P", strict=True))


def draw_levels(table: Table, path: str | os.PathLike[str]) -> None:
    variants = [column for column in table.columns if column.board in table.boards.keys() - {table.base}]
    drawable = [row for row in table.rows if any(cell.drop for cell in row.cells.values())]
    rows, columns = drawable[: len(_STYLES)], variants[:MAX_PANELS]
    down = math.ceil(len(columns) / _ACROSS)
    across = math.ceil(len(columns) / down)
    in_a_line = 3 if across > 2 else 2
    size = max(5.2, 0.5 + 1.9 * across), 1 + 1.95 * down + 0.2 * len(rows) / in_a_line
    with figure(path, *size, "; ".join(board_names(table.all_ids))) as drawn:
        from matplotlib.lines import Line2D

        panels = drawn.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, column in zip(panels, columns, strict=False):
            _curves(axes, table, rows, column)
        for axes in panels[len(columns) :]:
            axes.set_visible(False)
        if table.metric.limits:
            panels[0].set_ylim(-3, 103)
        drawn.supylabel(unit(table), fontsize=9)
        cut = len(rows) < len(drawable) or len(columns) < len(variants)
        part = f": the first {len(rows)} rows and {len(columns)} axes" if cut else ""
        drawn.suptitle(textwrap.fill(cut_name(heading(table), 120) + part, 64), fontsize=10)
        seeds = (
            "over episodes and training seeds"
            if any(row.n_seeds > 1 for row in rows)
            else "of one checkpoint each"
        )
        drawn.legend(
            [
                Line2D([], [], color=colour, marker=marker, markersize=4)
                for colour, marker in _STYLES[: len(rows)]
            ],
            [cut_name(row.title, 30) + labels(row, table.verified) for row in rows],
            loc="outside lower center",
            ncols=in_a_line,
            frameon=False,
            fontsize=8,
            title=f"By level of each disturbance. Bars are 95% intervals, {seeds}.",
            title_fontsize=7.5,
        )


def _curves(axes: "Axes", table: Table, rows: Sequence[MethodRow], column: Heading) -> None:
    """Levels stand evenly spaced and mildest first, since a factor gets harder as it falls."""
    ticks = ["clean"]
    for place, (row, (colour, marker)) in enumerate(zip(rows, _STYLES, strict=False)):
        cell = row.cells.get(column.key)
        if not (cell and cell.drop and table.base):
            continue
        ticks[1:] = [f"{one.level:g}" for one in cell.levels] or ["on"]
        means, lows, highs = table.metric.factor * _points(row.boards[table.base], cell)
        x = np.arange(len(means)) + (place - (len(rows) - 1) / 2) * min(0.07, 0.35 / len(rows))
        axes.vlines(x, lows, highs, color=colour, linewidth=0.8, alpha=0.6)
        axes.plot(x, means, color=colour, marker=marker, markersize=3.5, linewidth=1.2)
    axes.set_xticks(range(len(ticks)), ticks, fontsize=8, rotation=90 if len(ticks) > 5 else 0)
    axes.set_xlim(-0.4, len(ticks) - 0.6)
    axes.set_title(cut_name(column.title, 26), fontsize=9)
    if protocol := table.boards[column.board].info.protocol:
        axes.set_xlabel(textwrap.fill(level_unit(protocol), 28), fontsize=7.5)
    axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)


def _points(clean: Cell, cell: Cell) -> Floats:
    """Three rows, from clean to the last level: the means, and their intervals' two ends."""
    found = [(one.mean, one.mean_ci95) for one in cell.levels] or [(cell.mean or 0.0, cell.ci95)]
    points = [(mean, *(ends or (mean, mean))) for mean, ends in [(clean.mean or 0.0, clean.ci95), *found]]
    return np.array(points, np.float64).T
