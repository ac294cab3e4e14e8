"""The table of `BASE+limits`: a row for each method, with its breaking point on each axis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hylo.catalogue.methods import Method
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import (
    LIMITS,
    level_name,
    level_unit,
    same_starts,
    standard_variant,
    variant_name,
)
from hylo.core.errors import BadInput
from hylo.core.scorecard import BoardId
from hylo.core.variant import Variant
from hylo.results.board import Board, Row
from hylo.results.clean_cards import goes_with
from hylo.results.leaderboard import VARIANT_DRIFT
from hylo.results.limits import (
    MEANING,
    Limit,
    UnsoundLevel,
    interval_text,
    ladder_of,
    limit_of,
    point_json,
    reading_text,
    searchable_axes,
    why_too_weak,
)
from hylo.results.sheet import Column, Field, Figure, Sheet, Text, ends
from hylo.results.table.methods import Cell, MethodRow, method_of, method_rows
from hylo.results.table.notes import labels
from hylo.stats.breaking_point import BreakingPoint, over_seeds
from hylo.store.report import FAILED, Trust, least_trusted

_ABOUT = (
    f"{MEANING} In brackets is its 95% interval. With several training seeds it is the geometric mean of "
    "their distances from clean. There is no mean and no rank, since a poor policy has little to lose."
)


class LimitCell(NamedTuple):
    """One method on one axis. `seeds` are its checkpoints whose search is whole, by their clean cards."""

    seeds: dict[Row, Limit]
    point: BreakingPoint | None  # None if they lie outside the ladder on both sides

    @property
    def rows(self) -> list[Row]:
        return [row for clean, limit in self.seeds.items() for row in (clean, *limit.rows.values())]

    @property
    def trust(self) -> Trust:
        return least_trusted(row.trust for row in self.rows)


@dataclass
class LimitRow:
    method: MethodRow
    clean: Cell
    cells: dict[str, LimitCell] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def trust(self) -> Trust:
        return least_trusted([self.clean.trust, *(cell.trust for cell in self.cells.values())])


class LimitsTable:
    """Of the methods that have cards at single levels, best clean result first. `boards` may hold others."""

    def __init__(
        self, base: Board, protocol: Protocol, boards: Sequence[Board], records: Mapping[str, Method]
    ) -> None:
        self.base, self.protocol, self.name = base, protocol, variant_name(base.protocol, LIMITS)
        self._boards = {board.info.id: board for board in boards}
        self._by_method: dict[Board, Mapping[str, list[Row]]] = {}
        self.used: dict[BoardId, None] = {base.info.id: None}
        names = {board.protocol.rpartition("=")[0] for board in boards}
        axes = [
            one
            for name, one in searchable_axes(protocol).items()
            if variant_name(protocol.name, name) in names
        ]
        methods = (one for one in method_rows([base], records, False) if not one.failed)
        rows = [self._row(one, axes) for one in methods]
        self.rows = sorted(
            (row for row in rows if row.cells or row.notes), key=lambda row: -(row.clean.mean or 0.0)
        )
        self.axes = [one for one in axes if any(one.name in row.cells for row in self.rows)]
        self.units = {one.name: level_unit(standard_variant(protocol, one.name)) for one in self.axes}

    def _row(self, method: MethodRow, axes: Sequence[Variant]) -> LimitRow:
        row = LimitRow(method, method.boards[self.base.info.id])
        for axis in axes:
            found = {clean: self._limit(clean, axis) for clean in row.clean.rows}
            seeds = {clean: limit for clean, limit in found.items() if isinstance(limit, Limit)}
            if seeds or self._has_cards(method.method, axis):
                row.notes += _gaps(axis, found)
            if seeds:
                points = [limit.point for limit in seeds.values()]
                row.cells[axis.name] = cell = LimitCell(seeds, over_seeds(points, ladder_of(axis)))
                row.notes += self._doubts(axis, cell)
                self.used |= {one.card.board: None for one in cell.rows}
        return row

    def _has_cards(self, method: str, axis: Variant) -> bool:
        start = variant_name(self.protocol.name, f"{axis.name}=")
        boards = (one for one in self._boards.values() if one.protocol.startswith(start))
        return any(method in self._cards_by_method(one) for one in boards)

    def _cards_by_method(self, board: Board) -> Mapping[str, list[Row]]:
        if board not in self._by_method:
            self._by_method[board] = found = defaultdict(list)
            for row in board.rows:
                found[method_of(row.card)[0]].append(row)
        return self._by_method[board]

    def _limit(self, clean: Row, axis: Variant) -> Limit | str:
        """Or why there is none. Each card that the search asks for must be there, and fit the clean one."""

        def row_at(level: float) -> Row:
            board = self._boards.get(standard_variant(self.protocol, level_name(axis.name, level)).board)
            method, seed = method_of(clean.card)
            rows = self._cards_by_method(board).get(method, []) if board else []
            for keep, lack in (
                (lambda row: method_of(row.card)[1] == seed, "is missing"),
                (lambda row: not row.failed, FAILED),
                (lambda row: goes_with(row.card, clean.card), "is not the clean card's policy"),
                (lambda row: row.card.episodes.keys() == set(clean.keys), "has other episodes"),
            ):
                if not (rows := list(filter(keep, rows))):
                    raise LookupError(f"its card at {level:g} {lack}")
            return sorted(
                rows, key=lambda row: (row.card.policy == clean.card.policy, row.card.created_at or 0)
            )[-1]

        try:
            return why_too_weak(clean) or limit_of(clean, axis, row_at)
        except LookupError as lack:
            return str(lack)
        except UnsoundLevel:
            return "at one level the simulator failed, or no episode was scored"
        except BadInput:
            return "a level of its search cannot be named"

    def _doubts(self, axis: Variant, cell: LimitCell) -> Iterator[str]:
        if cell.point is None:
            yield f"On {axis.name} one seed breaks before the first level, and another holds at the last."
        if n_unscored := sum(row.n_unscored for row in cell.rows):
            worth = "0" if self.base.metric.binary else "0, or as the lowest score if that is less"
            yield f"On {axis.name}, {n_unscored} unscored episode(s) count as {worth}."
        pairs = ((clean, row) for clean, limit in cell.seeds.items() for row in limit.rows.values())
        if any(clean.starts_differ(row) for clean, row in pairs) and same_starts(
            self.protocol, standard_variant(self.protocol, axis.name)
        ):
            yield f"{axis.name}: {VARIANT_DRIFT}"

    @staticmethod
    def text_of(cell: LimitCell | None, axis: Variant) -> Text:
        if not (cell and cell.point):
            return Text("–")
        interval = interval_text(cell.point, ladder := ladder_of(axis))
        return Text(reading_text(cell.point.point, ladder), under=interval and f"({interval})")

    def title_of(self, axis: Variant) -> str:
        return axis.name + f" ({self.units[axis.name]})" * bool(self.units[axis.name])

    def as_json(self) -> dict[str, Any]:
        def trust(one: LimitRow | LimitCell) -> dict[str, str]:
            return {"trust": one.trust.standing} if self.base.report else {}

        def limit(axis: Variant, cell: LimitCell) -> dict[str, Any]:
            seeds = [{"policy": clean.card.policy, **one.as_json()} for clean, one in cell.seeds.items()]
            return _figures(cell, axis) | {"n_seeds": len(seeds), "seeds": seeds} | trust(cell)

        rows = [
            {"method": row.method.method, "title": row.method.title, "n_seeds": len(row.clean.rows)}
            | {"clean": row.clean.mean, "clean_ci95": row.clean.ci95 and list(row.clean.ci95)}
            | {
                "limits": {
                    one.name: limit(one, row.cells[one.name]) for one in self.axes if one.name in row.cells
                }
            }
            | trust(row)
            for row in self.rows
        ]
        return {
            "schema_version": "hylo.limits/v0.1",
            "suite": {"name": self.name, "version": self.base.version},
            "rank_by": self.base.metric.kind,
            "columns": [
                {"axis": one.name, "unit": self.units[one.name], "clean": one.clean} for one in self.axes
            ],
            "rows": rows,
            "notes": [_ABOUT, *(f"{row.method.method}: {note}" for row in self.rows for note in row.notes)],
        }

    def sheet(self) -> Sheet:
        rows, metric = self.rows, self.base.metric
        marks = {id(row): str(number) for number, row in enumerate((row for row in rows if row.notes), 1)}
        names = [
            Text(
                row.method.title,
                False,
                labels(row.method),
                marks.get(id(row), ""),
                latex=record.latex_title if record else None,
            )
            for row in rows
            for record in [row.method.record]
        ]
        columns = [
            Column("Method", names),
            Column("Seeds", [str(len(row.clean.rows)) for row in rows]),
            Column("Clean", [Figure(row.clean.mean, row.clean.ci95, metric) for row in rows]),
            *(
                Column(self.title_of(one), [self.text_of(row.cells.get(one.name), one) for row in rows])
                for one in self.axes
            ),
        ]
        columns += [Column("Trust", [row.trust.standing for row in rows])] if self.base.report else []
        return Sheet(
            f"Breaking points on {self.base.protocol}",
            columns,
            self._fields(),
            boards=list(self.used),
            label=self.name,
            unit=f"{metric.caption} when clean",
            about=[_ABOUT],
            notes=[(marks[id(row)], " ".join(row.notes)) for row in rows if row.notes],
        )

    def _fields(self) -> Iterator[Field]:
        rows = self.as_json()["rows"]
        yield from ((key, [row[key] for row in rows]) for key in ("method", "title", "n_seeds", "clean"))
        yield from ends("clean_ci95", [row["clean_ci95"] for row in rows])
        for axis in self.axes:
            cells = [row["limits"].get(axis.name, {}) for row in rows]
            yield axis.name, [cell.get("breaking_point") for cell in cells]
            yield from ends(f"{axis.name}_ci95", [cell.get("ci95") for cell in cells])
            yield f"{axis.name}_shown", [cell.get("shown") for cell in cells]
        yield "notes", [" ".join(row.notes) for row in self.rows]
        yield from [("trust", [row["trust"] for row in rows])] if self.base.report else ()


def _gaps(axis: Variant, found: Mapping[Row, Limit | str]) -> Iterator[str]:
    n_whole = sum(isinstance(one, Limit) for one in found.values())
    if 0 < n_whole < len(found):
        some = f"only {n_whole} of its {len(found)} training seeds"
        yield f"Its {axis.name} is from {some}, and its clean result from all."
    for clean, why in found.items():
        if isinstance(why, str):
            who = f"Seed {method_of(clean.card)[1]}" if len(found) > 1 else "It"
            yield f"{who} has no breaking point on {axis.name}, since {why}."


def _figures(cell: LimitCell, axis: Variant) -> dict[str, Any]:
    known = (
        point_json(cell.point, ladder_of(axis))
        if cell.point
        else {"breaking_point": None, "ci95": [None, None]}
    )
    return known | {"shown": LimitsTable.text_of(cell, axis).text}
