"""Reading a table of trials, as people save one from a spreadsheet."""

import csv
import io
import logging
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from hylo.core.errors import BadInput, listed
from hylo.core.files import read_limited
from hylo.core.text import folded, printable

COLUMNS = ("policy", "success", "task", "start", "score", "training_seed")
MAX_BYTES = 16 * 2**20
MAX_TITLE_ROWS = 50

_log = logging.getLogger(__name__)


class Line(NamedTuple):
    place: str  # the file and the line, for messages
    cells: dict[str, str]  # by our names for the columns that the table has
    alone: bool  # it has a single cell, as a note below the table does


def read_table(path: Path, headings: Mapping[str, str], required: tuple[str, ...]) -> list[Line]:
    """The rows below the header. `headings` maps our names for the columns to the table's."""
    try:
        text = read_limited(path, MAX_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f'{path}: this is not UTF-8 text. Save the sheet as "CSV UTF-8"')
    wanted = {ours: _heading(theirs) for ours, theirs in headings.items()}
    rows, header = _find_header(path, text, {ours: wanted[ours] for ours in required})
    names = list(map(_heading, header))
    if twice := [name for name in wanted.values() if names.count(name) > 1]:
        raise BadInput(f"{path}: two columns are called {twice[0]!r}; rename one")
    index = {ours: names.index(name) for ours, name in wanted.items() if name in names}
    unused = [cell for place, cell in enumerate(header) if cell and place not in index.values()]
    seeds = [
        cell for cell in unused if re.search("train.*seed" if "start" in index else "seed", _heading(cell))
    ]
    if seeds and "training_seed" in wanted.keys() - index:
        raise BadInput(
            f"{path}: the column {seeds[0]!r} could number training runs or starts. Say which, with --column "
            f"{shlex.quote(f'training_seed={seeds[0]}')} or --column {shlex.quote(f'start={seeds[0]}')}. If "
            "it is neither, give --column training_seed="
        )
    if unused and (absent := [ours for ours in ("start", "task", "score") if ours in wanted.keys() - index]):
        hint = f"If one of them is the {absent[0]}, say so with --column {absent[0]}=HEADING."
        _log.info("%s", printable(f"{path}: not read: {listed(unused)}. {hint}"))
    lines = []
    for number, row in rows:
        if any(row[len(header) :]):
            raise BadInput(
                f"{path}, line {number}: it has more cells than the header. Put quotes around a value that "
                "holds the separator, or give the last column a heading"
            )
        row += [""] * (len(header) - len(row))
        if any(row) and list(map(_heading, row[: len(header)])) != names:
            cells = {ours: row[place] for ours, place in index.items()}
            lines.append(Line(f"{path}, line {number}", cells, sum(map(bool, row)) == 1))
    return lines


def _heading(cell: str) -> str:
    return folded(tidy(cell)).replace(" ", "_")


def tidy(cell: str) -> str:
    """Without what cannot be seen in a spreadsheet."""
    return " ".join(re.sub("[\u200b\u200e\u200f\ufeff]", "", cell).split())


def _find_header(
    path: Path, text: str, required: Mapping[str, str]
) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    """The header is the first row that has the required columns, and it tells the separator."""
    nearest: tuple[tuple[int, int], list[str]] = (0, 0), []
    broken = None
    for separator in ",;\t|":
        rows = _rows(path, text, separator)
        try:
            for _, (_, row) in zip(range(MAX_TITLE_ROWS), rows, strict=False):
                found = sum(name in map(_heading, row) for name in required.values())
                if found == len(required):
                    return rows, row
                nearest = max(nearest, ((found, sum(map(bool, row))), row), key=lambda seen: seen[0])
        except BadInput as error:  # quotes make sense only with the right separator
            broken = broken or error
    if not nearest[1]:
        raise broken or BadInput(f"{path}: the file is empty")
    missing = [ours for ours, name in required.items() if name not in map(_heading, nearest[1])]
    raise BadInput(
        f"{path}: there is no column {' or '.join(repr(required[ours]) for ours in missing)}; the likeliest "
        f"header has {listed((repr(cell[:40]) for cell in nearest[1] if cell), 12)}. A table of trials has "
        "a row for each trial. Name its columns with "
        f"{' '.join(f'--column {ours}=HEADING' for ours in missing)}"
    )


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    first = 1
    try:
        for row in reader:
            yield first, [tidy(cell) for cell in row]
            first = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}, line {first}: not valid CSV ({error}); check its quotes") from None
