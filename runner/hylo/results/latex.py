"""LaTeX tables that compile with pdflatex, need no package, and fit the page.

Without a package nothing can be scaled or broken across pages, so the layout is worked out here, in ems.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from hylo.results.latex_text import Sign, joined, signs_of, width_of

_SAME_NUMBER = "\n\\addtocounter{table}{-1}\n"
_FLOATS = 8  # LaTeX holds back only so many, until a page is cleared
BETWEEN_PAGES = "\n\\clearpage\\addtocounter{table}{-1}\n"

_WIDTH, _LINES = 38.5, 32.0  # the text block of the article class, at the \footnotesize of its largest font
_GAP = 0.7  # between columns, and up to twice that where there is room
_HEADING, _NAME = 5.0, 9.0  # headings and names wrap no narrower than this
_LONGEST = 110.0  # a cell's text is cut here
_BOLD = 1.16
_BREAKS = (" ", "-", "/", r"\_")


class Cell(NamedTuple):
    """Plain text. `after` follows it and is never bold; `above` and `below` are set small."""

    text: str
    bold: bool = False
    after: str = ""
    above: str = ""
    below: str = ""


class Panel(NamedTuple):
    """Columns that fit side by side. A page is `opening`, `lines` whose `heights` fit `room`, `closing`."""

    opening: str
    lines: list[str]
    heights: list[int]
    closing: str
    room: int


def panels(
    head: Sequence[str],
    rows: Sequence[Sequence[str | Cell]],
    caption: str,
    *,
    name_column: int,
    notes: Sequence[str] = (),
) -> list[Panel]:
    """A table, split where it is too wide. Each part repeats the columns up to that of the names."""
    signs = cache(_signs)  # most figures recur
    titles, *cells = ([signs(cell) for cell in row] for row in (head, *rows))
    widths = [
        max(_heading_width(title), *(width_of(row[i]) for row in cells), 0.0)
        for i, title in enumerate(titles)
    ]
    beside_names = _WIDTH - sum(widths[:name_column]) - _GAP * (name_column + 1)
    narrowest = min(widths[name_column], max(_NAME, widths[name_column] / 7))
    found = []
    for part in _parts(widths, name_column + 1, beside_names - narrowest):
        sizes = {i: widths[i] for i in (*range(name_column + 1), *part)}
        left = beside_names - sum(widths[i] + _GAP for i in part)
        sizes[name_column] = min(widths[name_column], max(left, _NAME))
        found.append(_panel(titles, cells, caption, notes, sizes, name_column))
    return found


def pages(table: Sequence[Panel]) -> str:
    """One `table` for each page, all with one number."""
    floats = []
    for panel in table:
        page: list[str] = []
        used = 0
        for line, height in zip(panel.lines, panel.heights, strict=True):
            if page and used + height > panel.room:
                floats.append("\n".join([panel.opening, *page, panel.closing]))
                page, used = [], 0
            page.append(line)
            used += height
        floats.append("\n".join([panel.opening, *page, panel.closing]))
    groups = (_SAME_NUMBER.join(floats[i : i + _FLOATS]) for i in range(0, len(floats), _FLOATS))
    return BETWEEN_PAGES.join(groups) + "\n"


def _signs(given: str | Cell) -> list[Sign]:
    cell = Cell(given) if isinstance(given, str) else given
    signs = signs_of(cell.text)
    if (fitting := sum(reach <= _LONGEST for reach in accumulate(s.width for s in signs))) < len(signs):
        signs = signs[:fitting] + signs_of("...")
    if cell.bold:
        signs = [Sign(r"\textbf{", 0), *(Sign(s.latex, s.width * _BOLD) for s in signs), Sign("}", 0)]
    signs += signs_of(cell.after)
    if cell.above:
        above, below = (re.sub("[^-+.,a-z0-9]", "", text) for text in (cell.above, cell.below))
        latex = f"$^{{{above}}}_{{{below}}}$" if below else rf"$^{{\mathrm{{{above}}}}}$"
        signs.append(Sign(latex, 0.1 + 0.46 * max(len(above), len(below))))
    return signs


def _heading_width(title: list[Sign]) -> float:
    """A heading wraps, rather than make its column much wider than the figures."""
    longest_word = min(max(map(width_of, _words(title))), _NAME)
    return min(width_of(title), max(_HEADING, longest_word, width_of(title) / 6))


def _parts(widths: Sequence[float], first: int, free: float) -> Iterator[list[int]]:
    part: list[int] = []
    for i in range(first, len(widths)):
        if part and sum(widths[j] + _GAP for j in (*part, i)) > free:
            yield part
            part = []
        part.append(i)
    yield part


def _panel(
    head: Sequence[list[Sign]],
    rows: Sequence[Sequence[list[Sign]]],
    caption: str,
    notes: Sequence[str],
    widths: dict[int, float],
    name_column: int,
) -> Panel:
    def line(cells: Sequence[list[Sign]], anchor: str) -> tuple[str, int]:
        texts, heights = [], []
        for i, width in widths.items():
            text, height = _wrapped(cells[i], width)
            if height > 1:
                side = r"\raggedright" if i <= name_column else r"\raggedleft"
                text = rf"\parbox[{anchor}]{{{width + 0.05:.1f}em}}{{{side}\strut {text}\strut}}"
            texts.append(text)
            heights.append(height)
        return " & ".join(texts) + r" \\", max(heights)

    titles, title_lines = line(head, "b")
    title, caption_lines = _wrapped(signs_of(caption), 0.7 * _WIDTH)
    ragged = r"\protect\raggedright " if r"\allowbreak" in title else ""
    gap = min(2 * _GAP, (_WIDTH - sum(widths.values())) / len(widths))
    opening = [
        r"\begin{table}[!htbp]",
        r"\centering",
        rf"\caption{{{ragged}{title}}}",
        rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{gap / 2:.2f}em}}",
        r"\renewcommand{\arraystretch}{1.4}",
        rf"\begin{{tabular}}{{{'l' * (name_column + 1)}{'r' * (len(widths) - name_column - 1)}}}",
        r"\hline",
        titles,
        r"\hline",
    ]
    foot = [_wrapped(signs_of(note), _WIDTH) for note in notes]
    closing = [
        r"\hline",
        r"\end{tabular}",
        *([r"\par\smallskip\raggedright"] if foot else []),
        *(rf"{text}\par" for text, _ in foot),
        r"\end{table}",
    ]
    body = [line(row, "t") for row in rows]
    room = int(_LINES - 2 - title_lines - caption_lines - 0.72 * sum(height for _, height in foot))
    return Panel("\n".join(opening), [t for t, _ in body], [h for _, h in body], "\n".join(closing), room)


def _wrapped(signs: list[Sign], width: float) -> tuple[str, int]:
    """LaTeX that can break so as to fit `width`, and the most lines that it then takes."""
    if width_of(signs) <= width:
        return joined(signs), 1
    lines, used = [""], 0.0
    for word in _words(signs):
        for piece in [word] if width_of(word) <= width else ([sign] for sign in word):
            if used + (size := width_of(piece)) > width and size:
                lines[-1] += "" if lines[-1].endswith(" ") else r"\allowbreak{}"
                lines.append("")
                used = 0.0
            lines[-1] += joined(piece)
            used += size
    return "".join(lines), len(lines)


def _words(signs: list[Sign]) -> Iterator[list[Sign]]:
    word = []
    for sign in signs:
        word.append(sign)
        if sign.latex in _BREAKS:
            yield word
            word = []
    yield word
