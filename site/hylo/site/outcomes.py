"""The data from which the pages' scripts test pairs and list episodes."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hylo.catalogue.variants import level_unit
from hylo.core.text import printable
from hylo.results.leaderboard import starts_caution
from hylo.results.levels import level_places
from hylo.results.metric import SUCCESS
from hylo.site.findings import task_cells
from hylo.site.limits import Edge, Limits
from hylo.site.lines import ListedRanking, card_line, span_of
from hylo.site.listing import ListedCard, Listing
from hylo.store.report import STANDINGS


def outcomes_data(
    listing: Listing, ranking: ListedRanking, motions: Mapping[Path, Any], limits: Limits | None
) -> dict[str, Any]:
    """All that the browser needs to test any pair."""
    rows = [
        {
            "name": printable(entry.name),
            "short": printable(listing.shorts[entry.index]),
            "slug": entry.slug,
            "rank": entry.rank,
            "standing": entry.standing,
            "tags": [(tag.text, tag.caution) for tag in entry.tags],
            "outcomes": listing.outcomes[entry.index],
            "paired": entry.row.paired,
            "seeded": line.entry is None,
            "starts": entry.row.starts,
            "motion": motions.get(entry.row.path),
        }
        | ({"clean": entry.clean.slug} if entry.clean else {})
        for line in ranking.lines
        for entry in line.entries
    ]
    span = None
    if listing.board.metric != SUCCESS:
        span = span_of(listing.board.metric, (s for one in listing.entries for s in one.row.scores.values()))
        for row, entry, tasks in zip(
            rows, ranking.entries, task_cells(listing, ranking.entries), strict=True
        ):
            line = card_line(entry)
            row["score"] = {
                "mean": line.score,
                "interval": line.interval,
                "bar": ranking.bar(line),
                "tasks": tasks,
                "episodes": None if entry.row.lacks_scores else scores_of(listing, entry),
                "only": not listing.board.rules.has_success,
            }
    return {
        "cards": f"../../cards/{listing.slug}/",
        "cutoff": listing.board.ranking.cutoff,
        "meanings": STANDINGS,
        "drift": starts_caution(listing.board.own_trials),
        "tasks": [[printable(task), len(keys)] for task, keys in listing.tasks.items()],
        "keys": listing.keys,
        "rows": rows,
        "span": span,
        "disturbed": _disturbances(listing) if listing.base else None,
        "edges": [_edge(*one) for one in limits.playing] if limits else [],
    }


def _edge(axis: str, edge: Edge, key: str) -> dict[str, Any]:
    sides = [[side.listing.slug, side.card.slug] for side in (edge.inside, edge.outside) if side]
    return {"card": edge.clean.slug, "axis": axis, "key": key, "sides": sides}


def _disturbances(variant: Listing) -> list[str]:
    """What each episode meets, such as `delay 4 (steps)`."""
    found = [printable(re.sub(r"=[^+]*$", "", variant.axis))] * len(variant.keys)
    if protocol := variant.protocol:
        unit = level_unit(protocol)
        for level, places in level_places(protocol, variant.keys).items():
            for place in places:
                found[place] += f" {level:g}{f' ({unit})' if unit else ''}"
    return found


def steps_of(listing: Listing, entry: ListedCard) -> Iterable[int | None] | None:
    return list(map(steps.get, listing.keys)) if (steps := entry.card.evidence.steps) else None


def scores_of(listing: Listing, entry: ListedCard) -> Iterable[float | None] | None:
    return list(map(entry.row.scores.get, listing.keys)) if entry.row.n_scores else None
