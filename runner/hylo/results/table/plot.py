"""The figure that goes with a table: each method's mean, its interval and its seeds."""

import os
import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hylo.core.text import printable
from hylo.results.figures import figure
from hylo.results.sheet import Figure, board_names
from hylo.results.table.methods import Heading, MethodRow
from hylo.results.table.model import Table
from hylo.results.table.notes import SIDES, heading, labels, unit
from hylo.results.table.sheet import figure_of, mean_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

MAX_ROWS, MAX_COLUMNS = 300, 200
_MAX_PANELS = 4  # more columns than this become a heat map
_BEST, _OTHER, _UNRANKED = "#0b5cad", "#333333", "#8c8c8c"


def draw(table: Table, path: str | os.PathLike[str]) -> None:
    sides = [
        _Side(side, name if table.real else "")
        for side, name in zip(table.sides, SIDES, strict=False)
        if side.rows
    ]
    rows, heights = [row for side in sides for row in side.rows], [side.height for side in sides]
    width = max(side.width for side in sides)
    with figure(path, width, 1.0 + sum(heights), "; ".join(board_names(table.all_ids))) as drawn:
        parts = drawn.subfigures(len(sides), height_ratios=heights, squeeze=False)[:, 0]
        if rates := [axes for side, part in zip(sides, parts, strict=True) for axes in side.draw(part)]:
            _one_scale(rates)
        cut = f": the first {MAX_ROWS} rows and {MAX_COLUMNS} columns" * any(side.is_cut for side in sides)
        drawn.suptitle(textwrap.fill(cut_name(heading(table), 120) + cut, 64), fontsize=10)
        ticks = (
            " Ticks are training seeds." if any(row.n_seeds > 1 for row in rows) else " One checkpoint each."
        )
        legend = f"{unit(table)}, with 95% intervals.{ticks}\nBlue: cannot be told from the best."
        drawn.supxlabel(
            legend + (" Hollow: no rank." if any(not row.rank for row in rows) else ""), fontsize=8
        )


class _Side:
    """The panels of a whole table, or those of simulation or of the real robot."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.rows, self.columns = table.rows[:MAX_ROWS], table.shown_columns[:MAX_COLUMNS]
        self.is_cut = len(self.rows) < len(table.rows) or len(self.columns) < len(table.shown_columns)
        self.names = [
            cut_name(row.title, 40)
            + labels(row, table.verified)
            + (f", {row.n_unscored} unscored" if row.n_unscored else "")
            for row in self.rows
        ]
        self.as_map = (n := len(self.columns)) > _MAX_PANELS
        self.titles = [cut_name(column.title, 110 if self.as_map else 54) for column in self.columns]
        self.widths = [*([max(2.0, 0.36 * n)] if self.as_map else [1.3] * n), 1.8 if n else 4.2]
        self.width = sum(self.widths) + 0.5 + 0.08 * max(map(len, self.names))
        headings = 0.06 * min(max(map(len, self.titles)), 56) if self.as_map else 0.2
        self.height = 0.5 + 0.24 * len(self.rows) + headings

    def draw(self, part: "SubFigure") -> list["Axes"]:
        """Returns the panels that show success rates. Each board's score has a unit of its own."""
        table, rows = self.table, self.rows
        *panels, last = part.subplots(1, len(self.widths), width_ratios=self.widths, squeeze=False)[0]
        if self.as_map:
            _heat_map(panels[0], rows, self.columns, self.titles)
        else:
            for axes, column, title in zip(panels, self.columns, self.titles, strict=True):
                points = [figure_of(row.cells.get(column.key), column) for row in rows]
                _intervals(axes, rows, points, _wrapped(title, 18), column.metric.factor)
        title = self.name or (table.mean_title if self.columns else "")
        _intervals(last, rows, [mean_of(table, row) for row in rows], title, table.metric.factor)
        for axes in (*panels, last):
            axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
        first = (*panels, last)[0]
        first.set_yticks(range(len(rows)), self.names)
        first.tick_params(axis="y", length=0)
        for label, row in zip(first.get_yticklabels(), rows, strict=True):
            label.set_color(_colour(row))
        return [] if table.mixed or not table.metric.limits else [last] if self.as_map else [*panels, last]


