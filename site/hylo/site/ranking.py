"""A ranking's lines, and whether its lead is significant.

A board ranks its cards, as `leaderboard` does. Once a method there has several training seeds, it ranks
methods, as `table` does: else the luckiest seed would take the headline. A suite always ranks methods.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hylo.catalogue.methods import Method
from hylo.core.environment import Bools
from hylo.results.leaderboard import score_text
from hylo.results.scale import SUCCESS, Scale
from hylo.results.tables.model import Table
from hylo.results.tables.rows import MethodRow
from hylo.site.listing import Checked, ListedCard, Listing, Tag, some_seeds
from hylo.site.trust import CHECKED
from hylo.stats import ALPHA
from hylo.stats.estimates import Estimate, Interval
from hylo.stats.pairs import PairTest, Verdict
from hylo.stats.power import too_few_text
from hylo.store.report import doubt

PAIRED_LINES = 10  # the methods whose pairs are listed


@dataclass(eq=False)
class Line:
    """One card, or all the cards of a method."""

    entries: Sequence[ListedCard]
    rate: float | None  # its success rate, or its mean score where ranks go by that
    ci95: Interval | None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    row: MethodRow | None = None  # where methods are ranked
    left_out: bool = False  # of its method's mean

    def __post_init__(self) -> None:
        self.entry = self.entries[0] if len(self.entries) == 1 else None
        self.scale = self.entries[0].row.rules.scale
        self.standing = max((entry.standing for entry in self.entries), key=doubt)
        self.time = max((entry.time for entry in self.entries if entry.time is not None), default=None)
        self.n_unscored = sum(entry.row.n_unscored for entry in self.entries)
        self.steps = _mean([entry.row.solved_steps_mean for entry in self.entries])
        self.interventions = _mean([entry.row.interventions_mean for entry in self.entries])

    @property
    def method(self) -> str:
        return self.entries[0].method_id

    @property
    def name(self) -> str:
        """Its method's, which is the same on every page."""
        return self.entries[0].title

    @property
    def tags(self) -> tuple[Tag, ...]:
        if self.entry:
            return (
                (*self.entry.tags, Tag("repeats a seed", caution=True)) if self.left_out else self.entry.tags
            )
        shared = (tag for entry in self.entries for tag in entry.tags)
        each = (Tag("our run") if tag.text.startswith("our run;") else tag for tag in shared)
        tags = dict.fromkeys(tag for tag in each if not tag.text.endswith(("crashed", "unscored")))
        return (*tags, *([Tag(f"{self.n_unscored:,} unscored", caution=True)] if self.n_unscored else []))

    @property
    def cautions(self) -> tuple[Tag, ...]:
        return tuple(tag for tag in self.tags if tag.caution)

    @property
    def figure(self) -> str:
        return self.scale.figure(self.rate)

    @property
    def interval(self) -> str:
        return self.scale.interval(self.ci95)

    @property
    def success(self) -> float | None:
        return _mean([entry.row.success_mean for entry in self.entries])

    @property
    def why_unranked(self) -> str:
        if self.left_out:
            return "Its method counts another card for this seed"
        reasons = (entry.row.why_unranked for entry in self.entries)
        return next(filter(None, reasons), "Its method has no mean")

    @property
    def fresh(self) -> Checked | None:
        return Checked.over([entry.fresh_rate for entry in self.entries])

    @property
    def stressed(self) -> Checked | None:
        """Over the seeds that have every axis."""
        found = [entry.stressed for entry in self.entries if entry.stressed]
        counted = [one for one in found if one.mean is not None]
        if not (counted and (whole := Checked.over(counted))):
            return Checked.over(found)
        return whole._replace(cautions=whole.cautions + some_seeds(len(counted), len(self.entries)))

    @property
    def score_mean(self) -> float | None:
        return _mean([entry.row.score_mean for entry in self.entries])

    @property
    def score(self) -> str:
        rows = [entry.row for entry in self.entries]
        counts = sum(row.n_scores for row in rows), sum(row.n_episodes for row in rows)
        return score_text(self.score_mean, *counts)


