"""What `compare` says of two cards, as JSON and in words."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hylo.catalogue.protocol import Protocol
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text
from hylo.results.board import Row
from hylo.results.episodes import Rules
from hylo.results.metric import MeasureMetric, Metric
from hylo.results.verdicts import Names, grounds, limit, outcome, who_leads
from hylo.stats.contrast import Contrast, Leader
from hylo.stats.estimates import Sample, scored_only
from hylo.stats.pair_tests import contrast
from hylo.stats.power import detectable_difference

_DRIFT = "; but their starts differ, which may be the cause"


@dataclass(frozen=True)
class Comparison:
    """The candidate is the first of each test, and the baseline the second. Both have the same `rules`."""

    first: Row
    second: Row
    starts_differ: bool = False  # though no perturbation moves them
    protocol: Protocol | None = None
    differs: dict[str, list[Any]] = field(default_factory=dict)  # the protocols' `perturb` and `timing`

    @property
    def cards(self) -> tuple[Scorecard, Scorecard]:
        return self.first.card, self.second.card

    @property
    def rules(self) -> Rules:
        return self.first.rules

    @property
    def metric(self) -> Metric:
        return self.first.metric

    @cached_property
    def test(self) -> Contrast:
        """The one that verdicts go by."""
        return contrast(self.first.sample, self.second.sample, self.metric.higher_is_better)

    @cached_property
    def counted(self) -> Contrast:
        """Of success, with unscored episodes as unsolved."""
        return self.test if self.metric.binary else contrast(self.first.successes, self.second.successes)

    @cached_property
    def scored(self) -> Contrast:
        """Of success, with unscored episodes left out."""
        return contrast(*scored_only(self.first.successes, self.second.successes))

    @cached_property
    def score(self) -> Contrast | None:
        """Of the scores that there are: on the episodes that both scored, if those pair."""
        ours, theirs = self.first.scores, self.second.scores
        if not (ours and theirs):
            return None
        if paired := not self.counted.totals:
            ours = {key: score for key, score in ours.items() if key in theirs}
            theirs = {key: theirs[key] for key in ours}
        first, second = (Sample.of_scores(list(one.values()), paired=paired) for one in (ours, theirs))
        return contrast(first, second)

    @cached_property
    def steps(self) -> Contrast | None:
        """The sign test on the episodes that both solved. A win took fewer steps."""
        ours, theirs = self.first.evidence.steps, self.second.evidence.steps
        if self.counted.totals or not (ours and theirs):
            return None
        solved = (
            key for key in self.rules.keys if self.first.outcomes.get(key) and self.second.outcomes.get(key)
        )
        gaps = [ours[key] - theirs[key] for key in solved if key in ours and key in theirs]
        return Contrast.of_counts(sum(gap < 0 for gap in gaps), sum(gap > 0 for gap in gaps), len(gaps))

    @property
    def n_unscored(self) -> int:
        """The pairs with an unscored episode, or where nothing pairs, those episodes."""
        if self.counted.totals:
            return self.first.n_unscored + self.second.n_unscored
        return self.counted.n_pairs - self.scored.n_pairs

    @property
    def identical(self) -> bool:
        first, second = ((row.outcomes, row.evidence.steps, row.scores) for row in (self.first, self.second))
        return self.steps is not None and first == second

    @property
    def names(self) -> Names:
        first, second = (
            f"{card.policy} on {card.protocol}" if "perturb" in self.differs else card.policy
            for card in self.cards
        )
        if first == second:
            first, second = f"{first} (candidate)", f"{second} (baseline)"
        return {Leader.FIRST: first, Leader.SECOND: second}

    def as_json(self) -> dict[str, Any]:
        """Its first figures are of the metric."""
        result: dict[str, Any] = {"candidate": self.first.card.policy, "baseline": self.second.card.policy}
        if self.metric.binary:
            result |= self._on_success()
        else:
            result |= {"rank_by": self.metric.kind} | self._figures(self.test)
            result |= {"success": self._on_success()} if self.rules.has_success else {}
        result["ahead"] = {Leader.FIRST: "candidate", Leader.SECOND: "baseline"}.get(self.test.leader)
        if (steps := self.steps) and self.rules.has_success:
            result["steps"] = {
                "n_pairs": steps.n_pairs,
                "candidate_faster": steps.wins,
                "baseline_faster": steps.losses,
                "p_value": steps.p_first,
            }
        if (score := self.score) and (self._score_key == "score" or self.test.why_untested):
            result[self._score_key] = {
                "n_pairs": score.n_pairs,
                "difference": score.difference,
                "difference_ci95": score.ci95 and list(score.ci95),
                "p_two_sided": score.p_two_sided,
            }
        if self.metric.binary and not self.test.leader:
            result["detectable_difference"] = detectable_difference(self.test)
        return result | ({"starts_differ": True} if self.starts_differ else {})

    @property
    def _score_key(self) -> str:
        return "partial" if isinstance(self.metric, MeasureMetric) else "score"

    def _on_success(self) -> dict[str, Any]:
        unpaired = {"test": "fisher", "n_pairs": 0, "candidate_wins": None, "parent_wins": None}
        result = (unpaired if self.scored.totals else {}) | self._figures(self.scored)
        return result | ({"unscored_as_failure": _counts(self.counted)} if self.n_unscored else {})

    def _figures(self, test: Contrast) -> dict[str, Any]:
        return {
            "n_pairs": test.n_pairs,
            **_counts(test),
            "p_two_sided": test.p_two_sided,
            "difference": test.difference,
            "difference_ci95": test.ci95 and list(test.ci95),
            "n_unscored": self.n_unscored,
        }

    def sentence(self) -> str:
        return self._on_success_in_words() if self.metric.binary else self._on_score_in_words()

    def _on_success_in_words(self) -> str:
        """With the result of leaving unscored episodes out, where that differs."""
        names, metric, leader = self.names, self.metric, self.test.leader
        text = f"{who_leads(leader, names)}{'' if leader else ' on success'} ({grounds(self.test, metric)})"
        if self.n_unscored:
            text += f", counting {self.n_unscored} unscored as unsolved"
            if (other := self.scored.leader) != leader:
                text += f"; with those left out, {outcome(other, names)} ({grounds(self.scored, metric)})"
        if leader:
            return f"{text}{_DRIFT * self.starts_differ}."
        if (score := self.score) and score.leader:
            scope = f" on the {score.n_pairs} episodes that both scored" if score.n_pairs else ""
            text += (
                f"; {names[score.leader]} has the higher mean score, by "
                f"{abs(score.difference or 0):.3g}{scope} (two-sided p = {p_text(score.p_two_sided or 0)})"
            )
        if (steps := self.steps) and steps.leader:
            count = steps.wins if steps.leader is Leader.FIRST else steps.losses
            text += (
                f"; {names[steps.leader]} needs fewer steps on {count} of the {steps.n_pairs} episodes that "
                f"both solved (two-sided p = {p_text(steps.p_two_sided or 0)})"
            )
        text += "; every episode has the same outcome, steps and score" * self.identical
        return f"{text}. On success, {limit(self.test, metric)}."

    def _on_score_in_words(self) -> str:
        test, metric, both = self.test, self.metric, " and ".join(self.names.values())
        if self.counted.totals:
            return f"There is no verdict on {both}, since their episodes cannot be paired."
        if test.why_untested:
            return (
                f"There is no verdict on {both}: it goes by the mean {metric.noun}, and an episode is "
                f"unscored, was aborted or has none. `{self._score_key}` has the episodes that both scored."
            )
        text, why = who_leads(test.leader, self.names), grounds(test, metric)
        if isinstance(metric, MeasureMetric):
            why = f"{metric.direction}; {why}"
        if test.leader:
            gap = f"{metric.gap(abs(test.difference or 0.0))} {metric.unit}".rstrip()
            return f"{text}, by {gap} in mean {metric.noun} ({why}){_DRIFT * self.starts_differ}."
        if self.identical:
            return f"{text}: every episode has the same outcome, steps and {metric.noun}."
        return f"{text} on the mean {metric.noun} ({why}). But {limit(test, metric)}."


def _counts(test: Contrast) -> dict[str, Any]:
    p_value = {"p_value": None if test.why_untested else test.p_first}
    if test.totals is None:
        return {"candidate_wins": test.wins, "parent_wins": test.losses} | p_value
    (solved, n), (other, other_n) = test.totals
    return {
        "candidate_solved": solved,
        "candidate_n": n,
        "baseline_solved": other,
        "baseline_n": other_n,
    } | p_value
