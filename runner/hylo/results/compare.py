"""Comparing two cards."""

import logging
import os

from hylo.catalogue.known import episodes_of, protocol_of
from hylo.catalogue.protocol import Protocol
from hylo.core.digest import digest
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.comparison import Comparison, compare_cards, starts_differ

CardLike = Scorecard | str | os.PathLike[str]

_log = logging.getLogger(__name__)


def compare(candidate: CardLike, baseline: CardLike, *, across_timing: bool = False) -> Comparison:
    """The paired comparison of two cards of one digest, given as cards or as paths.

    `across_timing` also admits protocols that differ only in name, version and timing.
    """
    cards = as_card(candidate), as_card(baseline)
    labels = [
        printable(card.policy if isinstance(given, Scorecard) else str(given))
        for card, given in zip(cards, (candidate, baseline), strict=True)
    ]
    for card, label in zip(cards, labels, strict=True):
        if not card.episodes:
            raise BadInput(f"{label}: episodes is missing or empty, so there is nothing to compare")
    if cards[0].protocol_digest != cards[1].protocol_digest:
        _check_across_timing(cards, labels, across_timing)
    if starts_differ(*cards):
        _log.warning(
            "The cards' `starts` differ: the simulator began these episodes differently under one digest, "
            "so the pairs may not be alike. Compare their code.packages."
        )
    for card, label in zip(cards, labels, strict=True):
        if card.evidence.privileged:
            _log.warning("%s read the simulator's hidden state, so it is a reference and no entrant.", label)
    return compare_cards(*cards, shared_keys(*cards))


def as_card(card: CardLike) -> Scorecard:
    return card if isinstance(card, Scorecard) else Scorecard.load(card)


def shared_keys(candidate: Scorecard, baseline: Scorecard) -> list[str]:
    """The episodes that two cards are compared on: the protocol's, else all that either has."""
    return episodes_of((candidate, baseline)) or list(candidate.episodes | baseline.episodes)


def timeless_digest(protocol: Protocol) -> str:
    """Equal for protocols that differ only in name, version and timing."""
    return digest(
        {key: value for key, value in protocol.measured().items() if key not in ("name", "version", "timing")}
    )


def _check_across_timing(cards: tuple[Scorecard, Scorecard], labels: list[str], admitted: bool) -> None:
    first, second = (protocol_of([card]) for card in cards)
    alike = first is not None and second is not None and timeless_digest(first) == timeless_digest(second)
    if alike and admitted:
        return
    boards = [printable("{} {}, digest {}".format(*card.board)) for card in cards]
    if alike:
        way_out = "Their protocols differ only in name, version or timing, so --across-timing admits them"
    elif admitted and not (first and second):
        way_out = "--across-timing needs both protocols, and one is neither built in nor in its card"
    else:
        way_out = "They were not measured on the same episodes under the same rules; run both on one protocol"
    raise BadInput(
        f"the digests differ: {labels[0]} is on {boards[0]}, and {labels[1]} on {boards[1]}. {way_out}"
    )
