"""A table's rows: each method's cards, one for each training seed, as a cell on each board."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from hylo.catalogue.methods import Method
from hylo.catalogue.protocol import Protocol
from hylo.core.scorecard import BoardId, Scorecard
from hylo.results.board import Board, Row, starts_of
from hylo.results.clean_cards import same_policy
from hylo.results.levels import level_places
from hylo.results.metric import SUCCESS, Metric
from hylo.stats.contrast import Contrast
from hylo.stats.drops import drop_of
from hylo.stats.estimates import Estimate, Sample, stacked
from hylo.stats.intervals import Interval
from hylo.stats.ranking import Entry
from hylo.store.report import Trust, least_trusted


def method_of(card: Scorecard) -> tuple[str, int | None]:
    """A card's method and training seed. One that names none is the method of its display name."""
    tag = card.method
    return (tag.id, tag.training_seed) if tag else (card.policy, None)


class Heading(NamedTuple):
    key: str  # of its cells
    title: str
    board: BoardId
    task: str | None = None
    metric: Metric = SUCCESS


class Level(NamedTuple):
    """A method on the episodes of a variant that meet one level, and on the same episodes of the base."""

    level: float
    n: int
    mean: float
    mean_ci95: Interval | None
    clean_mean: float


class Score(NamedTuple):
    """A method's mean score on a board. It is `partial`, and has no interval, if an episode has no score."""

    mean: float
    mean_ci95: Interval | None
    partial: bool


@dataclass(frozen=True)
class Cell:
    """One method on one board or task. `rows` are the board's rows of its cards, by training seed."""

    rows: Sequence[Row]
    successes: Sample
    sample: Sample | None  # of what its board ranks by; None if that is the score, and a card lacks some
    n_unscored: int
    drop: Contrast | None = None  # from the base, in a table of variants
    levels: Sequence[Level] = ()

    @property
    def trust(self) -> Trust:
        return least_trusted(row.trust for row in self.rows)

    @property
    def mean(self) -> float | None:
        return float(self.sample.mean) if self.sample else None

    @cached_property
    def estimate(self) -> Estimate | None:
        return Estimate([self.sample]) if self.sample else None

    @property
    def ci95(self) -> Interval | None:
        return self.estimate.ci95 if self.estimate else None

    def against(self, clean: "Cell", variant: Protocol) -> "Cell":
        """With its drop and its levels, if the base has cards of the same seeds."""
        if not (self.sample and clean.sample) or self.sample.seeds != clean.sample.seeds:
            return self
        levels = []
        for level, at in level_places(variant, self.rows[0].keys).items():
            own = Estimate([self.sample.part(at)])
            levels.append(Level(level, len(at), float(own.mean), own.ci95, float(clean.sample.part(at).mean)))
        return replace(
            self, drop=drop_of(clean.sample, self.sample, self.rows[0].metric.higher_is_better), levels=levels
        )

    @cached_property
    def score(self) -> Score | None:
        """On its whole board."""
        means = [row.score_mean for row in self.rows if row.score_mean is not None]
        if not means:
            return None
        whole = _stacked([row.every_score for row in self.rows], self.successes.seeds)
        partial = any(row.n_scores < row.n_episodes for row in self.rows)
        return Score(fmean(means), Estimate([whole]).ci95 if whole else None, partial)

    def as_json(self) -> dict[str, Any]:
        found = {
            "mean": self.mean,
            "mean_ci95": self.ci95 and list(self.ci95),
            "n_seeds": len(self.rows),
            "n_solved": sum(self.successes.sums),
            "n_episodes": sum(self.successes.tried),
            "n_unscored": self.n_unscored,
            "training_seeds": list(self.successes.seeds),
            "seed_means": self.sample and self.sample.seed_means.tolist(),
        }
        if self.drop:
            levels = [
                one._asdict() | {"mean_ci95": one.mean_ci95 and list(one.mean_ci95)} for one in self.levels
            ]
            found |= {
                "drop": self.drop.difference,
                "drop_ci95": self.drop.ci95 and list(self.drop.ci95),
                "levels": levels,
            }
        return found


