"""Playing the levels that the search for each axis's breaking point asks for."""

import logging
from collections.abc import Sequence

from hylo.catalogue.variants import level_name, standard_variant
from hylo.core.errors import BadInput
from hylo.core.text import printable
from hylo.core.variant import Variant
from hylo.results.board import Row
from hylo.results.episodes import Rules
from hylo.results.limits import Limit, UnsoundLevel, limit_of, searchable_axes, why_too_weak
from hylo.results.metric import metric_of
from hylo.scoring.part_scorer import PartScorer
from hylo.scoring.stress_parts import Part
from hylo.stats.breaking_point import MIN_SOLVED

_log = logging.getLogger(__name__)


def play_searches(scorer: PartScorer, base: Part, axes: Sequence[Part]) -> list[Limit]:
    n_episodes = len(base.protocol.episode_keys())
    if metric_of(base.protocol).binary and n_episodes < MIN_SOLVED:
        raise BadInput(
            f"{base.protocol.name}: it has {n_episodes} episodes, and a search needs {MIN_SOLVED} solved ones"
        )
    card = scorer.card(base)
    clean = Row(card, Rules.of(base.protocol, list(card.episodes)))
    if why := why_too_weak(clean):
        raise BadInput(printable(f"{card.policy} has no breaking point on {card.protocol}: {why}"))
    ladders = searchable_axes(base.protocol)
    return [
        limit
        for part in axes
        if (limit := _searched(scorer, base, clean, ladders[part.label.partition("=")[0]]))
    ]


def _searched(scorer: PartScorer, base: Part, clean: Row, axis: Variant) -> Limit | None:
    def row_at(level: float) -> Row:
        name = level_name(axis.name, level)
        return Row(scorer.card(Part(name, standard_variant(base.protocol, name))), clean.rules)

    try:
        return limit_of(clean, axis, row_at)
    except UnsoundLevel as failure:  # the other axes can still tell something
        _log.warning("%s", printable(f"{axis.name} has no breaking point, since {failure}."))
        return None
