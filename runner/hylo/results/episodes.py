"""One checkpoint's episodes, counted by a board's rules. They come from a card, or from a live run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import task_of
from hylo.core.record import OUTCOMES, Record
from hylo.core.scorecard import Evidence
from hylo.results.metric import SCORE, SUCCESS, Metric, metric_of
from hylo.stats.estimates import Estimate, Ints, Sample, strata_of
from hylo.stats.intervals import Interval, success_ci95

_NOT_TRIED = -1


@dataclass(frozen=True)
class Rules:
    """What checkpoints are set against each other on."""

    keys: Sequence[str]
    metric: Metric = SUCCESS
    has_success: bool = True
    probe: bool = False  # it takes an input away, so it ranks nobody
    own_trials: bool = False  # each card is rated on those of `keys` that it has

    @classmethod
    def of(cls, protocol: Protocol | None, keys: Sequence[str], **more: bool) -> Self:
        return cls(keys, metric_of(protocol), protocol is None or protocol.has_success, **more)

    @cached_property
    def strata(self) -> Ints | None:
        return None if self.own_trials else strata_of(list(map(task_of, self.keys)))


class Episodes:
    """An unscored or missing episode is unsolved, and has no score."""

    def __init__(self, outcomes: Mapping[str, float | None], evidence: Evidence, rules: Rules) -> None:
        self.outcomes, self.evidence, self.rules, self.metric = outcomes, evidence, rules, rules.metric
        self.keys = keys = list(outcomes) if rules.own_trials else rules.keys
        self.paired = evidence.paired and not rules.own_trials
        found = list(map(outcomes.get, keys))
        solved = [key for key, outcome in zip(keys, found, strict=True) if outcome]
        self.n_episodes, self.n_solved, self.n_unscored = len(keys), len(solved), found.count(None)
        self.steps_mean, self.solved_steps_mean = _mean(evidence.steps, keys), _mean(evidence.steps, solved)
        scores = self.scores.values()
        self.n_scores, self.score_mean = len(scores), math.fsum(scores) / len(scores) if scores else None

    @classmethod
    def played(cls, records: Iterable[Record], rules: Rules, privileged: bool = False) -> "Episodes":
        every = {record.key: record for record in records}
        evidence = Evidence(
            steps={key: record.steps for key, record in every.items()},
            status={key: record.status for key, record in every.items()},
            interventions={key: record.interventions for key, record in every.items()},
            scores={key: record.score for key, record in every.items() if record.score is not None},
            privileged=privileged,
        )
        return Episodes({key: OUTCOMES[record.status] for key, record in every.items()}, evidence, rules)

    @property
    def scores(self) -> dict[str, float]:
        """Of the episodes that have one. By a measure, they are its values."""
        if not (scores := self.metric.scores(self.evidence)):
            return {}
        return {key: scores[key] for key in self.keys if key in scores and self.outcomes.get(key) is not None}

    @cached_property
    def successes(self) -> Sample:
        absent = repeat(_NOT_TRIED if self.rules.own_trials else None)
        found = np.array([list(map(self.outcomes.get, self.rules.keys, absent))], np.float64)
        unscored = np.isnan(found) if self.n_unscored else None
        return Sample(found == 1, [None], [self.n_episodes], self.rules.strata, self.paired, unscored)

    @cached_property
    def every_score(self) -> Sample | None:
        if self.rules.own_trials or not 0 < self.n_episodes == self.n_scores:
            return None
        return Sample.of_scores(list(self.scores.values()), self.rules.strata)

    @cached_property
    def sample(self) -> Sample | None:
        """Of the metric. None if its mean could mislead, and so is neither ranked nor tested.

        No score can stand in for an unscored episode. Where steps cost reward, an abort raises the return.
        """
        if self.metric.binary:
            return self.successes
        aborted = "safety_abort" in map(self.evidence.status.get, self.keys)
        return self.every_score if self.paired and not aborted else None

    @property
    def lacks_scores(self) -> bool:
        return self.sample is None

    @cached_property
    def estimate(self) -> Estimate | None:
        return Estimate([self.sample]) if self.sample else None

    @cached_property
    def mean(self) -> float | None:
        return float(self.sample.mean) if self.sample and self.n_episodes else None

    @property
    def mean_ci95(self) -> Interval | None:
        return self.estimate.ci95 if self.estimate else None

    @property
    def success_mean(self) -> float | None:
        return self.n_solved / self.n_episodes if self.n_episodes and self.rules.has_success else None

    @property
    def success_ci95(self) -> Interval | None:
        return success_ci95(self.n_solved, self.n_episodes) if self.rules.has_success else None

    @cached_property
    def interventions_mean(self) -> float | None:
        if (counts := self.evidence.interventions) is None or not self.keys:
            return None
        return sum(map(counts.get, self.keys, repeat(0))) / self.n_episodes

    @property
    def score_text(self) -> str:
        return score_text(self.score_mean, self.n_scores, self.n_episodes)

    @property
    def order(self) -> tuple[float, float, float]:
        """Lower is better: by the metric, then by the score, then by the steps of the solved episodes."""
        # A mean that leaves episodes out may leave out the hard ones, so it wins no tie. Nor does an abort.
        doubtful = self.n_scores < self.n_episodes or "safety_abort" in self.evidence.status.values()
        score = -math.inf if self.score_mean is None or doubtful else self.score_mean
        steps = math.inf if self.solved_steps_mean is None else self.solved_steps_mean
        return math.inf if self.lacks_scores else -(self.mean or 0.0), -score, steps

    def as_json(self) -> dict[str, Any]:
        return {
            "success_mean": self.success_mean,
            "success_ci95": self.success_ci95 and list(self.success_ci95),
            "steps_mean": self.steps_mean,
            "solved_steps_mean": self.solved_steps_mean,
            "safety_interventions_mean": self.interventions_mean,
            "n_episodes": self.n_episodes,
            "n_scored": self.n_episodes - self.n_unscored,
            "n_unscored": self.n_unscored,
            "n_solved": self.n_solved,
            "score_mean": self.score_mean,
            "n_scores": self.n_scores,
        }

    def interval_json(self) -> dict[str, Any]:
        return {f"{self.metric.kind}_ci95": self.mean_ci95 and list(self.mean_ci95)}


def score_text(mean: float | None, n_scores: int, n_episodes: int) -> str:
    """A mean score, which says so if it leaves episodes out."""
    whole = mean is None or n_scores == n_episodes
    return SCORE.figure(mean) + ("" if whole else f" (only {n_scores} of {n_episodes} episodes)")


def _mean(steps: Mapping[str, int], keys: Sequence[str]) -> float | None:
    """None unless the card gives every one: it could leave out its slow episodes."""
    if not keys or not all(map(steps.__contains__, keys)):
        return None
    return sum(map(steps.__getitem__, keys)) / len(keys)
