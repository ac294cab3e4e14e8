"""The clean card that goes with a card of a variant, and what the disturbance cost in each episode."""

from contextlib import suppress
from pathlib import Path

from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import lineage_of
from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.results.board import Row
from hylo.results.episodes import Rules
from hylo.results.limits import results_of
from hylo.results.table.methods import policy_of
from hylo.stats.breaking_point import KEPT
from hylo.store.cards import card_names


def stated_protocol(card: Scorecard) -> Protocol:
    """A card's own copy, which is for reading and never for running."""
    return validated(Protocol, card.evidence.protocol, printable(f"{card.policy}: code.evidence.protocol"))


def clean_card(card: Scorecard, tree: Path) -> Scorecard | None:
    """In a `scorecards` tree, the same checkpoint's card on this variant's least disturbed base."""
    if not (card.evidence.protocol or {}).get("perturb"):
        return None
    variant, found = stated_protocol(card), []
    for path in tree.glob(f"*/{card_names(card.board, card.policy)[0].removesuffix('.json')}*.json"):
        if "+" not in path.parent.name or f"{path.parent.name}+" in card.protocol:
            with suppress(BadInput):
                base = stated_protocol(other := Scorecard.load(path))
                same = (other.policy, policy_of(other)) == (card.policy, policy_of(card))
                lineage = (
                    same and other.episodes.keys() == card.episodes.keys() and lineage_of(variant, [base])
                )
                if lineage and lineage.base and base.timing == variant.timing:
                    found.append((len(base.perturb), path, other))
    return min(found)[2] if found else None


def lost_episodes(card: Scorecard, clean: Scorecard) -> set[str]:
    """Those that were solved clean and not here, or that lost a quarter of their clean score."""
    rules = Rules.of(stated_protocol(clean), list(clean.episodes))
    before, after = (results_of(Row(one, rules)) for one in (clean, card))
    lost = before - after > (1 - KEPT) * abs(before)
    return {key for key, is_lost in zip(rules.keys, lost, strict=True) if is_lost}
