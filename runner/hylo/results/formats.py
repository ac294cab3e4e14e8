"""A `Sheet` as Markdown, CSV or LaTeX. A new format is one more entry of `FORMATS`."""

import csv
import io
from collections.abc import Callable

from hylo.core.text import markdown, markdown_table, printable
from hylo.results.latex_layout import Layout, layout
from hylo.results.sheet import Figure, Sheet, Text, board_names

_SD = "± the standard deviation over training seeds"


def as_markdown(sheet: Sheet) -> str:
    head, cells, _ = zip(*sheet.columns, strict=True)
    lines = [[_in_markdown(cell, sheet.sd) for cell in row] for row in zip(*cells, strict=True)]
    figures = [f"{sheet.unit}, {_SD if sheet.sd else 'with its 95% interval'}."] if sheet.unit else []
    parts = [
        f"## {markdown(sheet.title + sheet.subtitle)}",
        markdown_table(list(map(markdown, head)), lines),
        markdown(" ".join([*figures, *sheet.about])),
        "\n".join(f"- [{mark}] {text}" if mark else f"- {text}" for mark, text in sheet.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _in_markdown(cell: str | Text | Figure, sd: bool) -> str:
    if isinstance(cell, str):
        return markdown(cell)
    strong = "**" * cell.bold
    if isinstance(cell, Text):
        marks = f" [{cell.above}]" if cell.above else ""
        return (
            f"{strong}{markdown(cell.text.strip())}{strong}{cell.after} {markdown(cell.under)}".rstrip()
            + marks
        )
    if cell.mean is None:
        return "–"
    text = cell.metric.number(cell.mean)
    if sd:
        text += cell.sd
    elif cell.drop is not None:
        text += f" ({cell.metric.change(-cell.drop)})"
    elif cell.ci95:
        text += f" ({cell.metric.interval(cell.ci95).removesuffix('%')})"
    return f"{strong}{text}{strong}"


def as_csv(sheet: Sheet) -> str:
    head, values = zip(*sheet.fields, strict=True)
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(
        [_inert(value) if type(value) is str else value for value in line]
        for line in (head, *zip(*values, strict=True))
    )
    return stream.getvalue()


def _inert(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def latex_layout(sheet: Sheet) -> Layout:
    every = list(sheet.columns)
    head, cells, _ = zip(*(column for column in every if column.in_caption is None), strict=True)
    caption = f"{sheet.title}."
    if sheet.unit:
        caption += " " + ", ".join([sheet.unit, *(one.in_caption for one in every if one.in_caption)])
        caption += f", {_SD}." if sheet.sd else ". The small figures reach the ends of its 95% interval."
    return layout(
        head,
        [[_in_latex(cell, sheet.sd) for cell in row] for row in zip(*cells, strict=True)],
        name_column=sheet.name_column,
        caption=caption,
        label=sheet.label,
        comments=board_names(sheet.boards),
        notes=[" ".join(sheet.about), *(f"({mark}) {text}" if mark else text for mark, text in sheet.notes)],
    )


def _in_latex(cell: str | Text | Figure, sd: bool) -> Text:
    if not isinstance(cell, Figure):
        return Text(cell) if isinstance(cell, str) else cell
    if cell.mean is None:
        return Text("–")
    text = Text(cell.metric.number(cell.mean).replace("-", "\N{MINUS SIGN}"), cell.bold)
    if sd:
        return text._replace(after=cell.sd)
    if cell.drop is not None:
        return text._replace(under=f"({cell.metric.change(-cell.drop)})")
    if cell.ci95 is None:
        return text
    above, below = cell.metric.error_bars(cell.mean, cell.ci95)
    return text._replace(above=f"+{above}", below=f"-{below}")


FORMATS: dict[str, Callable[[Sheet], str]] = {
    "markdown": as_markdown,
    "csv": as_csv,
    "latex": lambda sheet: latex_layout(sheet).text,
}
