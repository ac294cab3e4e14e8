"""A board: the cards of one protocol digest, ranked from their episodes alone."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from hylo.catalogue.catalogue import BoardInfo
from hylo.catalogue.folder import BoardStatus
from hylo.catalogue.protocol import Protocol
from hylo.core.digest import digest
from hylo.core.environment import task_of
from hylo.core.scorecard import Scorecard
from hylo.results.importers.settings import judged_by_person, on_own_trials
from hylo.results.samples import has_every_score, score_sample, scores_of, task_strata
from hylo.results.scale import SCORE, SUCCESS, Scale
from hylo.stats import success_ci95
from hylo.stats.estimates import Estimate, Interval
from hylo.stats.matrix import Matrix, ScoreMatrix
from hylo.store.report import UNVERIFIED, Report, Trust

PROBE = "A probe takes an input away to see whether a policy needs it, so it ranks nobody"
LACKS_SCORES = (
    "Ranks go by the mean score, and one of its episodes is unscored or was aborted, so it has no rank"
)


class Rules(NamedTuple):
    """What a board's protocol says of its ranking."""

    scale: Scale = SUCCESS
    has_success: bool = True
    probe: bool = False  # it takes an input away, so it ranks nobody

    @classmethod
    def of(cls, protocol: Protocol | None, probe: bool = False) -> Self:
        if protocol is None:
            return cls()
        return cls(SCORE if protocol.rank_by == "score" else SUCCESS, protocol.has_success, probe)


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
    score_mean: float | None  # over the `n_scores` episodes that have a score
    n_scores: int
    keys: Sequence[str]  # the board's episodes, or the card's own on a board of `own_trials`
    trust: Trust
    starts: str | None  # rows are comparable only if theirs are equal, or unknown
    rules: Rules

    @property
    def failed(self) -> bool:
        return self.trust.status == "failed"

    @property
    def claim(self) -> tuple[float | None, int] | None:
        """Where `verify`'s own run took the card's place: the card's mean, and how many episodes differ."""
        if not (run := self.trust.own_run) or run.n_differing is None:
            return None
        by_score = self.rules.scale.by_score
        return run.card_score_mean if by_score else run.card_solved / run.n_episodes, run.n_differing

    @cached_property
    def lacks_scores(self) -> bool:
        """Its board ranks by score, and its own mean cannot be ranked or tested."""
        return self.rules.scale.by_score and not has_every_score(self.card, self.keys)

    @property
    def why_unranked(self) -> str | None:
        """A sentence without its full stop. None if it has a rank."""
        if self.failed:
            return "It failed its check, so it is not ranked"
        if self.card.evidence.privileged:
            return "It read the simulator's hidden state, so it is shown for reference, not ranked"
        if self.rules.probe:
            return PROBE
        return LACKS_SCORES if self.lacks_scores else None

    @property
    def ranked(self) -> bool:
        return self.why_unranked is None

    @property
    def mean(self) -> float | None:
        """What its board ranks by."""
        if self.rules.scale.by_score:
            return None if self.lacks_scores else self.score_mean
        return self.success_mean

    @cached_property
    def mean_ci95(self) -> Interval | None:
        if not self.rules.scale.by_score:
            return self.success_ci95
        if self.lacks_scores:
            return None
        return Estimate([score_sample([self.card], [None], self.keys, task_strata(self.keys))]).ci95

    @property
    def score_is_partial(self) -> bool:
        """Such a mean may leave out the hard episodes, so it must say so, and wins no tie."""
        return 0 < self.n_scores < self.n_episodes

    @property
    def success_mean(self) -> float | None:
        return self.n_solved / self.n_episodes if self.n_episodes and self.rules.has_success else None

    @property
    def success_ci95(self) -> tuple[float, float] | None:
        return success_ci95(self.n_solved, self.n_episodes) if self.rules.has_success else None


