"""A table as a `Sheet`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hylo.results.metric import SCORE
from hylo.results.sheet import Column, Field, Figure, Sheet, Text, ends, rank_range_text
from hylo.results.table.methods import Cell, Heading, MethodRow
from hylo.results.table.model import Table
from hylo.results.table.notes import SIDES, Note, explanation, heading, labels, row_notes, unit

_CHANGES = "In brackets with a variant's figure is its change from the clean one."

ByMethod = tuple[str, Mapping[str, Any]]  # a column's title or key, and its cells


def sheet_of(table: Table, sd: bool = False, own_titles: bool = False) -> Sheet:
    """With `own_titles`, a record's `latex_title` is written as it is."""
    notes, one_board = row_notes(table), not (table.suite or table.all_ids[1:])
    # Those that only the real robot has come last.
    rows = {row.method: row for side in reversed(table.sides) for row in side.rows}
    rows = {row.method: rows[row.method] for side in table.sides for row in side.rows}
    label = table.suite.name if table.suite else table.ids[0][0] if one_board else "results"
    any_drop = not sd and any(cell.drop for row in table.rows for cell in row.cells.values())
    return Sheet(
        heading(table),
        _columns(table, rows, notes, own_titles),
        _fields(table, rows, notes),
        name_column=1,
        boards=table.all_ids,
        subtitle=f" (digest {table.ids[0][2]})" if one_board else "",
        label=label + f"-{table.metric.name}" * (table.metric.kind == "measure") + "-tasks" * table.by_task,
        unit=unit(table),
        sd=sd,
        about=[_CHANGES] * any_drop + explanation(table, intervals=not sd),
        notes=[(note.mark, note.text) for note in notes],
    )


def _columns(
    table: Table, rows: Mapping[str, MethodRow], notes: Sequence[Note], own_titles: bool
) -> Iterator[Column]:
    def column(title: str, cells: Mapping[str, Any], in_caption: str | None = None) -> Column:
        return Column(title, [cells.get(method, "–") for method in rows], in_caption)

    def name(row: MethodRow) -> Text:
        marks = ",".join(note.mark for note in notes if row.method in note.methods)
        latex = row.record.latex_title if row.record and own_titles else None
        return Text(row.title, row.method in bold, labels(row), marks, latex=latex)

    bold, seeds = {row.method for row in table.rows if _bold(table, row)}, _seeds(table)
    in_caption = None if len(counts := set(seeds.values())) > 1 else ""
    if len(counts) == 1 and counts != {"1"}:
        in_caption = f"with {counts.pop()} training seeds{' in simulation' if table.real else ''}"
    yield column("Rank", _ranks(table))
    yield Column("Method", list(map(name, rows.values())))
    yield column("Seeds", seeds, in_caption)
    if real := table.real:
        found = [*_figures(table, SIDES[0]), *_figures(real, SIDES[1])]
        found += [("Real seeds", _seeds(real))] * real.has_seeds
        found.append(("Real rank", _ranks(real)))
    else:
        found = list(_figures(table, table.mean_title if table.shown_columns else table.metric.title))
    yield from (column(*one) for one in (*found, *_trusts(table, "Trust", "Real trust")))


def _figures(table: Table, mean_title: str) -> Iterator[ByMethod]:
    rows = table.rows
    for one in table.shown_columns:
        best = table.leaders(one)
        yield (
            one.title,
            {row.method: figure_of(row.cells.get(one.key), one, row.method in best) for row in rows},
        )
    yield mean_title, {row.method: mean_of(table, row) for row in rows}
    for one in table.score_columns:
        title = f"{one.title} score" if len(table.ids) > 1 else "Score"
        yield title, {row.method: _score(row, one) for row in rows}


def _fields(table: Table, rows: Mapping[str, MethodRow], notes: Sequence[Note]) -> Iterator[Field]:
    """Rates from 0 to 1, unrounded. Each figure has a field for each end of its interval."""
    remarks = {method: " ".join(note.text for note in notes if method in note.methods) for method in rows}
    found = [
        *_own_fields(table),
        ("notes", remarks),
        *(_own_fields(table.real, "real_") if table.real else ()),
    ]
    yield from (("method", list(rows)), ("title", [row.title for row in rows.values()]))
    for key, values in (*found, *_trusts(table, "trust", "real_trust")):
        yield key, list(map(values.get, rows))


def _own_fields(table: Table, prefix: str = "") -> Iterator[ByMethod]:
    rows = table.rows
    figures = [(one.key, [figure_of(row.cells.get(one.key), one) for row in rows]) for one in table.columns]
    figures.append((f"{prefix}mean", [mean_of(table, row) for row in rows]))
    figures += [(f"{one.key}_score", [_score(row, one) for row in rows]) for one in table.score_columns]
    for one in table.columns:
        if table.base not in (None, one.board) and not table.by_task:
            drops = (cell.drop if (cell := row.cells.get(one.key)) else None for row in rows)
            found = [Figure(drop.difference, drop.ci95) if drop else Figure(None) for drop in drops]
            figures.append((f"{one.key}_drop", found))
    fields: list[Field] = [(f"{prefix}n_seeds", [row.n_seeds for row in rows])]
    for key, found in figures:
        fields += [(key, [one.mean for one in found]), *ends(f"{key}_ci95", [one.ci95 for one in found])]
    fields.append((f"{prefix}rank", [row.rank for row in rows]))
    fields += ends(f"{prefix}rank_range", [row.rank_range for row in rows])
    for key in ("tied_with_best", "n_unscored", "privileged", "imported"):
        fields.append((prefix + key, [getattr(row, key) for row in rows]))
    for key, values in fields:
        yield key, {row.method: value for row, value in zip(rows, values, strict=True)}


def figure_of(cell: Cell | None, column: Heading, bold: bool = False) -> Figure:
    if not (cell and cell.sample):
        return Figure(None)
    drop = cell.drop.difference if cell.drop else None
    return Figure(cell.mean, cell.ci95, column.metric, cell.sample.seed_means.tolist(), drop, bold)


def mean_of(table: Table, row: MethodRow) -> Figure:
    return Figure(row.mean, row.mean_ci95, table.metric, row.seed_means, bold=_bold(table, row))


def _score(row: MethodRow, column: Heading) -> Figure:
    if not (score := row.score_on(column)):
        return Figure(None)
    means = [one.score_mean for one in row.boards[column.board].rows if one.score_mean is not None]
    return Figure(score.mean, score.mean_ci95, SCORE, means)


def _trusts(table: Table, *titles: str) -> list[ByMethod]:
    """One for each side, if the boards were read with a report."""
    sides = zip(titles, table.sides if table.verified else (), strict=False)
    return [(title, {row.method: row.trust.standing for row in side.rows}) for title, side in sides]


def _bold(table: Table, row: MethodRow) -> bool:
    return bool(row.tied_with_best) and len(table.ranked) > 1


def _ranks(table: Table) -> dict[str, str]:
    spans = ((row, rank_range_text(row.rank_range)) for row in table.rows)
    return {
        row.method: f"{row.rank} ({span})" if span not in ("–", str(row.rank)) else span
        for row, span in spans
    }


def _seeds(table: Table) -> dict[str, str]:
    return {row.method: rank_range_text((row.n_seeds, row.most_seeds)) for row in table.rows}
