"""The clean card that goes with a card of a variant, and what the disturbance cost in each episode."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from hylo.catalogue.policy_spec import without_runtime
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.variants import lineage_of
from hylo.core.errors import BadInput
from hylo.core.models import validated
from hylo.core.nested import rewritten
from hylo.core.scorecard import Scorecard
from hylo.core.served import served_model
from hylo.core.text import printable
from hylo.results.board import Row
from hylo.results.episodes import Rules
from hylo.results.limits import results_of
from hylo.stats.breaking_point import KEPT
from hylo.store.cards import card_names, clean_link


def stated_protocol(card: Scorecard) -> Protocol:
    """A card's own copy, which is for reading and never for running."""
    return validated(Protocol, card.evidence.protocol, printable(f"{card.policy}: code.evidence.protocol"))


def _policy_of(card: Scorecard) -> Any:
    """Equal for two cards of one checkpoint. Files go by their content, since they may lie at other paths."""
    names = {name.partition("/")[0] for name in card.evidence.artifacts}

    def unplaced(_: str, part: Any) -> Any:
        return "" if isinstance(part, str) and part.rstrip("/").rpartition("/")[2] in names else part

    spec = rewritten(without_runtime(card.agent), unplaced)
    return sorted(card.evidence.artifacts.values()), spec, served_model(card.code.get("server"))


def same_policy(card: Scorecard, clean: Scorecard) -> bool:
    """Code can load weights that no hash covers, so `stress` notes which clean actions a card went with."""
    link = card.code.get("clean")
    stale = (
        isinstance(link, dict) and link.get("digest") == clean.protocol_digest and link != clean_link(clean)
    )
    return _policy_of(card) == _policy_of(clean) and not stale


def same_simulator(first: Scorecard, second: Scorecard) -> bool:
    """Whether nothing that two cards of one base tell of a user's simulator differs."""
    behaviours = [card.code.get("behaviour") for card in (first, second)]
    every = [card.code.get("sources") for card in (first, second)]
    sources = [one.get("environment") if isinstance(one, dict) else None for one in every]
    return all(None in pair or pair[0] == pair[1] for pair in (behaviours, sources))


def goes_with(card: Scorecard, clean: Scorecard) -> bool:
    """Whether only its disturbance sets it apart from this clean card."""
    return same_policy(card, clean) and same_simulator(card, clean)


def clean_card(card: Scorecard, tree: Path) -> Scorecard | None:
    """In a `scorecards` tree, the same checkpoint's card on this variant's least disturbed base."""
    if not (card.evidence.protocol or {}).get("perturb"):
        return None
    variant, found = stated_protocol(card), []
    for path in tree.glob(f"*/{card_names(card.board, card.policy)[0].removesuffix('.json')}*.json"):
        if "+" not in path.parent.name or f"{path.parent.name}+" in card.protocol:
            with suppress(BadInput):
                base = stated_protocol(other := Scorecard.load(path))
                same = other.policy == card.policy and goes_with(card, other)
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