class Board:
    """`rows` are in the board's order; `ranks`, `rank_ranges` and `matrix` are indexed alike.

    By `verify`'s `report`, a card that failed comes last, has no rank, and takes no part in the correction,
    and the starts that were played count in place of those that a card states.
    A table by a measure gives its `scale`, in place of the protocol's.
    """

    def __init__(
        self,
        cards: Mapping[Path, Scorecard],
        info: BoardInfo,
        report: Report | None = None,
        scale: Scale | None = None,
    ) -> None:
        self.protocol, self.version, self.digest = info.id
        self.info, self.keys, self.report = info, info.keys, report
        rules = Rules.of(info.protocol, info.probe)
        self.scale = scale or rules.scale
        self.rules = rules._replace(scale=self.scale)
        self.tasks_left_out: list[str] = []  # those without the measure that it ranks by
        self.judged_by_person = judged_by_person(cards.values())
        self.own_trials = on_own_trials(cards.values())
        if self.own_trials:
            self.keys = list({key: None for card in cards.values() for key in card.episodes})
        rows = (
            _row(
                card,
                path,
                list(card.episodes) if self.own_trials else self.keys,
                trust := report.entry(path) if report else UNVERIFIED,
                trust.starts or starts_of(card, self.own_trials),
                self.rules,
            )
            for path, card in cards.items()
        )
        self.rows = sorted(rows, key=_order)

    @property
    def retired(self) -> bool:
        return self.info.status is BoardStatus.RETIRED

    @cached_property
    def start_groups(self) -> list[list[Row]]:
        """The rows that record `starts`, grouped by it, the largest group first. Failed rows are left out."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            if row.starts and not row.failed:
                groups.setdefault(row.starts, []).append(row)
        return sorted(groups.values(), key=len, reverse=True)

    @property
    def starts_differ(self) -> bool:
        return len(self.start_groups) > 1

    @cached_property
    def matrix(self) -> Matrix:
        ranked, starts = np.array([row.ranked for row in self.rows]), [row.starts for row in self.rows]
        if self.scale.by_score:
            scores = ({} if row.lacks_scores else row.card.evidence.scores for row in self.rows)
            return ScoreMatrix(
                np.array([list(map(one.get, self.keys)) for one in scores], np.float64), ranked, starts
            )
        outcomes = np.array([list(map(row.card.episodes.get, self.keys)) for row in self.rows], np.float32)
        return Matrix(
            outcomes,
            ranked,
            np.array([row.card.paired and not self.own_trials for row in self.rows]),
            starts,
            [row.n_episodes for row in self.rows],
        )

    @cached_property
    def ranks(self) -> list[int | None]:
        """Equal means share a rank."""
        first: dict[float, int] = {}
        for place, row in enumerate((row for row in self.rows if row.ranked), 1):
            first.setdefault(row.mean or 0.0, place)
        return [first[row.mean or 0.0] if row.ranked else None for row in self.rows]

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
                "score_mean": row.score_mean,
                "n_scores": row.n_scores,
                "starts": row.starts,
                "privileged": row.card.evidence.privileged,
                "imported": row.card.evidence.imported is not None,
            }
            | ({"score_ci95": row.mean_ci95 and list(row.mean_ci95)} if self.scale.by_score else {})
            | ({"trust": row.trust.standing} if self.report else {})
            | dict(zip(("card_mean", "n_differing"), row.claim or (), strict=False))
            for row, rank, span in zip(self.rows, self.ranks, self.rank_ranges, strict=True)
        ]
        return {
            "protocol": self.protocol,
            "version": self.version,
            "digest": self.digest,
            "status": self.info.status.value,
            "starts_differ": self.starts_differ,
            "judged_by_person": self.judged_by_person,
            "own_trials": self.own_trials,
            "rank_by": None if self.rules.probe else self.scale.title.lower(),
            "rows": rows,
        }


def _row(
    card: Scorecard, path: Path, keys: Sequence[str], trust: Trust, starts: str | None, rules: Rules
) -> Row:
    outcomes = list(map(card.episodes.get, keys))
    solved = [key for key, outcome in zip(keys, outcomes, strict=True) if outcome]
    steps, counts = card.evidence.steps, card.evidence.interventions
    interventions = (
        None if counts is None or not keys else sum(counts.get(key, 0) for key in keys) / len(keys)
    )
    means = _mean(steps, keys), _mean(steps, solved), interventions
    scores = list(scores_of(card, keys).values())
    score = math.fsum(scores) / len(scores) if scores else None
    totals = len(keys), len(solved), outcomes.count(None)
    return Row(card, path, *totals, *means, score, len(scores), keys, trust, starts, rules)


def starts_of(card: Scorecard, own_trials: bool) -> str | None:
    """A hash of its first states, or on its own trials of their proportions by task."""
    if not own_trials:
        return card.evidence.starts
    # Whoever tries the easy task more often solves more.
    counts = Counter(map(task_of, card.episodes))
    unit = math.gcd(*counts.values())
    return digest({task: count // unit for task, count in counts.items()}) if counts else None


def _mean(steps: Mapping[str, int], keys: Sequence[str]) -> float | None:
    """None unless the card gives every one: it could leave out its slow episodes."""
    if not keys or not all(map(steps.__contains__, keys)):
        return None
    return sum(map(steps.__getitem__, keys)) / len(keys)


def _order(row: Row) -> tuple[bool, float, float, float, str, Path]:
    # Where every step costs reward, a policy could raise its return by aborting early.
    doubtful = row.score_is_partial or "safety_abort" in row.card.evidence.status.values()
    score = -np.inf if row.score_mean is None or doubtful else row.score_mean
    steps = np.inf if row.solved_steps_mean is None else row.solved_steps_mean
    mean = -np.inf if row.mean is None and row.rules.scale.by_score else row.mean or 0.0
    return row.failed, -mean, -score, steps, row.card.policy, row.path
