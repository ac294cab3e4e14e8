"""Comparing two cards: whether they may be compared, and on which episodes."""

import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.protocol import Protocol
from hylo.core.digest import digest
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.comparison import Comparison, compare_cards, starts_differ

CardLike = Scorecard | str | os.PathLike[str]

_log = logging.getLogger(__name__)


class CardPair(NamedTuple):
    """Two cards that can be compared, on the episodes `keys`."""

    candidate: Scorecard
    baseline: Scorecard
    keys: list[str]
    protocol: Protocol | None

    def comparison(self) -> Comparison:
        return compare_cards(self.candidate, self.baseline, self.keys)


def compare(candidate: CardLike, baseline: CardLike, *, across_timing: bool = False) -> dict[str, Any]:
    """Test two cards of one protocol against each other, episode by episode.

    Args:
        candidate: the card that may be better, as a `Scorecard` or a path.
        baseline: the card to beat.
        across_timing: also admit two protocols that differ only in name, version and timing.

    Returns:
        What `hylo bench compare` prints. `p_value` is one-sided, for the candidate being better.
    """
    return pair_of(candidate, baseline, across_timing).comparison().as_json()


def pair_of(candidate: CardLike, baseline: CardLike, across_timing: bool) -> CardPair:
    """Refuses cards that cannot be compared, and warns of what makes a comparison doubtful."""
    given = candidate, baseline
    cards = [card if isinstance(card, Scorecard) else Scorecard.load(card) for card in given]
    labels = [printable(card.policy if isinstance(card, Scorecard) else str(card)) for card in given]
    for card, label in zip(cards, labels, strict=True):
        if not card.episodes:
            raise BadInput(f"{label}: episodes is missing or empty, so there is nothing to compare")
    catalogue = Catalogue.around(Path(card) for card in given if not isinstance(card, Scorecard))
    if cards[0].board == cards[1].board:
        boards = [catalogue.resolve(cards)] * 2
    else:
        boards = [catalogue.resolve([card]) for card in cards]
    protocols = [board.protocol for board in boards]
    if cards[0].protocol_digest != cards[1].protocol_digest:
        _check_across_timing(cards, protocols, labels, across_timing)
    if starts_differ(*cards):
        _log.warning(
            "The cards' `starts` differ: the simulator began these episodes differently under one digest, "
            "so the pairs may not be alike. Compare their code.packages."
        )
    for card, label in zip(cards, labels, strict=True):
        if card.evidence.privileged:
            _log.warning(
                "%s read the simulator's hidden state, so boards show it for reference, not ranked.", label
            )
    # Two cards are too few for a vote, so without the protocol's episodes all that either has count.
    keys = next(
        (board.keys for board in boards if board.keys_from_protocol), cards[0].episodes | cards[1].episodes
    )
    return CardPair(cards[0], cards[1], list(keys), protocols[0] or protocols[1])


def timeless_digest(protocol: Protocol) -> str:
    """Equal for protocols that differ only in name, version and timing."""
    return digest(
        {key: value for key, value in protocol.measured().items() if key not in ("name", "version", "timing")}
    )


def _check_across_timing(
    cards: list[Scorecard], protocols: list[Protocol | None], labels: list[str], admitted: bool
) -> None:
    first, second = protocols
    alike = first is not None and second is not None and timeless_digest(first) == timeless_digest(second)
    if alike and admitted:
        return
    boards = [printable("{} {}, digest {}".format(*card.board)) for card in cards]
    if alike:
        way_out = "Their protocols differ only in name, version or timing, so --across-timing admits them"
    elif admitted and not (first and second):
        way_out = "--across-timing needs both protocols, and one is neither known here nor in its card"
    else:
        way_out = "They were not measured on the same episodes under the same rules; run both on one protocol"
    raise BadInput(
        f"the digests differ: {labels[0]} is on {boards[0]}, and {labels[1]} on {boards[1]}. {way_out}"
    )
