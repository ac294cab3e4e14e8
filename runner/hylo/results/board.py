"""A board: the cards of one protocol digest, ranked from their episodes alone."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import BoardInfo
from hylo.catalogue.folder import BoardStatus
from hylo.core.digest import digest
from hylo.core.environment import task_of
from hylo.core.scorecard import Scorecard
from hylo.results.episodes import Episodes, Rules
from hylo.results.imported import judged_by_person, on_own_trials
from hylo.stats.ranking import Entry, Ranking
from hylo.store.report import UNVERIFIED, Report, Trust

PROBE = "A probe takes an input away to see whether a policy needs it, so it ranks nobody"
LACKS_SCORES = (
    "Ranks go by the mean score, and one of its episodes is unscored or was aborted, so it has no rank"
)


class Row(Episodes):
    """One card on a board. Two rows are comparable only if their `starts` are equal, or unknown."""

    def __init__(self, card: Scorecard, rules: Rules, path: Path = Path(), trust: Trust = UNVERIFIED) -> None:
        super().__init__(card.episodes, card.evidence, rules)
        self.card, self.path, self.trust, self.failed = card, path, trust, trust.status == "failed"
        self.starts = trust.starts or hash_of_starts(card, rules.own_trials)

    def starts_differ(self, other: "Row") -> bool:
        return bool(self.starts and other.starts and self.starts != other.starts)

    @property
    def claim(self) -> tuple[float | None, int] | None:
        """Where `verify`'s own run took the card's place: the card's mean, and how many episodes differ."""
        if not (run := self.trust.own_run) or run.n_differing is None:
            return None
        return (
            run.card_solved / run.n_episodes if self.metric.binary else run.card_score_mean,
            run.n_differing,
        )

    @property
    def claim_text(self) -> str:
        """What stands beside a figure of `verify`'s own run. Empty for any other."""
        if not self.claim:
            return ""
        mean, n = self.claim
        return f"its card has {self.metric.figure(mean)}; {n:,} episode{' differs' if n == 1 else 's differ'}"

    @property
    def why_unranked(self) -> str | None:
        """A sentence without its full stop. None if it has a rank."""
        if self.failed:
            return "It failed its check, so it is not ranked"
        if self.evidence.privileged:
            return "It read the simulator's hidden state, so it is shown for reference, not ranked"
        if self.rules.probe:
            return PROBE
        return LACKS_SCORES if self.lacks_scores else None


class Board:
    """`rows` are in the board's order, and `ranking` goes by their places.

    By `verify`'s `report`, a card that failed comes last, has no rank, and takes no part in the correction,
    and the starts that were played count in place of those that a card states.
    A table by a measure gives its `rules`, in place of the protocol's.
    """

    def __init__(
        self,
        cards: Mapping[Path, Scorecard],
        info: BoardInfo,
        report: Report | None = None,
        rules: Rules | None = None,
    ) -> None:
        self.protocol, self.version, self.digest = info.id
        self.info, self.report = info, report
        self.judged_by_person = judged_by_person(cards.values())
        self.own_trials = own_trials = on_own_trials(cards.values())
        keys = (
            list({key: None for card in cards.values() for key in card.episodes}) if own_trials else info.keys
        )
        self.rules = rules or Rules.of(info.protocol, keys, probe=info.probe, own_trials=own_trials)
        self.keys, self.metric = self.rules.keys, self.rules.metric
        rows = (
            Row(card, self.rules, path, report.entry(path) if report else UNVERIFIED)
            for path, card in cards.items()
        )
        self.rows = sorted(rows, key=lambda row: (row.failed, row.order, row.card.policy, row.path))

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
    def ranking(self) -> Ranking:
        return Ranking([Entry(row.estimate, not row.why_unranked, [starts_of(row)]) for row in self.rows])

    def as_json(self) -> dict[str, Any]:
        rows = [
            {"policy": row.card.policy, "rank": rank, "rank_range": span and list(span)}
            | row.as_json()
            | {
                "starts": row.starts,
                "privileged": row.evidence.privileged,
                "imported": row.evidence.imported is not None,
            }
            | row.interval_json()
            | ({"trust": row.trust.standing} if self.report else {})
            | dict(zip(("card_mean", "n_differing"), row.claim or (), strict=False))
            for row, rank, span in zip(self.rows, self.ranking.ranks, self.ranking.rank_ranges, strict=True)
        ]
        return {
            "protocol": self.protocol,
            "version": self.version,
            "digest": self.digest,
            "status": self.info.status.value,
            "starts_differ": self.starts_differ,
            "judged_by_person": self.judged_by_person,
            "own_trials": self.own_trials,
            "rank_by": None if self.rules.probe else self.metric.kind,
            "rows": rows,
        }


def starts_of(*rows: Row) -> list[str]:
    """The distinct ones that these tell."""
    return list({row.starts for row in rows if row.starts})


def hash_of_starts(card: Scorecard, own_trials: bool) -> str | None:
    """A hash of its first states, or on its own trials of their proportions by task."""
    if not own_trials:
        return card.evidence.starts
    # Whoever tries the easy task more often solves more.
    counts = Counter(map(task_of, card.episodes))
    unit = math.gcd(*counts.values())
    return digest({task: count // unit for task, count in counts.items()}) if counts else None
