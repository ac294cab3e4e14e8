"""What one card must be, given the repository's boards."""

from collections.abc import Iterator
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.lockfile import Locked
from hylo.catalogue.policy_spec import config_digest, names_home_folder, without_secrets
from hylo.catalogue.rerun import inner_traits
from hylo.core.digest import digest
from hylo.core.errors import listed
from hylo.core.faults import Fault
from hylo.core.nested import leaves
from hylo.core.scorecard import Scorecard
from hylo.core.text import board_folders, printable
from hylo.results.importers.cards import import_faults
from hylo.review.check.figures import REMEDY, figure_faults, key_difference
from hylo.review.check.rounds import round_card_faults
from hylo.store.cards import card_names, repeated_starts


def card_faults(path: Path, card: Scorecard, catalogue: Catalogue) -> list[Fault]:
    """The faults of a card's content, wherever it lies."""
    texts = [*_board_faults(card, catalogue), *figure_faults(card), *_other_faults(card)]
    texts += round_card_faults(card, catalogue)
    faults = [Fault(path, text) for text in dict.fromkeys(texts)]
    listed_as = catalogue.find(card.board)
    protocol = listed_as.protocol if listed_as and card.evidence.chunks and card.config_digest else None
    if protocol and card.config_digest != (expected := config_digest(protocol, card.policy, card.agent)):
        text = f"config_digest: the name and spec give {expected}, so one of them was edited after the run"
        faults.append(Fault(path, text, warning=True))
    if repeated := repeated_starts(card):
        faults.append(Fault(path, f"code.evidence.distinct_starts: {repeated}", warning=True))
    return faults


def place_faults(path: Path, real: Path, card: Scorecard, tree: Path) -> Iterator[Fault]:
    """`real` is the absolute `path`. A card outside the repository's `tree` is taken to lie in another."""
    folders, names = board_folders(card.protocol), card_names(card.board, card.policy)
    nested = real.parent.parent != tree and real.is_relative_to(tree)
    if nested or real.parent.name not in folders or real.name not in names:
        place = f"scorecards/{folders[0]}/{names[0]} (or {names[1]}, if that is taken)"
        yield Fault(path, f"policy: by its name and protocol this card belongs at {place}; move it there")


def _board_faults(card: Scorecard, catalogue: Catalogue) -> Iterator[str]:
    entry = catalogue.kept(card.board)
    if card.evidence.imported is not None:
        yield from import_faults(card)
        if entry:
            yield "code.evidence.imported: an imported card cannot join a protocol's board; import it afresh"
        return
    if entry is None:
        yield _unknown_board(card, catalogue)
    else:
        yield from _episode_faults(card, entry.episodes)
    copy = card.evidence.protocol
    respelled = entry and copy == entry.episodes.measured  # a formatter may have written 0.0 as 0
    if copy is not None and not respelled and (found := digest(copy)) != card.protocol_digest:
        yield f"code.evidence.protocol: it hashes to {found}, not to protocol_digest. {REMEDY}"


def _unknown_board(card: Scorecard, catalogue: Catalogue) -> str:
    known = [
        "version {} is {}".format(*entry.board[1:])
        for entry in catalogue.kept_under(card.protocol)
        if not entry.retired
    ]
    if not known:
        return (
            f"protocol: {card.protocol} is neither built in nor in this repository. Add its file to "
            "protocols/ and run `hylo bench lock`, or install the plug-in that offers it"
        )
    return (
        f"protocol_digest: {card.protocol} has no version {card.protocol_version} with the digest "
        f"{card.protocol_digest} ({listed(known)}). Run the policy on the repository's protocol"
    )


def _episode_faults(card: Scorecard, entry: Locked) -> Iterator[str]:
    limits = entry.limits
    if card.episodes.keys() != limits.keys():
        yield (
            f"episodes: against the protocol's {len(limits)}, it {key_difference(card.episodes, limits)}. "
            "Run the whole protocol, and leave no episode out"
        )
    odd = [
        key
        for key, steps in card.evidence.steps.items()
        if steps > limits.get(key, steps) or (not steps and card.episodes.get(key))
    ]
    if odd:
        yield f"code.evidence.steps: no episode can take as many or as few as {listed(odd, 3)}. {REMEDY}"


def _other_faults(card: Scorecard) -> Iterator[str]:
    if not card.policy.strip() or printable(card.policy) != card.policy:
        yield "policy: a name must be one line of visible text; choose another"
    if broken := [key for key, status in card.evidence.status.items() if status == "infra_invalid"]:
        yield (
            f"code.evidence.status: the infrastructure failed in {listed(broken, 3)} (infra_invalid). "
            "Repeat the run's command with --resume"
        )
    for keys, value in leaves(card.agent, ("agent",)):
        field = ".".join(keys)
        if without_secrets(value, keys[-1]) != value:
            yield (
                f"{field}: this looks like a secret. Remove it, and revoke it if it was ever pushed; "
                "a policy can read it from an environment variable"
            )
        if names_home_folder(value):
            yield f"{field}: it names a home folder. Run the policy with a relative path"
    if names_home_folder(card.run_dir):
        yield "run_dir: it names a home folder. Make it relative to the folder that holds scorecards/"
    if inner_traits(card.agent).privileged and not card.evidence.privileged:
        yield f"code.evidence.privileged: this policy reads the simulator's hidden state. {REMEDY}"
