"""Whether two cards may be compared, and on which episodes."""

import logging
import os
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import same_starts, variant_differences
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.board import Row
from hylo.results.clean_cards import same_simulator
from hylo.results.compare.report import Comparison
from hylo.results.episodes import Rules
from hylo.results.imported import differences, on_own_trials
from hylo.results.leaderboard import VARIANT_DRIFT, starts_caution
from hylo.store.cards import repeated_starts

CardLike = Scorecard | str | os.PathLike[str]

_OTHER_SIMULATOR = (
    "The simulator's files, or what it does, changed between these two runs, which may be the cause of a "
    "gap. Run both again, and give the protocol a new version if the change was meant."
)

_log = logging.getLogger(__name__)


def label_of(card: CardLike) -> str:
    return printable(card.policy if isinstance(card, Scorecard) else str(card))


def comparison_of(candidate: CardLike, baseline: CardLike, across_timing: bool) -> Comparison:
    """Refuses cards that cannot be compared, and warns of what makes a comparison doubtful."""
    given = candidate, baseline
    cards = [card if isinstance(card, Scorecard) else Scorecard.load(card) for card in given]
    labels = list(map(label_of, given))
    for card, label in zip(cards, labels, strict=True):
        if not card.episodes:
            raise BadInput(f"{label}: episodes is missing or empty, so there is nothing to compare")
    catalogue = Catalogue.around(Path(card) for card in given if not isinstance(card, Scorecard))
    if cards[0].board == cards[1].board:
        boards = [catalogue.resolve(cards)] * 2
    else:
        boards = [catalogue.resolve([card]) for card in cards]
    protocols = [board.protocol for board in boards]
    same = cards[0].protocol_digest == cards[1].protocol_digest
    differs = {} if same else _admit(cards, protocols, labels, across_timing)
    # Two cards are too few for a vote, so without the protocol's episodes all that either has count.
    keys = next(
        (board.keys for board in boards if board.keys_from_protocol), cards[0].episodes | cards[1].episodes
    )
    rules = Rules.of(protocol := protocols[0] or protocols[1], list(keys), own_trials=on_own_trials(cards))
    first, second = (Row(card, rules) for card in cards)
    drifted = first.starts_differ(second)
    if "perturb" in differs:
        if drifted := drifted and same_starts(*filter(None, protocols)):
            _log.warning("%s", VARIANT_DRIFT)
        if cards[0].policy != cards[1].policy:
            _log.warning(
                "Both the policies and the perturbations differ, so either may be the cause of a gap."
            )
    elif drifted:
        _log.warning("%s", starts_caution(rules.own_trials))
    if not same_simulator(cards[0], cards[1]):
        _log.warning("%s", _OTHER_SIMULATOR)
    if repeated := repeated_starts(cards[0]) or repeated_starts(cards[1]):
        _log.warning("%s.", repeated)
    for card, label in zip(cards, labels, strict=True):
        if card.evidence.privileged:
            _log.warning(
                "%s read the simulator's hidden state, so boards show it for reference, not ranked.", label
            )
    return Comparison(first, second, drifted, protocol, differs)


def _admit(
    cards: list[Scorecard], protocols: list[Protocol | None], labels: list[str], across_timing: bool
) -> dict[str, list[Any]]:
    """For two cards of other digests, the fields in which their protocols differ, with both values."""
    first, second = protocols
    fields = variant_differences(first, second) if first and second else None
    if first and second and fields is not None and (across_timing or "perturb" in fields):
        return {field: [one.model_dump()[field] for one in (first, second)] for field in fields}
    boards = [printable("{} {}, digest {}".format(*card.board)) for card in cards]
    if fields is not None:
        way_out = "That is only their name, version or timing, so --across-timing admits them"
    elif any(card.evidence.imported for card in cards):
        way_out = "Measure both with one tool and the same settings; if they were, import both files again"
    elif across_timing and not (first and second):
        way_out = "--across-timing needs both protocols, and one is neither known here nor in its card"
    else:
        way_out = "They were not measured on the same episodes under the same rules; run both on one protocol"
    if changes := differences(cards[0], cards[1], *(one.measured() if one else None for one in protocols)):
        way_out = f"They differ in {printable(changes)}. {way_out}"
    raise BadInput(
        f"the digests differ: {labels[0]} is on {boards[0]}, and {labels[1]} on {boards[1]}. {way_out}"
    )
