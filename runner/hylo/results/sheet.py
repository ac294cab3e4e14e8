"""A table of results as a reader gets it, whatever the format. `formats` writes it out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hylo.core.scorecard import BoardId
from hylo.results.metric import SCORE, Metric
from hylo.stats.intervals import Interval


class Text(NamedTuple):
    """Plain text. `after` is never bold, and `above` and `below` are set small."""

    text: str
    bold: bool = False
    after: str = ""
    above: str = ""
    below: str = ""
    under: str = ""  # on a line of its own
    latex: str | None = None  # to be written as it is, in place of the text


class Figure(NamedTuple):
    mean: float | None
    ci95: Interval | None = None
    metric: Metric = SCORE
    seed_means: Sequence[float] = ()
    drop: float | None = None  # which is shown in place of the interval
    bold: bool = False

    @property
    def sd(self) -> str:
        """Over its seeds, as it follows the mean. Empty with one seed."""
        return f" ± {self.metric.gap(float(np.std(self.seed_means, ddof=1)))}" if self.seed_means[1:] else ""


class Column(NamedTuple):
    heading: str
    cells: Sequence[str | Text | Figure]
    in_caption: str | None = None  # what a format that is short of width may say in its place


Field = tuple[str, Sequence[object]]  # a column for programs: its key, and its unrounded values


@dataclass(frozen=True)
class Sheet:
    """`columns` and `fields` may be generators, so that a format pays only for those that it reads."""

    title: str
    columns: Iterable[Column] = ()
    fields: Iterable[Field] = ()
    name_column: int = 0  # those up to it say which row this is
    boards: Sequence[BoardId] = ()
    subtitle: str = ""  # for a format that has no comments, in which to name the `boards`
    label: str = ""  # for a reference to it
    unit: str = ""  # what its `Figure`s are, to begin a sentence
    sd: bool = False  # they show their seeds' standard deviation, in place of their interval
    about: Sequence[str] = ()  # sentences on the whole
    notes: Sequence[tuple[str, str]] = ()  # our own words, each with the mark of its rows, if any


def ends(key: str, spans: Sequence[Sequence[float] | None]) -> Iterator[Field]:
    """An interval or a range, as a field for each end."""
    return ((f"{key}_{end}", [span and span[i] for span in spans]) for i, end in enumerate(("low", "high")))


def board_names(boards: Iterable[BoardId]) -> list[str]:
    """What identifies each, for a file's comments."""
    return ["{}, version {}, digest {}".format(*board) for board in boards]


def rank_range_text(span: Sequence[int] | None) -> str:
    return "–" if span is None else str(span[0]) if span[0] == span[1] else f"{span[0]}–{span[1]}"
