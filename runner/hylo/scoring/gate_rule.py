"""The gate's rule: a sequential McNemar test on paired episodes, and two vetoes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hylo import stats
from hylo.core.environment import task_of
from hylo.core.text import p_text

MAX_INTERVENTIONS_RISE = 1.0
MAX_FALL_PERCENT = 15

Decision = Literal["promote", "reject", "veto"]
GateResult = dict[str, Any]


class LookOutcomes(NamedTuple):
    """What one policy did in one look."""

    episodes: Mapping[str, float | None]
    interventions: float | None  # in all; None where a card does not tell


def level(look: int, looks: int, alpha: float) -> float:
    """The share of `alpha` that a look spends. The shares add up to it, and so bound false promotions."""
    return alpha * ((look**3 - (look - 1) ** 3) / looks**3)


def decide(rounds: Iterable[tuple[LookOutcomes, LookOutcomes]], looks: int, alpha: float) -> GateResult:
    """Take looks from `rounds`, each the candidate's and the baseline's results, until one decides."""
    total = _Total()
    history = []
    for look, (candidate, baseline) in zip(range(1, looks + 1), rounds, strict=False):
        total.add(candidate, baseline)
        counts, spent = total.overall, level(look, looks, alpha)
        p = float(stats.mcnemar(counts.candidate_wins, counts.parent_wins))
        history.append({"look": look, **vars(counts), "level": spent, "p_value": p})
        leads = counts.candidate_wins > counts.parent_wins
        if p <= spent or not leads:
            break

    vetoes, warnings = total.objections()
    score = f"{counts.candidate_wins} to {counts.parent_wins} on the episodes that only one solved"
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

    def add(self, ours: float | None, theirs: float | None) -> None:
        self.n_pairs += 1
        self.candidate_solved += ours == 1
        self.baseline_solved += theirs == 1
        self.candidate_wins += ours == 1 != theirs
        self.parent_wins += theirs == 1 != ours
        self.candidate_unscored += ours is None
        self.baseline_unscored += theirs is None


@dataclass
class _Total:
    """All pairs so far."""

    overall: _Counts = field(default_factory=_Counts)
    tasks: dict[str, _Counts] = field(default_factory=dict)
    more_interventions: float | None = 0

    def add(self, candidate: LookOutcomes, baseline: LookOutcomes) -> None:
        for key, ours in candidate.episodes.items():
            for counts in (self.overall, self.tasks.setdefault(task_of(key), _Counts())):
                counts.add(ours, baseline.episodes[key])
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
            if 100 * (counts.baseline_solved - counts.candidate_solved) > MAX_FALL_PERCENT * counts.n_pairs:
                p = float(stats.mcnemar(counts.parent_wins, counts.candidate_wins))
                fall = (
                    f"success on {task} falls from {counts.baseline_solved} to {counts.candidate_solved} "
                    f"of {counts.n_pairs} (p = {p_text(p)})"
                )
                if p <= stats.ALPHA:
                    vetoes.append(fall)
                else:
                    warnings.append(f"{fall}, which could be chance")
        unscored = {"candidate": self.overall.candidate_unscored, "baseline": self.overall.baseline_unscored}
        for side, count in unscored.items():
            if count:
                warnings.append(f"{count} of the {side}'s {n} episodes are unscored, and count as unsolved")
        return vetoes, warnings