def _intervals(
    axes: "Axes", rows: Sequence[MethodRow], points: Sequence[Figure], title: str, factor: int
) -> None:
    found = [
        (y, rows[y], one.mean, one.ci95, one.seed_means)
        for y, one in enumerate(points)
        if one.mean is not None
    ]
    bars = [(y, factor * ends[0], factor * ends[1], _colour(row)) for y, row, _, ends, _ in found if ends]
    if bars:
        places, lows, highs, colours = zip(*bars, strict=True)
        axes.hlines(places, lows, highs, colors=colours, linewidth=1.3)
    if ticks := [
        (factor * rate, y, _colour(row)) for y, row, _, _, seeds in found for rate in seeds if seeds[1:]
    ]:
        rates, places, colours = zip(*ticks, strict=True)
        axes.scatter(rates, places, s=50, c=colours, marker="|", linewidths=0.6)
    axes.scatter(
        [factor * mean for _, _, mean, _, _ in found],
        [y for y, *_ in found],
        s=20,
        edgecolors=[_colour(row) for _, row, *_ in found],
        facecolors=[_colour(row) if row.rank else "white" for _, row, *_ in found],
        zorder=3,
    )
    axes.set_title(title, fontsize=9)
    axes.grid(axis="x", color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines["left"].set_visible(False)


def _one_scale(panels: Sequence["Axes"]) -> None:
    """So that a gap looks the same in every panel."""
    from matplotlib.ticker import MaxNLocator

    ends = [end for axes in panels for end in axes.dataLim.intervalx if np.isfinite(end)] or [0, 100]
    margin = max(0.06 * (max(ends) - min(ends)), 0.3)
    for axes in panels:
        axes.set_xlim(min(ends) - margin, max(ends) + margin)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))


def _heat_map(axes: "Axes", rows: Sequence[MethodRow], columns: Sequence[Heading], titles: list[str]) -> None:
    cells = [[row.cells.get(column.key) for column in columns] for row in rows]
    means = np.array([[cell and cell.mean for cell in line] for line in cells], np.float64)
    unbounded = [not column.metric.limits for column in columns]
    low, high = np.fmin.reduce(means), np.fmax.reduce(means)  # a score is shaded from worst to best
    shades = np.where(unbounded, (means - low) / np.where(high > low, high - low, 1.0), means)
    axes.imshow(shades, cmap="Greens", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(
        range(len(columns)), [textwrap.fill(title, 56) for title in titles], rotation=90, fontsize=7
    )
    axes.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    for y, x in np.argwhere(~np.isnan(means)) if means.size <= 2000 else ():  # more take long to draw
        rate = 100 * means[y, x]
        text = f"{min(max(rate, 1), 99) if 0 < rate < 100 else rate:.0f}"  # only all and none read 100 and 0
        if unbounded[x]:
            text = f"{means[y, x]:.3g}" if abs(means[y, x]) < 100 else f"{means[y, x]:.0f}"
        colour = "white" if shades[y, x] > 0.6 else "black"
        axes.text(x, y, text, ha="center", va="center", fontsize=7, color=colour, in_layout=False)


def _colour(row: MethodRow) -> str:
    return _BEST if row.tied_with_best else _OTHER if row.rank else _UNRANKED


def cut_name(text: str, most: int) -> str:
    """Names of one family tend to differ at their ends, so the middle goes."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _wrapped(title: str, width: int) -> str:
    """Names of tasks have no spaces, so a line may also end after a separator or before a capital."""
    lines = [""]
    for word in re.split(r"(?<=[ _/:-])|(?<=[a-z])(?=[A-Z])", title):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(textwrap.fill(line, width) for line in lines)
