"""An imported board's settings: what its digest covers, kept in each card's `evidence.protocol`."""

from collections.abc import Iterable, Mapping
from typing import Any

from hylo.core.digest import digest
from hylo.core.errors import listed
from hylo.core.scorecard import BoardId, Scorecard

SETTINGS_SCHEMA = "hylo.import/v0.1"
# The tools of cards that come from a table of trials: a real robot's, or a simulator's.
TRIALS_TOOLS = REAL_TRIALS, SIMULATED_TRIALS = "csv", "simulated-csv"
TRIALS_SUFFIXES = (".csv", ".tsv")


def settings_of(cards: Iterable[Scorecard]) -> dict[str, Any]:
    """The settings of the board of `cards`, from one whose copy hashes to its digest. Else empty."""
    for card in cards:
        settings = card.evidence.protocol or {}
        if settings.get("schema_version") == SETTINGS_SCHEMA and digest(settings) == card.protocol_digest:
            return settings
    return {}


def judged_by_person(cards: Iterable[Scorecard]) -> bool:
    return settings_of(cards).get("tool") == REAL_TRIALS


def is_trials_board(board: BoardId) -> bool:
    """By its name, so that a suite's board counts as the real robot's before it has a card."""
    return board[0].startswith(f"imported-{REAL_TRIALS}-")


def on_own_trials(cards: Iterable[Scorecard]) -> bool:
    """Whether the board has no episodes in common. Its digest says so, so no single card can claim it."""
    settings = settings_of(cards)
    return settings.get("tool") in TRIALS_TOOLS and not settings.get("paired")


def differences(first: Scorecard, second: Scorecard, *known: Mapping[str, Any] | None) -> str:
    """The settings in which two cards' boards differ, each with its two values. Empty if that is unknown.

    `known` are their protocols' measured fields, for cards that hold no copy.
    """
    settings = [
        given or card.evidence.protocol
        for card, given in zip((first, second), known or (None, None), strict=True)
    ]
    if not (settings[0] and settings[1]):
        return ""
    if settings[0].get("tool") != settings[1].get("tool"):
        return "the tool that measured them ({} and {})".format(
            *(one.get("tool", "hylo-bench") for one in settings if one)
        )
    ours, theirs = _flat(settings[0]), _flat(settings[1])
    keys = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    changes = [
        f"{key} ({ours.get(key, 'not set')[:80]} and {theirs.get(key, 'not set')[:80]})"
        for key in keys
        if key not in ("name", "episodes")
    ]
    if "episodes" in keys and (odd := sorted(first.episodes.keys() ^ second.episodes.keys())):
        changes.append(
            f"episodes ({len(first.episodes)} and {len(second.episodes)}; only one has {odd[0]!r})"
        )
    return listed(changes or [f"name ({ours.get('name')} and {theirs.get('name')})"])


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = repr(value)
    return flat
