"""A row for each method and a column for each board or task, computed from boards that are loaded."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

from hylo.catalogue.methods import Method
from hylo.catalogue.suite import Suite
from hylo.catalogue.variants import axis_name, lineage_of, variant_differences
from hylo.core.environment import task_of
from hylo.core.scorecard import BoardId
from hylo.results.board import Board
from hylo.results.imported import is_trials_board
from hylo.results.metric import SCORE, SUCCESS
from hylo.results.table.methods import Heading, MethodRow, method_rows, task_cell
from hylo.stats.agreement import MIN_METHODS, Agreement, agreement
from hylo.stats.estimates import Estimate, averaged
from hylo.stats.ranking import Ranking


class Table:
    """`rows` are best first. `ranking` goes by their places, and `ranked` are those with a rank.

    A `stress` table is one of variants of one protocol. Its mean leaves out the `base`, and its tests first
    average each episode over the boards. A probe is in no mean.

    Given simulated boards and tables of real trials, it is the table of the former, and `real` of the latter.

    Args:
        boards: the boards that have cards.
        ids: the boards of the table, in order; by default all of `boards`. With a `suite`, its boards.
        records: method records by id, for the rows' titles.
    """

    def __init__(
        self,
        boards: Sequence[Board],
        ids: Sequence[BoardId] | None = None,
        *,
        suite: Suite | None = None,
        records: Mapping[str, Method] | None = None,
        by_task: bool = False,
    ) -> None:
        found = {board.info.id: board for board in boards if board.keys}
        self.suite, self.by_task = suite, by_task
        self.verified = any(board.report for board in boards)  # its rows then tell their trust
        self.ids = list(found if ids is None else ids)
        self._titles = {
            board: ref.title for board, ref in zip(self.ids, suite.boards if suite else (), strict=False)
        }
        trials = [board for board in self.ids if is_trials_board(board)]
        self.of_trials = len(trials) == len(self.ids)
        self.real: Table | None = None
        if 0 < len(trials) < len(self.ids):
            refs = (
                [ref for board, ref in zip(self.ids, suite.boards, strict=True) if board in trials]
                if suite
                else []
            )
            part = suite and suite.model_copy(update={"boards": refs})
            self.real = Table(boards, trials, suite=part, records=records, by_task=by_task)
            self.ids = [board for board in self.ids if board not in trials]
        self.boards = {board: found[board] for board in self.ids if board in found}
        metrics = {board.metric for board in self.boards.values()}
        self.metric = next(iter(metrics)) if len(metrics) == 1 else SUCCESS
        self.mixed = len(metrics) > 1  # rates and scores have no common mean
        self.unlike = self.metric.name == SCORE.name and _scales_differ(list(self.boards.values()), suite)
        self.stress = _share_starts(list(self.boards.values()))
        self.base = _base(list(self.boards.values())) if self.stress else None
        probes = {board for board, one in self.boards.items() if one.rules.probe}
        self.needed = [board for board in self.ids if board not in probes]  # for a mean
        self.counted = [board for board in self.needed if board != self.base] or self.needed  # in it
        rows = method_rows(list(self.boards.values()), records or {}, self.stress)
        for row in rows:
            row.estimate = self._estimate(row)
            self._add_drops(row)
        # The best policy for each disturbance is no one policy's result.
        self.specialists = {row.method for row in rows if self.stress and row.mixes_policies(self.needed)}
        self.rows = sorted(
            rows,
            key=lambda row: (
                row.failed,
                not row.estimate,
                row.method in self.specialists,
                -self.metric.sign * row.estimate.mean if row.estimate else 0,
            ),
        )
        entries = [row.entry(row.estimate if self._competes(row) else None, self.needed) for row in self.rows]
        self.ranking = ranking = Ranking(entries, self.metric.higher_is_better)
        self.ranked = [self.rows[place] for place in ranking.ranked]
        for place, row in enumerate(self.rows):
            row.rank, row.rank_range = ranking.ranks[place], ranking.rank_ranges[place]
            row.tied_with_best = ranking.tied_with_best[place]
        self.columns = self._task_columns() if by_task else self._board_columns()

    @property
    def all_ids(self) -> list[BoardId]:
        return [board for side in self.sides for board in side.ids]

    @property
    def has_seeds(self) -> bool:
        """Whether some method has several."""
        return any(row.most_seeds > 1 for row in self.rows)

    @property
    def shown_columns(self) -> Sequence[Heading]:
        """Those beside the mean. A single board is its own mean, unless it is a probe."""
        return self.columns if self.by_task or len(self.ids) > 1 or not self.counted else []

    @property
    def mean_title(self) -> str:
        return "Stressed" if self.base and self.base not in self.counted else "Mean"

    @property
    def sides(self) -> list["Table"]:
        return [self, self.real] if self.real else [self]

    @cached_property
    def on_both(self) -> list[tuple[MethodRow, MethodRow]]:
        """The methods that have a rank in simulation and on the robot."""
        real = {row.method: row for row in self.real.ranked} if self.real else {}
        return [(row, real[row.method]) for row in self.ranked if row.method in real]

    @cached_property
    def agreement(self) -> Agreement | None:
        if len(self.on_both) < MIN_METHODS:
            return None
        simulated, real = (
            [row.estimate for row in side if row.estimate] for side in zip(*self.on_both, strict=True)
        )
        return agreement(simulated, real)

    @cached_property
    def scored(self) -> list[Heading]:
        """The boards that have a score."""
        return [one for one in self._headings if any(row.score_on(one) for row in self.rows)]

    @cached_property
    def score_columns(self) -> list[Heading]:
        """Those that get a further column for it, beside their success."""
        return [] if self.stress else [one for one in self.scored if one.metric == SUCCESS]

    def leaders(self, column: Heading) -> set[str]:
        """The best methods of one column, and those that its own tests cannot tell from them."""
        cells = [(row, row.cells.get(column.key)) for row in self.rows if self._competes(row)]
        found = [
            (row, one if row.trained else Estimate(one.samples, False))
            for row, cell in cells
            if cell and (one := cell.estimate)
        ]
        if len(found) < 2 or column.board not in self.needed:
            return set()
        found.sort(key=lambda one: -column.metric.sign * one[1].mean)
        ranking = Ranking(
            [row.entry(one, [column.board]) for row, one in found], column.metric.higher_is_better
        )
        return {row.method for (row, _), tied in zip(found, ranking.tied_with_best, strict=True) if tied}

    def as_json(self) -> dict[str, Any]:
        """The robot's cells stand among the others too, so that one row holds all of a method's."""
        found = self._own_json()
        if not self.real:
            return found
        real, rows = self.real._own_json(), {row["method"]: row for row in found["rows"]}
        unranked = dict.fromkeys(("mean", "mean_ci95", "rank", "rank_range", "tied_with_best"))
        for row in real["rows"]:
            own = rows.setdefault(row["method"], row | unranked)
            own |= {key: own[key] | row[key] for key in ("cells", "scores")}
        agreed = self.agreement and {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in self.agreement._asdict().items()
        }
        return found | {
            "columns": found["columns"] + [column | {"in_mean": False} for column in real["columns"]],
            "rows": list(rows.values()),
            "real": {key: real[key] for key in ("columns", "rows", "pairs")},
            "agreement": agreed and {"methods": [row.method for row, _ in self.on_both], **agreed},
        }

    def _own_json(self) -> dict[str, Any]:
        columns = [
            {"key": key, "title": title, "protocol": name, "version": version, "digest": digest, "task": task}
            | {"rank_by": metric.kind, "in_mean": (name, version, digest) in self.counted}
            for key, title, (name, version, digest), task, metric in self.columns
        ]
        rows = [row.as_json(self.scored, self.verified) for row in self.rows]
        for found, row in zip(rows, self.rows, strict=True) if self.mean_title == "Stressed" else ():
            clean = row.boards.get(self.base) if self.base else None
            found |= {"clean": clean and clean.mean, "stressed": row.mean}
        return {
            "schema_version": "hylo.table/v0.1",
            "suite": self.suite and {"name": self.suite.name, "version": self.suite.version},
            "columns": columns,
            "rows": rows,
            "pairs": list(self._pairs()),
        }

    def _pairs(self) -> Iterator[dict[str, Any]]:
        for i, j in combinations(self.ranking.ranked, 2):
            test = self.ranking.contrast(i, j)
            yield {
                "a": self.rows[i].method,
                "b": self.rows[j].method,
                "difference": test.difference,
                "difference_ci95": test.ci95 and list(test.ci95),
                "p_two_sided": test.p_two_sided,
                "established": bool(self.ranking.beats[i, j]),
                "starts_differ": test.starts_differ,
                "sensitive": test.sensitive,
            }

    def _competes(self, row: MethodRow) -> bool:
        return not (row.privileged or row.failed or row.method in self.specialists)

    def _estimate(self, row: MethodRow) -> Estimate | None:
        cells = {board: row.boards.get(board) for board in self.needed}
        found = {board: cell.sample for board, cell in cells.items() if cell and cell.sample}
        if self.mixed or self.unlike or not 0 < len(found) == len(self.needed):
            return None
        samples = [found[board] for board in self.counted]
        if self.stress:
            if any(one.seeds != samples[0].seeds or not one.paired for one in found.values()):
                return None
            samples = [averaged(samples)]
        return Estimate(samples, row.trained)

    def _add_drops(self, row: MethodRow) -> None:
        if self.base and (clean := row.boards.get(self.base)):
            for board, cell in row.boards.items():
                if board != self.base and (protocol := self.boards[board].info.protocol):
                    row.boards[board] = cell.against(clean, protocol)

    @cached_property
    def _headings(self) -> list[Heading]:
        """A board goes by its name, with as much of its version and digest as tells it from the others."""
        names, versions = (Counter(board[:length] for board in self.ids) for length in (1, 2))
        columns = []
        for board in self.ids:
            title = self._titles.get(board)
            key = board[0] if names[board[:1]] == 1 else f"{board[0]}@{board[1]}"
            key += f" ({board[2]})" if versions[board[:2]] > 1 else ""
            if self.base and not title:
                title = "Clean" if board == self.base else axis_name(self.base[0], key)
            metric = self.boards[board].metric if board in self.boards else self.metric
            columns.append(Heading(key, title or key, board, None, metric))
        return columns

    def _board_columns(self) -> list[Heading]:
        for row in self.rows:
            row.cells = {one.key: row.boards[one.board] for one in self._headings if one.board in row.boards}
        return self._headings

    def _task_columns(self) -> list[Heading]:
        places: dict[BoardId, dict[str, list[int]]] = {board: defaultdict(list) for board in self.boards}
        for board_id, tasks in places.items():
            for place, key in enumerate(self.boards[board_id].keys):
                tasks[task_of(key)].append(place)
        times = Counter(task for tasks in places.values() for task in tasks)
        columns = []
        for heading in (one for one in self._headings if one.board in places):
            board, tasks = self.boards[heading.board], places[heading.board]
            short = Counter(task.rpartition("/")[2] for task in tasks)
            for task, at in tasks.items():
                title = (name if short[name := task.rpartition("/")[2]] == 1 else task) or "all"
                key = task if times[task] == 1 else f"{heading.key}: {task}"
                title = title if len(self.ids) == 1 else f"{heading.title}: {title}"
                columns.append(Heading(key, title, heading.board, task, heading.metric))
                for row in self.rows:
                    whole = row.boards.get(heading.board)
                    if whole and (cell := task_cell(whole, board, at)):
                        row.cells[key] = cell
        return columns


def _scales_differ(boards: Sequence[Board], suite: Suite | None) -> bool:
    """Whether their scores may. A suite vouches for one scale, but each task's return has its own."""
    protocols = [board.info.protocol for board in boards]
    returns = any(one and one.env.params.get("score") == "return" for one in protocols)
    return (returns or not suite) and len({frozenset(map(task_of, board.keys)) for board in boards}) > 1


def _share_starts(boards: Sequence[Board]) -> bool:
    """Whether all are variants of one protocol, and not all have the same perturbations."""
    protocols = [board.info.protocol for board in boards if board.keys == boards[0].keys]
    known = [protocol for protocol in protocols if protocol]
    if len(known) < len(boards):
        return False
    changes = [variant_differences(known[0], other) for other in known[1:]]
    return None not in changes and any("perturb" in fields for fields in changes if fields)


def _base(boards: Sequence[Board]) -> BoardId | None:
    """The one board of which all the others are variants."""
    protocols = {board.info.id: board.info.protocol for board in boards if board.info.protocol}
    for board, own in protocols.items():
        lineages = (lineage_of(other, [own]) for other in protocols.values() if other is not own)
        if all(lineage and lineage.base for lineage in lineages):
            return board
    return None
