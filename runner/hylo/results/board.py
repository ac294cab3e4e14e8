"""A board: the cards of one protocol digest, ranked from their episodes alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hylo.catalogue.catalogue import BoardInfo
from hylo.catalogue.folder import BoardStatus
from hylo.core.scorecard import Scorecard
from hylo.stats import success_ci95
from hylo.stats.matrix import Matrix


@dataclass(frozen=True)
class Row:
    """One card over the board's episodes, where an unscored or missing episode is unsolved."""

    card: Scorecard
    path: Path
    n_episodes: int
    n_solved: int
    n_unscored: int
    steps_mean: float | None
    solved_steps_mean: float | None
    interventions_mean: float | None

    @property
    def success_mean(self) -> float | None:
        return self.n_solved / self.n_episodes if self.n_episodes else None

    @property
    def success_ci95(self) -> tuple[float, float] | None:
        return success_ci95(self.n_solved, self.n_episodes)


class Board:
    """`rows` are in the board's order; `ranks`, `rank_ranges` and `matrix` are indexed alike."""

    def __init__(self, cards: Mapping[Path, Scorecard], info: BoardInfo) -> None:
        self.protocol, self.version, self.digest = info.id
        self.info, self.keys = info, info.keys
        self.rows = sorted((_row(card, path, self.keys) for path, card in cards.items()), key=_order)

    @property
    def retired(self) -> bool:
        return self.info.status is BoardStatus.RETIRED

    @cached_property
    def matrix(self) -> Matrix:
        outcomes = np.array([list(map(row.card.episodes.get, self.keys)) for row in self.rows], np.float32)
        ranked = np.array([rank is not None for rank in self.ranks])
        return Matrix(outcomes, ranked, np.array([row.card.paired for row in self.rows]))

    @cached_property
    def ranks(self) -> list[int | None]:
        """Equal counts share a rank. A privileged card has none."""
        first: dict[int, int] = {}
        for place, row in enumerate((row for row in self.rows if not row.card.evidence.privileged), 1):
            first.setdefault(row.n_solved, place)
        return [None if row.card.evidence.privileged else first[row.n_solved] for row in self.rows]

    @cached_property
    def rank_ranges(self) -> list[tuple[int, int] | None]:
        n, beats = int(self.matrix.ranked.sum()), self.matrix.established
        spans = zip((1 + beats.sum(axis=0)).tolist(), (n - beats.sum(axis=1)).tolist(), strict=True)
        return [None if rank is None else span for rank, span in zip(self.ranks, spans, strict=True)]

    def as_json(self) -> dict[str, Any]:
        rows = [
            {
                "policy": row.card.policy,
                "rank": rank,
                "rank_range": span and list(span),
                "success_mean": row.success_mean,
                "success_ci95": row.success_ci95 and list(row.success_ci95),
                "steps_mean": row.steps_mean,
                "solved_steps_mean": row.solved_steps_mean,
                "safety_interventions_mean": row.interventions_mean,
                "n_episodes": row.n_episodes,
                "n_scored": row.n_episodes - row.n_unscored,
                "n_unscored": row.n_unscored,
                "n_solved": row.n_solved,
                "privileged": row.card.evidence.privileged,
                "imported": row.card.evidence.imported is not None,
            }
            for row, rank, span in zip(self.rows, self.ranks, self.rank_ranges, strict=True)
        ]
        return {
            "protocol": self.protocol,
            "version": self.version,
            "digest": self.digest,
            "status": self.info.status.value,
            "rows": rows,
        }


def _row(card: Scorecard, path: Path, keys: Sequence[str]) -> Row:
    outcomes = list(map(card.episodes.get, keys))
    solved = [key for key, outcome in zip(keys, outcomes, strict=True) if outcome]
    steps, counts = card.evidence.steps, card.evidence.interventions
    interventions = (
        None if counts is None or not keys else sum(counts.get(key, 0) for key in keys) / len(keys)
    )
    means = _mean(steps, keys), _mean(steps, solved), interventions
    return Row(card, path, len(keys), len(solved), outcomes.count(None), *means)


def _mean(steps: Mapping[str, int], keys: Sequence[str]) -> float | None:
    """None unless the card gives every one: it could leave out its slow episodes."""
    if not keys or not all(map(steps.__contains__, keys)):
        return None
    return sum(map(steps.__getitem__, keys)) / len(keys)


def _order(row: Row) -> tuple[int, float, str, Path]:
    steps = np.inf if row.solved_steps_mean is None else row.solved_steps_mean
    return -row.n_solved, steps, row.card.policy, row.path
