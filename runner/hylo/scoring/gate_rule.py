"""The gate's rule: a sequential test on paired episodes, of success or of the score, and two vetoes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import fsum
from typing import Any, Literal, NamedTuple

from hylo.core.environment import task_of
from hylo.core.text import p_text
from hylo.results.episodes import Episodes
from hylo.results.metric import SCORE, SUCCESS, Metric
from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Sample
from hylo.stats.pair_tests import contrast
from hylo.stats.significance import ALPHA, mcnemar

MAX_INTERVENTIONS_RISE = 1.0
MAX_FALL_PERCENT = 15

Decision = Literal["promote", "reject", "veto"]


class LookOutcomes(NamedTuple):
    """What one policy did in one look."""

    episodes: Mapping[str, float | None]
    interventions: float | None  # in all; None where a card does not tell
    scores: Mapping[str, float] = {}  # of the episodes that are scored, and were not aborted

    @classmethod
    def of(cls, run: Episodes, interventions_mean: float | None = None) -> "LookOutcomes":
        """`interventions_mean` stands in where the episodes do not tell their own."""
        mean = interventions_mean if run.interventions_mean is None else run.interventions_mean
        status = run.evidence.status
        return cls(
            {key: run.outcomes.get(key) for key in run.keys},
            None if mean is None else mean * run.n_episodes,
            {key: score for key, score in run.scores.items() if status.get(key) != "safety_abort"},
        )


def level(look: int, looks: int, alpha: float) -> float:
    """The share of `alpha` that a look spends. The shares add up to it, and so bound false promotions."""
    return alpha * ((look**3 - (look - 1) ** 3) / looks**3)


def decide(
    rounds: Iterable[tuple[LookOutcomes, LookOutcomes]], looks: int, alpha: float, metric: Metric = SUCCESS
) -> dict[str, Any]:
    """Take looks from `rounds`, each the candidate's and the baseline's results, until one decides."""
    total = _Total(_Counts if metric.binary else _Scores)
    history = []
    for look, (candidate, baseline) in zip(range(1, looks + 1), rounds, strict=False):
        total.add(candidate, baseline)
        counts, spent = total.overall, level(look, looks, alpha)
        p, leads = counts.p_value, counts.leads
        history.append({"look": look, **counts.as_json(), "level": spent, "p_value": p})
        if p <= spent or not leads:
            break

    vetoes, warnings = total.objections()
    score = counts.grounds
    when = f" at look {look} of {looks}" if looks > 1 else ""
    decision: Decision = "reject"
    if not leads:
        reason = f"the candidate does not lead{when} ({score})"
    elif p > spent:
        reason = f"the candidate's lead could be chance{when} ({score}, p = {p_text(p)} > {spent:.3g})"
    else:
        decision = "veto" if vetoes else "promote"
        reason = f"the candidate is ahead{when} ({score}, p = {p_text(p)} ≤ {spent:.3g})"
        reason += f", but {' and '.join(vetoes)}" if vetoes else ""
    return {
        "decision": decision,
        "reason": reason,
        "alpha": alpha,
        "max_looks": looks,
        "looks": history,
        "vetoes": vetoes,
        "warnings": warnings,
    }


@dataclass
class _Counts:
    n_pairs: int = 0
    candidate_solved: int = 0
    baseline_solved: int = 0
    candidate_wins: int = 0
    parent_wins: int = 0
    candidate_unscored: int = 0
    baseline_unscored: int = 0

    def add(self, key: str, candidate: LookOutcomes, baseline: LookOutcomes) -> None:
        ours, theirs = candidate.episodes[key], baseline.episodes[key]
        self.n_pairs += 1
        self.candidate_solved += ours == 1
        self.baseline_solved += theirs == 1
        self.candidate_wins += ours == 1 != theirs
        self.parent_wins += theirs == 1 != ours
        self.candidate_unscored += ours is None
        self.baseline_unscored += theirs is None

    @property
    def p_value(self) -> float:
        return float(mcnemar(self.candidate_wins, self.parent_wins))

    @property
    def leads(self) -> bool:
        return self.candidate_wins > self.parent_wins

    @property
    def grounds(self) -> str:
        return f"{self.candidate_wins} to {self.parent_wins} on the episodes that only one solved"

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def fall(self, task: str) -> tuple[str, float] | None:
        """If the candidate is far behind: that in words, and its one-sided p."""
        ours, theirs = self.candidate_solved, self.baseline_solved
        if 100 * (theirs - ours) <= MAX_FALL_PERCENT * self.n_pairs:
            return None
        text = f"success on {task} falls from {theirs} to {ours} of {self.n_pairs}"
        return text, float(mcnemar(self.parent_wins, self.candidate_wins))

    def cautions(self) -> Iterator[str]:
        for side, count in (("candidate", self.candidate_unscored), ("baseline", self.baseline_unscored)):
            if count:
                yield f"{count} of the {side}'s {self.n_pairs} episodes are unscored, and count as unsolved"


@dataclass
class _Scores:
    """The same by the paired t test. No score can stand in for an episode that has none."""

    n_pairs: int = 0
    candidate_unscored: int = 0
    baseline_unscored: int = 0
    ours: list[float] = field(default_factory=list)  # of the episodes that both scored
    theirs: list[float] = field(default_factory=list)

    def add(self, key: str, candidate: LookOutcomes, baseline: LookOutcomes) -> None:
        self.n_pairs += 1
        self.candidate_unscored += key not in candidate.scores
        self.baseline_unscored += key not in baseline.scores
        if key in candidate.scores and key in baseline.scores:
            self.ours.append(candidate.scores[key])
            self.theirs.append(baseline.scores[key])

    @property
    def p_value(self) -> float:
        return 1.0 if self.candidate_unscored else self._test.p_first

    @property
    def leads(self) -> bool:
        return not self.candidate_unscored and fsum(self.ours) > fsum(self.theirs)

    @property
    def grounds(self) -> str:
        if count := self.candidate_unscored:
            return f"{count} of its episodes are unscored or were aborted, so it has no mean score"
        return "a mean score of {} against {}".format(*map(SCORE.figure, self._means))

    def as_json(self) -> dict[str, Any]:
        counts = {key: getattr(self, key) for key in ("n_pairs", "candidate_unscored", "baseline_unscored")}
        return counts | dict(zip(("candidate_score", "baseline_score"), self._means, strict=True))

    def fall(self, task: str) -> tuple[str, float] | None:
        ours, theirs = self._means
        if ours is None or theirs is None or 100 * (theirs - ours) <= MAX_FALL_PERCENT * abs(theirs):
            return None
        text = f"the mean score on {task} falls from {SCORE.figure(theirs)} to {SCORE.figure(ours)}"
        return text, self._test.p_second

    def cautions(self) -> Iterator[str]:
        if count := self.baseline_unscored:
            yield f"{count} of the baseline's {self.n_pairs} episodes are unscored or aborted, and left out"

    @property
    def _test(self) -> Contrast:
        return contrast(Sample.of_scores(self.ours), Sample.of_scores(self.theirs))

    @property
    def _means(self) -> list[float | None]:
        return [fsum(scores) / len(scores) if scores else None for scores in (self.ours, self.theirs)]


class _Total:
    """All pairs so far."""

    def __init__(self, tally: Callable[[], _Counts | _Scores]) -> None:
        self.overall = tally()
        self.tasks: dict[str, _Counts | _Scores] = defaultdict(tally)
        self.more_interventions: float | None = 0

    def add(self, candidate: LookOutcomes, baseline: LookOutcomes) -> None:
        for key in candidate.episodes:
            for counts in (self.overall, self.tasks[task_of(key)]):
                counts.add(key, candidate, baseline)
        if (
            self.more_interventions is None
            or candidate.interventions is None
            or baseline.interventions is None
        ):
            self.more_interventions = None
        else:
            self.more_interventions += candidate.interventions - baseline.interventions

    def objections(self) -> tuple[list[str], list[str]]:
        """The vetoes and the warnings."""
        vetoes, warnings, n = list[str](), list[str](), self.overall.n_pairs
        if self.more_interventions is None:
            warnings.append(
                "a card does not count its safety interventions, so the safety veto was not applied"
            )
        elif round(self.more_interventions, 6) > MAX_INTERVENTIONS_RISE * n:
            vetoes.append(
                f"interventions rise by {self.more_interventions / n:.2f} an episode "
                f"(the limit is {MAX_INTERVENTIONS_RISE})"
            )
        for task, counts in self.tasks.items():
            if found := counts.fall(task):
                fall = f"{found[0]} (p = {p_text(found[1])})"
                if found[1] <= ALPHA:
                    vetoes.append(fall)
                else:
                    warnings.append(f"{fall}, which could be chance")
        return vetoes, [*warnings, *self.overall.cautions()]