@dataclass
class MethodRow:
    method: str
    title: str
    record: Method | None
    boards: dict[BoardId, Cell] = field(default_factory=dict)
    cells: dict[str, Cell] = field(default_factory=dict)  # by the columns' keys
    left_out: list[Row] = field(default_factory=list)  # cards that are no further seed, or that failed
    unmatched: list[Row] = field(default_factory=list)  # in a table of variants: of seeds that a board lacks
    estimate: Estimate | None = None  # None if it has no mean, as when it lacks a board
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    tied_with_best: bool | None = None  # None without a rank, or without a test that could tell

    @cached_property
    def rows(self) -> list[Row]:
        return [row for cell in self.boards.values() for row in cell.rows]

    @property
    def n_seeds(self) -> int:
        """The fewest that it has on any of its boards."""
        return min(len(cell.rows) for cell in self.boards.values())

    @property
    def most_seeds(self) -> int:
        return max(len(cell.rows) for cell in self.boards.values())

    @property
    def trained(self) -> bool:
        return self.record is None or self.record.trained

    @property
    def mean(self) -> float | None:
        return float(self.estimate.mean) if self.estimate else None

    @property
    def mean_ci95(self) -> Interval | None:
        return self.estimate.ci95 if self.estimate else None

    @property
    def seed_means(self) -> list[float]:
        """Over its boards. Empty unless they have the same seeds."""
        if not (self.estimate and self.estimate.same_seeds):
            return []
        return list(map(fmean, zip(*(one.seed_means.tolist() for one in self.estimate.samples), strict=True)))

    @property
    def n_unscored(self) -> int:
        return sum(row.n_unscored for row in self.rows)

    @property
    def privileged(self) -> bool:
        return any(row.card.evidence.privileged for row in self.rows)

    @property
    def imported(self) -> bool:
        return any(row.card.evidence.imported is not None for row in self.rows)

    @property
    def trust(self) -> Trust:
        """That of the least trusted of the cards that count."""
        return least_trusted(row.trust for row in self.rows)

    @property
    def failed(self) -> bool:
        return any(row.failed for row in self.rows)

    def entry(self, estimate: Estimate | None, boards: Iterable[BoardId]) -> Entry:
        """For a ranking of this estimate over these boards."""
        starts = [starts_of(*self.boards[board].rows) if estimate else [] for board in boards]
        return Entry(estimate, starts=starts)

    def mixes_policies(self, boards: Iterable[BoardId]) -> bool:
        """Whether a seed has other weights, code or params on some of these boards."""
        first: dict[int | None, Scorecard] = {}
        cells = (self.boards[board] for board in boards if board in self.boards)
        cards = (pair for cell in cells for pair in zip(cell.successes.seeds, cell.rows, strict=True))
        return any(not same_policy(one.card, first.setdefault(seed, one.card)) for seed, one in cards)

    def score_on(self, column: Heading) -> Score | None:
        return self.boards[column.board].score if column.board in self.boards else None

    def as_json(self, scored: Sequence[Heading], verified: bool) -> dict[str, Any]:
        scores = {column.key: score for column in scored if (score := self.score_on(column))}

        def trust(one: Cell | MethodRow) -> dict[str, str]:
            return {"trust": one.trust.standing} if verified else {}

        return {
            "method": self.method,
            "title": self.title,
            "n_seeds": self.n_seeds,
            "cells": {key: cell.as_json() | trust(cell) for key, cell in self.cells.items()},
            "mean": self.mean,
            "mean_ci95": self.mean_ci95 and list(self.mean_ci95),
            "scores": {
                key: score._asdict() | {"mean_ci95": score.mean_ci95 and list(score.mean_ci95)}
                for key, score in scores.items()
            },
            "rank": self.rank,
            "rank_range": self.rank_range and list(self.rank_range),
            "tied_with_best": self.tied_with_best,
            "n_unscored": self.n_unscored,
            "privileged": self.privileged,
            "imported": self.imported,
        } | trust(self)


