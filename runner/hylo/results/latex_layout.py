"""LaTeX tables as papers print them. They use booktabs and graphicx where loaded, and need neither.

LaTeX measures each table, and shrinks its type until it fits the line. We count only lines and columns.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from hylo.core.text import printable, slug
from hylo.results.latex_escape import escape
from hylo.results.sheet import Text

BETWEEN_PAGES = "\n\\clearpage\n"  # LaTeX holds back only so many floats

# A table with more columns of figures, or more with error bars, is set in blocks, one below the other.
_COLUMNS, _WITH_ERRORS, _BLOCK = 8, 6, 5
_PAGE = 33  # lines, with those of the notes
_HEADING, _NAME, _NOTE = 10, 24, 90  # characters in a line
_LONGEST = 120  # a cell's text is cut about here

_SETUP = r"""\providecommand{\toprule}{\noalign{\hrule height .08em \vskip .5ex}}
\providecommand{\midrule}{\noalign{\vskip .3ex \hrule height .05em \vskip .5ex}}
\providecommand{\bottomrule}{\noalign{\vskip .3ex \hrule height .08em}}
\def\stack#1#2#3{{\def\arraystretch{1}\begin{tabular}[#1]{@{}#2@{}}#3\end{tabular}}}
\def\fit#1{% the largest type in which the table fits the line
  \def\retry##1{\ifdim\wd0>\linewidth \sbox0{##1\setlength{\tabcolsep}{.35em}#1}\fi}%
  \sbox0{\small#1}\retry\small \retry\footnotesize \retry\scriptsize
  \ifdefined\resizebox\else \retry\tiny \def\resizebox##1##2{}\fi
  \ifdim\wd0>\linewidth \resizebox{\linewidth}{!}{\usebox0}\else \usebox0\fi}
\renewcommand{\arraystretch}{1.4}\smallskip"""


class Block(NamedTuple):
    """Columns that stand side by side. `heights` are those of the `rows`, in lines."""

    head: str
    head_height: int
    rows: list[str]
    heights: list[int]


class Layout(NamedTuple):
    """A page is `opening` or, after the first, `again`; then blocks, within `room` lines; then `closing`."""

    opening: str
    again: str
    blocks: list[Block]
    closing: str
    room: int

    @property
    def text(self) -> str:
        pages = ("\n".join(lines) for lines in self._pages())
        floats = (
            f"{self.again if i else self.opening}\n{page}\n{self.closing}" for i, page in enumerate(pages)
        )
        return BETWEEN_PAGES.join(floats) + "\n"

    def _pages(self) -> Iterator[list[str]]:
        page: list[str] = []
        used = 0
        for block in self.blocks:
            if page and used + block.head_height + sum(block.heights) > self.room:
                yield page
                page, used = [], 0
            used += block.head_height + 1
            page += [r"\midrule", block.head] if page else [block.head]
            for row, height in zip(block.rows, block.heights, strict=True):
                if page[-1] is not block.head and used + height > self.room:
                    yield page
                    page, used = [block.head], block.head_height + 1
                page.append(row)
                used += height
        yield page


def layout(
    head: Sequence[str],
    rows: Sequence[Sequence[Text]],
    *,
    name_column: int,
    caption: str,
    label: str,
    comments: Sequence[str],
    notes: Sequence[str],
) -> Layout:
    """A table. Each block repeats the columns up to that of the names."""
    first, setting = name_column + 1, cache(_set)  # most figures recur
    titles = [_set(Text(title), _HEADING, "b", "l" if i < first else "r") for i, title in enumerate(head)]
    cells = [
        [setting(cell, _NAME, "t", "l" if i < first else "r") for i, cell in enumerate(row)] for row in rows
    ]
    with_errors = sum(any(row[i].above or row[i].after for row in rows) for i in range(first, len(head)))
    if (across := len(head) - first) > _COLUMNS or with_errors > _WITH_ERRORS:
        across = math.ceil(across / math.ceil(across / _BLOCK))
    blocks = []
    for start in range(first, len(head), across):
        top, *lines = ([*row[:first], *row[start : start + across]] for row in (titles, *cells))
        head_height, *heights = (max(height for _, height in line) for line in (top, *lines))
        blocks.append(Block(f"{_line(top)}\n\\midrule", head_height, list(map(_line, lines)), heights))
    begin = "\\begin{table}[!htbp]\n\\centering"
    tabular = f"{_SETUP}\n\\fit{{\\begin{{tabular}}{{@{{}}{'l' * first}{'r' * across}@{{}}}}\n\\toprule"
    opening = [
        *(f"% {printable(comment).encode('ascii', 'backslashreplace').decode()}" for comment in comments),
        begin,
        rf"\caption{{{_prose(caption)}}}",
        rf"\label{{tab:{slug(label)}}}",
        tabular,
    ]
    again = [begin, r"{\tablename~\thetable, continued\par}", tabular]
    closing = [
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\scriptsize\raggedright",
        *(rf"{_prose(note)}\par" for note in notes),
        r"\end{table}",
    ]
    room = max(_PAGE - 2 - sum(math.ceil(len(note) / _NOTE) for note in notes) * 2 // 3, 16)
    return Layout("\n".join(opening), "\n".join(again), blocks, "\n".join(closing), room)


def _line(cells: Sequence[tuple[str, int]]) -> str:
    return " & ".join(text for text, _ in cells) + r" \\"


def _set(cell: Text, longest: int, anchor: str, side: str) -> tuple[str, int]:
    """A cell's LaTeX, and its number of lines."""
    lines = [cell.latex] if cell.latex else list(map(escape, _wrapped(cell.text, longest)))
    if cell.bold:
        lines = [rf"\textbf{{{line}}}" for line in lines]
    if cell.latex and cell.bold:
        lines = [rf"{{\boldmath{lines[0]}}}"]
    if cell.after and len(cell.text + cell.after) > longest:
        lines.append(escape(cell.after.lstrip()))
    else:
        lines[-1] += escape(cell.after)
    above, below = (re.sub("[^-+.,a-z0-9]", "", text) for text in (cell.above, cell.below))
    if above or below:
        lines[-1] += "$" + rf"^{{\mathrm{{{above}}}}}" * bool(above) + f"_{{{below}}}" * bool(below) + "$"
    lines += [escape(cell.under)] if cell.under else []
    stacked = r"\\".join(lines)
    return rf"\stack{{{anchor}}}{{{side}}}{{{stacked}}}" if lines[1:] else stacked, len(lines)


def _wrapped(text: str, longest: int) -> list[str]:
    text = printable(text)
    whole_words = all(len(word) <= _NAME for word in re.split("[ -]", text))
    return textwrap.wrap(
        text, longest, break_long_words=not whole_words, max_lines=_LONGEST // longest, placeholder="..."
    ) or [""]


def _prose(text: str) -> str:
    """A line may end inside a word that is very long."""
    return r"\hspace{0pt plus 2em}".join(map(escape, re.split(r"(\S{30})(?=\S)", text)))
