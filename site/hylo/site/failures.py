"""How the unsolved episodes of some cards divide, for bars that share one legend."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hylo.core.scorecard import Scorecard
from hylo.results.failures import reason_of
from hylo.site.lines import Line
from hylo.site.listing import ListedCard
from hylo.store.measures import stated_record

OTHERWISE = "failed otherwise"

_NAMED = 5  # reasons, each with a colour


class Division(NamedTuple):
    """`parts` are the reason's place in the legend, the reason, and its episodes."""

    title: str
    line: Line
    n_episodes: int
    n_unsolved: int
    parts: list[tuple[int, str, int]]


def divisions(lines: Iterable[tuple[str, Line]]) -> list[Division]:
    """One for each titled line whose cards say why some episode failed."""
    counted = [(title, line, sum(map(_reasons, line.entries), Counter[Any]())) for title, line in lines]
    counted = [one for one in counted if one[2].keys() - {None}]
    total = sum((counts for *_, counts in counted), Counter[Any]())
    named = [reason for reason, _ in total.most_common() if reason][:_NAMED]
    found = []
    for title, line, counts in counted:
        parts = [(place, reason, counts[reason]) for place, reason in enumerate(named) if counts[reason]]
        rest = counts.total() - sum(count for *_, count in parts)
        parts += [(_NAMED, OTHERWISE, rest)] if rest else []
        episodes = sum(entry.row.n_episodes for entry in line.entries)
        found.append(Division(title, line, episodes, counts.total(), parts))
    return found


def _reasons(entry: ListedCard) -> Counter[str | None]:
    """Most failures are alike, so a reason is worked out once for each kind."""
    card, row = entry.card, entry.row
    if row.failed or not row.rules.has_success or row.n_solved == row.n_episodes:
        return Counter()
    evidence, unsolved = card.evidence, [key for key in row.keys if not card.episodes.get(key)]
    tables: list[Mapping[str, Any]] = [card.episodes, evidence.status, evidence.endings or {}]
    tables += evidence.measures.values()
    kinds = list(zip(*(map(table.get, unsolved) for table in tables), strict=True))
    examples, found = dict(zip(kinds, unsolved, strict=True)), Counter[str | None]()
    for kind, count in Counter(kinds).items():
        found[_reason(card, examples[kind])] += count
    return found


def _reason(card: Scorecard, key: str) -> str | None:
    if key not in card.episodes or (card.episodes[key] is None and key not in card.evidence.status):
        return None  # nothing says that the policy was at fault
    return reason_of(stated_record(card, key), card.evidence.measure_info)
