"""The results table of a paper, from trees of cards."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, cast, overload

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus
from hylo.catalogue.suites import base_named, find_suite, suite_boards
from hylo.catalogue.variants import LIMITS, STRESS, lineage_of, split_name, variant_name
from hylo.core.errors import BadArgument, BadInput, listed, unknown
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.board import Board
from hylo.results.by_measure import boards_by
from hylo.results.figures import figure_format
from hylo.results.formats import FORMATS
from hylo.results.leaderboard import group_boards, warn_of_trust
from hylo.results.shapes import TableResult
from hylo.results.table.limits import LimitsTable
from hylo.results.table.methods import method_of
from hylo.results.table.model import Table
from hylo.results.table.notes import explanation, row_notes
from hylo.results.table.sheet import sheet_of
from hylo.store.report import Report
from hylo.store.tree import Paths, load_cards, trees_of

_FORMATS = ["json", *FORMATS]
_log = logging.getLogger(__name__)

File = str | os.PathLike[str]


@overload
def table(
    dirs: Paths = ...,
    *,
    suite: File | None = ...,
    by: str = ...,
    format: Literal["json"] = ...,
    plot: File | None = ...,
    errors: str = ...,
    measure: str | None = ...,
    verified: File | None = ...,
) -> TableResult: ...
@overload
def table(
    dirs: Paths = ...,
    *,
    suite: File | None = ...,
    by: str = ...,
    format: str,
    plot: File | None = ...,
    errors: str = ...,
    measure: str | None = ...,
    verified: File | None = ...,
) -> TableResult | str: ...
def table(
    dirs: Paths = "scorecards",
    *,
    suite: File | None = None,
    by: str = "board",
    format: str = "json",
    plot: File | None = None,
    errors: str = "ci",
    measure: str | None = None,
    verified: File | None = None,
) -> TableResult | str:
    """A row for each method and a column for each board, with intervals, ranks and a test of every pair.

    Args:
        dirs: a folder of cards, or several. A card that cannot be read is logged, and left out.
        suite: a suite's name or file. Without one, the table has every board that it finds, but for
            perturbed ones. `BASE+stress` gives the robustness table of a protocol, and `BASE+limits` its
            breaking points, whose JSON has keys of its own.
        by: `board`, or `task` for a column for each task.
        format: `json` for a dictionary, or `markdown`, `csv` or `latex` for text.
        plot: a PDF, SVG or PNG file to draw the table's figure into.
        errors: what Markdown and LaTeX show beside a mean: `ci` for its 95% interval, or `sd` for the
            standard deviation over training seeds.
        measure: rank and test by this measure of the episodes, or by `score`, in place of success.
        verified: the folder that `verify` wrote its report into. Each row then has the `trust` of its least
            trusted card, a card that failed has no part in any rank, and what `verify` played counts in
            place of what a card says.

    Returns:
        What `hylo bench table` prints in that format. For pandas: `json_normalize(table()["rows"])`.
    """
    if by not in ("board", "task"):
        raise BadArgument(f"by must be board or task, not {by!r}")
    if format not in _FORMATS:
        raise BadArgument(f"format: {unknown('format', format, _FORMATS)}")
    if errors not in ("ci", "sd"):
        raise BadArgument(f"errors must be ci or sd, not {errors!r}")
    if (sd := errors == "sd") and format not in ("markdown", "latex"):
        raise BadArgument("errors is for markdown and latex. The JSON has each seed's figure, as seed_means")
    if plot is not None:
        figure_format(plot)
    report = None if verified is None else Report.load(verified)
    if limits := _limits_table(dirs, suite, report):
        if by != "board" or sd or measure is not None:
            raise BadArgument(f"suite {limits.name} takes no --by, --errors or --measure")
        if plot is not None:
            from hylo.results.table.limits_plot import draw_limits

            draw_limits(limits, plot)
        return FORMATS[format](limits.sheet()) if format in FORMATS else cast(TableResult, limits.as_json())
    found = load_table(dirs, suite, by_task=by == "task", measure=measure, report=report)
    if sd and not found.has_seeds:
        raise BadArgument("errors cannot be sd here, since no method has several training seeds")
    warn_of_trust([board for side in found.sides for board in side.boards.values()])
    notes = row_notes(found)
    for note in notes:
        if note.warning:
            _log.warning("%s: %s", printable(listed(note.methods)), note.text)
    if plot is not None:
        from hylo.results.table.levels_plot import draw_levels
        from hylo.results.table.plot import draw

        (draw_levels if found.base and not found.by_task else draw)(found, plot)
    if format in FORMATS:
        return FORMATS[format](sheet_of(found, sd, own_titles=True))
    remarks = [f"{listed(note.methods)}: {note.text}" for note in notes]
    about = {} if measure is None else {"measure": found.metric.as_json()}
    return cast(TableResult, found.as_json() | about | {"notes": explanation(found) + remarks})


def _limits_table(dirs: Paths, suite: File | None, report: Report | None) -> LimitsTable | None:
    """If `suite` is `BASE+limits`, and no lab's own."""
    name, kind = split_name(str(suite))
    if kind != LIMITS or not name:
        return None
    catalogue = Catalogue.around(trees := trees_of(dirs))
    if any(one.suite.name == suite for one in catalogue.suites):
        return None
    base, _ = base_named(name, catalogue)
    cards = _cards_in(trees, report)
    family = {
        path: card
        for path, card in cards.items()
        if base.name in (card.protocol, split_name(card.protocol)[0])
    }
    warn_of_trust(boards := group_boards(family, catalogue, report))
    clean = next((board for board in boards if board.info.id == base.board), None)
    if not (clean and (found := LimitsTable(clean, base, boards, catalogue.methods)).axes):
        way = f"`hylo bench stress {name} --search` plays the cards that are missing or outdated"
        way += ". A card that failed `verify` counts as missing" * bool(report)
        raise BadInput(printable(f"{listed(trees)}: no policy has a whole search on {base.name}. {way}"))
    for row in found.rows:
        for note in row.notes:
            _log.warning("%s", printable(f"{row.method.method}: {note}"))
    return found


