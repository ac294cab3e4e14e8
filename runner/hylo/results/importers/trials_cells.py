"""What the cells of a table of trials mean. What could mean two things is refused."""

import difflib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from hylo.core.errors import BadInput, listed
from hylo.core.scorecard import MAX_NAME
from hylo.core.text import folded, printable
from hylo.results.importers.trials_csv import Line, tidy

_YES = "1 yes y true t success succeeded successful solved pass passed ok ✓ ✔ ✅"
_NO = "0 no n false f failure fail failed unsuccessful unsolved ✗ ✘ ❌"
_USUAL = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")

_log = logging.getLogger(__name__)


def outcomes(lines: Sequence[Line], solved: Sequence[str]) -> list[bool | None]:
    """With `solved`, those values are a success and all others a failure. An empty cell is unscored."""
    values = [_comparable(line.cells["success"]) for line in lines]
    if solved:
        good = {_comparable(tidy(value)) for value in solved}
        if unseen := sorted(good - set(values)):
            for near in difflib.get_close_matches(unseen[0], set(values) - good, 1, 0.85):
                raise BadInput(
                    f"no trial has the outcome {unseen[0]!r} of --solved, but some have {near!r}; correct "
                    "it, or leave it out"
                )
            _log.warning(
                "%s", printable(f"No trial has the outcome {listed(map(repr, unseen))} of --solved.")
            )
        if others := sorted(set(values) - good - {""}):
            _log.info("%s", printable(f"Counted as unsolved: {listed(map(repr, others), 10)}."))
        return [value in good if value else None for value in values]
    for line, value in zip(lines, values, strict=True):
        if value and value not in _USUAL:
            raise BadInput(
                f"{line.place}: success is {line.cells['success'][:60]!r}, which is neither yes nor no. "
                "Correct it, leave it empty if the trial has no outcome, or list the values that count "
                "with --solved"
            )
    return [_USUAL.get(value) for value in values]


def labels(lines: Sequence[Line], column: str) -> list[str] | None:
    """The names in a column, with spellings of one name made alike. None if the column is absent or empty."""
    cells = [line.cells.get(column, "") for line in lines]
    if not any(cells):
        return None
    for line, cell in zip(lines, cells, strict=True):
        if not cell:
            raise BadInput(
                f"{line.place}: {column} is empty. Fill it in on every row (merged cells are saved as "
                "empty), or remove the row if it is no trial"
            )
        if len(cell) > MAX_NAME or printable(cell) != cell:
            raise BadInput(f"{line.place}: {column} must be visible text of at most {MAX_NAME} characters")
    if column == "start":
        # A key is task#start, and cards of two sheets must pair however each spells its starts.
        return [_comparable(cell.removeprefix("#").strip() or cell).replace("#", "＃") for cell in cells]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        spellings[_plain(cell)][cell] += 1
    chosen = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in spellings.items()}
    for key, seen in spellings.items():
        if len(seen) > 1:
            _log.warning("%s are read as one %s, %r.", listed(map(repr, seen)), column, chosen[key])
    return [chosen[_plain(cell)] for cell in cells]


def training_seeds(lines: Sequence[Line]) -> list[int | None]:
    """An empty cell is a policy that was not trained, or only once."""
    seeds = []
    for line in lines:
        cell = line.cells.get("training_seed", "")
        if cell and not re.fullmatch("[0-9]{1,18}", _comparable(cell)):
            raise BadInput(f"{line.place}: training_seed is {cell[:60]!r}, which is no whole number from 0")
        seeds.append(int(_comparable(cell)) if cell else None)
    return seeds


def scores(lines: Sequence[Line]) -> list[float | None]:
    """Numbers with a decimal point or a decimal comma. 75% is 0.75."""
    cells = [line.cells.get("score", "") for line in lines]
    texts = [cell.removesuffix("%").strip().replace("\N{MINUS SIGN}", "-") for cell in cells]
    commas = [text for text in texts if "," in text]
    clear = not any("." in text for text in texts) and not all(map(_THOUSANDS.fullmatch, commas))
    numbers: list[float | None] = []
    for line, cell, text in zip(lines, cells, texts, strict=True):
        if cell and (len(text) > 40 or not _NUMBER.fullmatch(text)):
            raise BadInput(
                f"{line.place}: score is {cell[:60]!r}, which is no plain number. Correct it, or leave the "
                "column out with --column score="
            )
        if "," in text and not clear:
            raise BadInput(
                f"{line.place}: the comma in the score {cell} could mark decimals or thousands. Write all "
                "scores with a decimal point, and no other mark"
            )
        numbers.append(float(text.replace(",", ".")) / (100 if "%" in cell else 1) if cell else None)
    return numbers


def _comparable(cell: str) -> str:
    """1, 01 and 1.0 are one value, and so are Yes and YES."""
    whole = re.fullmatch(r"0*([0-9]+)(?:[.,]00?)?", text := _plain(cell))
    return whole[1] if whole else text


def _plain(cell: str) -> str:
    """Without letter case, an emoji's colour, or the full stop that a phone adds."""
    return folded(cell).replace("\ufe0f", "").removesuffix(".") or cell