def method_rows(boards: Sequence[Board], records: Mapping[str, Method], same_seeds: bool) -> list[MethodRow]:
    """In the order of the boards' own rows, which settles ties.

    With `same_seeds`, a method keeps only the seeds that it has on all its boards, if there are any.
    """
    cards: dict[str, dict[Board, list[tuple[int | None, Row]]]] = defaultdict(lambda: defaultdict(list))
    for board in boards:
        for row in board.rows:
            if row.n_episodes:
                method, seed = method_of(row.card)
                cards[method][board].append((seed, row))
    titles = method_titles(cards, records)
    rows = []
    for method, found in cards.items():
        rows.append(entry := MethodRow(method, titles[method], records.get(method)))
        # A stranger's failed card must not cost the method that it names its rank.
        any_sound = not all(row.failed for entries in found.values() for _, row in entries)
        chosen = {}
        for board, entries in found.items():
            kept = _one_a_seed([(seed, row) for seed, row in entries if not (row.failed and any_sound)])
            entry.left_out += [row for seed, row in entries if kept.get(seed) is not row]
            if kept:
                chosen[board] = kept
        seeds = [set(kept) for board, kept in chosen.items() if not board.rules.probe]
        common = set.intersection(*seeds) if same_seeds and seeds else set()
        for board, kept in chosen.items():
            matched = {seed: row for seed, row in kept.items() if seed in common} or kept
            entry.unmatched += [row for seed, row in kept.items() if seed not in matched]
            entry.boards[board.info.id] = _cell(matched)
    return rows


def method_titles(methods: Iterable[str], records: Mapping[str, Method]) -> dict[str, str]:
    """Each one's record's, or else its id. No two are the same."""
    titles = {method: (method in records and records[method].title) or method for method in methods}
    times = Counter(titles.values())
    return {
        method: f"{title} ({method})" if times[title] > 1 and title != method else title
        for method, title in titles.items()
    }


def _one_a_seed(entries: list[tuple[int | None, Row]]) -> dict[int | None, Row]:
    """The newest card of each seed. One without a seed may be any of the others again, so it gives way."""
    by_age = sorted(entries, key=lambda entry: (entry[0] or 0, entry[1].card.created_at or 0, entry[1].path))
    return {seed: row for seed, row in by_age if seed is not None} or dict(by_age)


def _cell(kept: Mapping[int | None, Row]) -> Cell:
    rows, seeds = list(kept.values()), list(kept)
    successes = stacked([row.successes for row in rows], seeds)
    sample = successes if rows[0].metric.binary else _stacked([row.sample for row in rows], seeds)
    return Cell(rows, successes, sample, sum(row.n_unscored for row in rows))


def _stacked(samples: Sequence[Sample | None], seeds: Sequence[int | None]) -> Sample | None:
    known = list(filter(None, samples))
    return stacked(known, seeds) if len(known) == len(seeds) else None


def task_cell(whole: Cell, board: Board, at: list[int]) -> Cell | None:
    """The cell of one task. None if a card that is rated on its own trials has none of that task."""
    keys = [board.keys[place] for place in at]
    own = [
        [key for key in keys if key in row.card.episodes] if board.own_trials else keys for row in whole.rows
    ]
    if not all(own):
        return None
    unscored = sum(
        list(map(row.card.episodes.get, tried)).count(None)
        for row, tried in zip(whole.rows, own, strict=True)
        if row.n_unscored
    )
    successes = replace(whole.successes.part(at), tried=list(map(len, own)))
    sample = successes if whole.sample is whole.successes else whole.sample and whole.sample.part(at)
    return Cell(whole.rows, successes, sample, unscored)
