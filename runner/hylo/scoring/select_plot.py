"""A figure of how checkpoints did, in the order of training."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hylo.core.text import printable
from hylo.results.figures import figure
from hylo.results.metric import Metric

_BEST, _TIED, _OTHER = "#d55e00", "#0b5cad", "#8c8c8c"
_MAX_LABELS = 30


def draw(
    rows: Sequence[Mapping[str, Any]], best: str, title: str, path: str | os.PathLike[str], metric: Metric
) -> None:
    names = [row["policy"] for row in rows]
    steps = _steps(names)
    places = steps or list(range(len(rows)))
    points = sorted(zip(places, rows, strict=True), key=lambda point: point[0])
    mean, ci95 = f"{metric.kind}_mean", f"{metric.kind}_ci95"
    # A mean score that leaves episodes out has no rank, and would mislead.
    points = [(x, row) for x, row in points if row[ci95] or row["rank"]]
    with figure(path, 6.0, 3.6 if steps else 4.6) as drawn:
        axes = drawn.subplots()
        axes.plot([x for x, _ in points], [metric.factor * row[mean] for _, row in points], color="#cccccc")
        for label, colour, wanted in (
            ("best", _BEST, lambda row: row["policy"] == best),
            (
                "cannot be told from the best",
                _TIED,
                lambda row: row["tied_with_best"] and row["policy"] != best,
            ),
            ("worse, or not ranked", _OTHER, lambda row: not row["tied_with_best"]),
        ):
            if chosen := [(x, row) for x, row in points if wanted(row)]:
                xs = [x for x, _ in chosen]
                ends = [row[ci95] or (row[mean], row[mean]) for _, row in chosen]
                lows, highs = ([metric.factor * pair[end] for pair in ends] for end in (0, 1))
                axes.vlines(xs, lows, highs, colors=colour, linewidth=1.2)
                axes.plot(
                    xs, [metric.factor * row[mean] for _, row in chosen], "o", color=colour, label=label
                )
        if steps:
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        else:
            every = -(-len(names) // _MAX_LABELS)
            labels = [printable(name if len(name) <= 30 else f"…{name[-29:]}") for name in names[::every]]
            axes.set_xticks(places[::every], labels, rotation=45, ha="right")
        axes.set(xlabel="Checkpoint", ylabel="Mean score, with 95% intervals")
        if metric.limits:
            axes.set(ylabel="Success (%), with 95% intervals", ylim=(-3, 103))
        axes.set_title(printable(title), fontsize=10)
        axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
        drawn.legend(loc="outside lower center", ncols=3, frameon=False)


def _steps(names: Sequence[str]) -> list[int] | None:
    """The one whole number in which the names differ, such as a training step."""
    parts = [re.split("([0-9]{1,15})", name) for name in names]
    if len({len(split) for split in parts}) > 1:
        return None
    differing = [i for i, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if (
        len(differing) != 1
        or not differing[0] % 2
        or re.search(r"[0-9]\.$", "".join(parts[0][: differing[0]]))
    ):
        return None
    return [int(split[differing[0]]) for split in parts]