def card_line(entry: ListedCard, rank_range: tuple[int, int] | None = None, left_out: bool = False) -> Line:
    """It has its card's rank only if it is given a range."""
    row, rank = entry.row, entry.rank if rank_range else None
    return Line([entry], row.mean, row.mean_ci95, rank, rank_range, None, left_out)


def _mean(values: list[float | None]) -> float | None:
    return values[0] if len(values) == 1 else None if None in values else fmean(v or 0 for v in values)


class Margin(NamedTuple):
    """Two ranked lines, the better first. `p` is two-sided, and None where there is no test."""

    first: Line
    second: Line
    p: float | None
    verdict: Verdict
    starts_differ: bool
    limit: str = ""  # if they are not separated, how large a difference could have been shown
    test: PairTest | None = None  # of two cards
    sensitive: bool = False  # to how unscored episodes count
    ci95: Interval | None = None  # of two methods' difference

    @property
    def difference(self) -> float:
        return (self.first.rate or 0) - (self.second.rate or 0)

    @property
    def why_untested(self) -> str:
        means = [line.row.estimate for line in (self.first, self.second) if line.row and line.row.estimate]
        if any(one.n_seeds == 1 and not one.is_checkpoint for one in means):
            return "a method has several training seeds on some boards and only one on others"
        if len({one.n_seeds > 1 for one in means}) > 1:
            return "only one of the two has several training seeds"
        return "the scores of the two are too few, or do not vary"


@dataclass(frozen=True)
class Lead:
    """`rivals` counts the ranked lines that the leader is not established to beat, `untested` or not."""

    leader: Line
    tied: int
    rivals: int
    untested: int
    margin: (
        Margin | None
    )  # against the first rival, or else the first line. Only the runner-up may lack a test
    best_checked: Line | None

    @property
    def wins_its_tests(self) -> bool:
        return bool(
            self.margin and self.margin.p is not None and self.rivals == self.untested and not self.tied
        )


class Ranking:
    """`lines` are in order. `beats` and `margin` go by the places in `ranked`."""

    def __init__(
        self,
        lines: list[Line],
        beats: Bools,
        margin: Callable[[int, int], Margin],
        table: Table | None = None,
    ) -> None:
        self.lines, self.table = lines, table
        self.scale = table.scale if table else lines[0].scale if lines else SUCCESS
        self.ranked = [line for line in lines if line.rank is not None]
        self.sharing = Counter(line.rank for line in self.ranked)
        self.lead = self._lead(beats, margin)
        places = combinations(range(min(len(self.ranked), PAIRED_LINES)), 2)
        self.pairs = [margin(i, j) for i, j in places] if table else []

    @cached_property
    def entries(self) -> list[ListedCard]:
        return [entry for line in self.lines for entry in line.entries]

    def label(self, line: Line) -> str:
        """Its name, with its card's where the method has several lines."""
        repeated = self._lines_of[line.method] > 1 and line.entry and line.entry.name != line.name
        return f"{line.name} ({line.entries[0].name})" if repeated else line.name

    @cached_property
    def _lines_of(self) -> Counter[str]:
        return Counter(line.method for line in self.lines)

    @cached_property
    def span(self) -> Interval:
        """The two ends of its bars and charts."""
        if not self.scale.by_score:
            return 0.0, 1.0
        ends = [end for line in self.lines for end in (line.rate, *(line.ci95 or ()))]
        ends += [entry.row.mean for entry in self.entries]
        known = [end for end in ends if end is not None] or [0.0]
        return (min(known), max(known)) if min(known) < max(known) else (known[0] - 1, known[0] + 1)

    def share(self, mean: float) -> float:
        """From 0 to 1 over the `span`."""
        low, high = self.span
        return min(max((mean - low) / (high - low), 0.0), 1.0)

    def bar(self, line: Line) -> tuple[float | None, Interval | None]:
        """Where its mark and its band go."""
        if line.rate is None or not self.scale.by_score:
            return line.rate, line.ci95
        low, high = line.ci95 or (line.rate, line.rate)
        return self.share(line.rate), (self.share(low), self.share(high))

    def _lead(self, beats: Bools, margin: Callable[[int, int], Margin]) -> Lead | None:
        if not self.ranked or not (self.ranked[0].rate or self.scale.by_score):
            return None
        # Of several that share the first rank, the best checked takes the headline.
        best = min(range(self.sharing[1]), key=lambda place: doubt(self.ranked[place].standing))
        others = [place for place in range(len(self.ranked)) if place != best]
        rivals = [place for place in others if not beats[best, place]]
        untested = {i for i in rivals if self.table and self.table.contrasts.p_two_sided(best, i) is None}
        # A win over a lesser rival says little while the runner-up cannot be tested.
        shown = sorted(others, key=lambda i: (i in untested and i != others[0], beats[best, i]))
        return Lead(
            self.ranked[best],
            self.sharing[1] - 1,
            len(rivals),
            len(untested),
            margin(best, shown[0]) if others else None,
            next((line for line in self.ranked if line.standing in CHECKED), None),
        )