def _cards_in(trees: list[Path], report: Report | None) -> dict[Path, Scorecard]:
    cards, broken = load_cards(trees, report)
    for fault in broken:
        _log.warning("Left out: %s", fault)
    return cards


def load_table(
    dirs: Paths,
    suite: File | None,
    *,
    by_task: bool = False,
    measure: str | None = None,
    methods: Sequence[str] = (),
    report: Report | None = None,
) -> Table:
    """With `methods`, it has only their rows, and without a suite only the boards that all of them have."""
    trees = trees_of(dirs)
    catalogue = Catalogue.around(trees)
    entry = None if suite is None else find_suite(suite, catalogue)
    cards = _cards_in(trees, report)
    ids = suite_boards(entry, catalogue, {card.board for card in cards.values()}) if entry else None
    wanted = {path: card for path, card in cards.items() if ids is None or card.board in ids}
    if ids:
        names = {board[0] for board in ids}
        if others := [path for path, card in cards.items() if path not in wanted and card.protocol in names]:
            _log.warning(
                "Left out, as of another version or digest than the suite's: %s", printable(listed(others))
            )
    boards = group_boards(_cards_of(methods, wanted, not ids) if methods else wanted, catalogue, report)
    # A round is no further benchmark. It gets a table where it is all that was named.
    if ids is None:
        boards = [board for board in boards if board.info.status is not BoardStatus.ROUND] or boards
        boards = _without_variants(boards)
    if measure is not None and boards:
        boards = boards_by(boards, measure, keep_all=ids is not None)
    named = entry.suite if entry else None
    found = Table(boards, ids, suite=named, records=catalogue.methods, by_task=by_task)
    if not any(side.rows for side in found.sides):
        on = f" on the boards {listed(board[0] for board in ids)}" if ids else ""
        raise BadInput(f"{listed(trees)}: there is no card{on}. `hylo bench run` writes one")
    if found.mixed:
        _log.warning("Some boards rank by success and others by score. For ranks, name boards of one kind.")
    elif not entry and not any(row.boards.keys() >= set(found.needed) for row in found.rows):
        _log.warning("No method has all %d boards. Name some of their folders, or a suite.", len(found.ids))
    return found


def _cards_of(methods: Sequence[str], cards: dict[Path, Scorecard], common: bool) -> dict[Path, Scorecard]:
    names = {path: method_of(card)[0] for path, card in cards.items()}
    boards = [{cards[path].board for path in cards if names[path] == method} for method in methods]
    for method, own in zip(methods, boards, strict=True):
        if not own:
            raise BadInput(printable(unknown("card or method", method, sorted(set(names.values())))))
    if not (kept := set.intersection(*boards) if common else set.union(*boards)):
        raise BadInput(printable(f"{listed(methods)} have no board in common"))
    return {path: card for path, card in cards.items() if names[path] in methods and card.board in kept}


def _without_variants(boards: list[Board]) -> list[Board]:
    """A mean of clean and perturbed boards is neither figure. Perturbed ones stay if there is no other."""
    protocols = {board: protocol for board in boards if (protocol := board.info.protocol)}
    clean = [protocol for protocol in protocols.values() if not protocol.perturb]
    variants = [board for board, one in protocols.items() if one.perturb and lineage_of(one, clean)]
    if len(variants) in (0, len(boards)):
        return boards
    base = next(filter(None, (split_name(board.protocol)[0] for board in variants)), None)
    way = f"--suite {variant_name(base, STRESS)}" if base else "a suite that lists them"
    names = listed((board.protocol for board in variants), 3)
    _log.warning("%s", printable(f"Left out, as perturbed variants: {names}. For their table, give {way}."))
    return [board for board in boards if board not in variants]
