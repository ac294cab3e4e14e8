"""An imported board's settings: what its digest covers, kept in each card's `evidence.protocol`."""

from collections.abc import Iterable
from typing import Any

from hylo.core.digest import digest
from hylo.core.scorecard import Scorecard

SETTINGS_SCHEMA = "hylo.import/v0.1"
SHEET = "csv"  # the tool of cards that come from a table of trials


def settings_of(cards: Iterable[Scorecard]) -> dict[str, Any]:
    """The settings of the board of `cards`, from one whose copy hashes to its digest. Else empty."""
    for card in cards:
        settings = card.evidence.protocol or {}
        if settings.get("schema_version") == SETTINGS_SCHEMA and digest(settings) == card.protocol_digest:
            return settings
    return {}


def judged_by_person(cards: Iterable[Scorecard]) -> bool:
    return settings_of(cards).get("tool") == SHEET


def on_own_trials(cards: Iterable[Scorecard]) -> bool:
    """Whether the board has no episodes in common. Its digest says so, so no single card can claim it."""
    settings = settings_of(cards)
    return settings.get("tool") == SHEET and not settings.get("paired")