def rank_board(listing: Listing, records: Mapping[str, Method]) -> Ranking:
    board = listing.board
    seeds = defaultdict(set)
    for entry in listing.entries:
        if entry.method and entry.method.training_seed is not None and not entry.row.failed:
            seeds[entry.method.id].add(entry.method.training_seed)
    if board.keys and any(len(found) > 1 for found in seeds.values()):
        return rank_methods(Table([board], records=records), listing.entries, every_card=True)
    lines = [card_line(entry, board.rank_ranges[entry.index]) for entry in listing.entries]
    places = [entry.index for entry in listing.ranked]

    def margin(i: int, j: int) -> Margin:
        a, b = places[i], places[j]
        test = board.matrix.pair(a, b)
        limit = "" if test.leader else too_few_text(test, len(board.keys))
        found = test.p_two_sided, test.verdict, test.starts_differ, limit, test
        return Margin(lines[a], lines[b], *found, bool(board.matrix.sensitive[a, b]))

    return Ranking(lines, board.matrix.established[np.ix_(places, places)], margin)


def rank_methods(table: Table, entries: Iterable[ListedCard], *, every_card: bool = False) -> Ranking:
    """With `every_card`, each card that is in no method's mean gets a line of its own, without a rank."""
    rest: dict[Path, ListedCard] = {entry.row.path: entry for entry in entries}
    lines = []
    for row in (row for row in table.rows if not row.failed):
        own = [rest.pop(one.path) for one in row.rows]
        mean, ci95 = row.mean, row.mean_ci95
        if every_card and not table.counted:  # a probe is in no mean, but its own board shows its cell
            (cell,) = row.boards.values()
            mean, ci95 = cell.mean, cell.ci95
        lines.append(Line(own, mean, ci95, row.rank, row.rank_range, row))
    if every_card:
        lines += [card_line(entry, left_out=not entry.row.failed) for entry in rest.values()]
    ranked = [line for line in lines if line.rank is not None]

    def margin(i: int, j: int) -> Margin:
        pair = table.pair(i, j)
        ahead = pair.p_two_sided is not None and pair.p_two_sided <= ALPHA
        verdict = (
            Verdict.ESTABLISHED if pair.established else Verdict.AHEAD if ahead else Verdict.NOT_SEPARATED
        )
        limit = (
            ""
            if ahead
            else _limit(table.contrasts.rows[i], table.contrasts.rows[j], pair.difference_ci95, table.scale)
        )
        found = pair.p_two_sided, verdict, pair.starts_differ, limit
        return Margin(ranked[i], ranked[j], *found, sensitive=pair.sensitive, ci95=pair.difference_ci95)

    return Ranking(lines, table.contrasts.established, margin, table)


def _limit(first: Estimate, second: Estimate, ci95: Interval | None, scale: Scale) -> str:
    """By the test's power where it is McNemar's over all the episodes, and else by the interval."""
    if ci95 is None:
        return ""
    ours, theirs = first.samples, second.samples
    plain = not first.is_score and ours[0].boards == 1
    if plain and all(
        one.paired and one.solved.shape == (1, ours[0].solved.shape[1]) for one in (*ours, *theirs)
    ):
        a, b = (np.hstack([sample.solved[0] for sample in side]) for side in (ours, theirs))
        return too_few_text(PairTest.paired(int((a & ~b).sum()), int((b & ~a).sum())), len(a))
    return f"these results cannot rule out a difference of {scale.amount(max(map(abs, ci95)))}"
