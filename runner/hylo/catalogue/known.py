"""What can be known of a card's protocol without running anything that the card names."""

from collections.abc import Collection, Iterable
from functools import cache

from hylo.catalogue.protocol import Protocol, list_protocols
from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.core.plugins import is_builtin
from hylo.core.scorecard import BoardId, Scorecard


@cache
def _builtin() -> dict[BoardId, Protocol]:
    return {protocol.board: protocol for protocol in list_protocols()}


def protocol_of(cards: Iterable[Scorecard]) -> Protocol | None:
    """The protocol of cards of one board: a built-in one, or a card's copy that hashes to the digest.

    A card's copy can name any code. Show it and compare it, but never build its environment or guards.
    """
    for card in cards:
        if card.board in _builtin():
            return _builtin()[card.board]
        if card.evidence.protocol is not None and card.evidence.imported is None:
            try:
                protocol = validated(Protocol, card.evidence.protocol, "evidence")
            except BadInput:
                continue
            if protocol.board == card.board:
                return protocol
    return None


def episodes_of(cards: Collection[Scorecard]) -> list[str] | None:
    """The episode keys of the cards' protocol, if a benchmark of ours lists them."""
    protocol = protocol_of(cards)
    if protocol is None or not is_builtin("benchmark", protocol.benchmark.type):
        return None
    try:
        tasks, seeds = protocol.episodes()
    except BadInput:
        return None
    # Else a card of a few bytes could claim a million episodes, and cost their memory.
    plausible = max(1000, 100 * max(len(card.episodes) for card in cards))
    return protocol.episode_keys() if len(tasks) * len(seeds) <= plausible else None
