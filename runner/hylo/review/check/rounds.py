"""The rules of fresh rounds: a seal comes before its beacon, and nothing in a round is ever taken back."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.round import Result, Round
from hylo.core.errors import listed
from hylo.core.faults import Fault
from hylo.core.scorecard import Scorecard
from hylo.core.text import board_folders
from hylo.store.repository import Change
from hylo.store.rounds import Committed, board_cards, committed_rounds, runnable_entries, why_too_late

_PLAY = "Only `hylo bench round play` writes a round's cards"


def round_card_faults(card: Scorecard, catalogue: Catalogue) -> Iterator[str]:
    """A card on a round's board must be the recorded result of a sealed entry."""
    if (board := catalogue.round_boards.get(card.board)) is None or board.round is None:
        return
    sealed, file = catalogue.rounds[board.round], f"rounds/{board.round.name}"
    entry = next((entry for entry in sealed.entries if entry.policy == card.policy), None)
    if entry is None:
        yield f"policy: {file} has sealed no entry of this name. {_PLAY}"
    elif not entry.ran(card) or card.method != entry.method:
        yield f"agent: its spec, hashes or method are not those that {file} has sealed. {_PLAY}"
    elif sealed.results.get(card.policy) != Result.of(card):
        yield f"episodes: {file} does not record this result. {_PLAY}"


def round_faults(
    root: Path, catalogue: Catalogue, base: str | None, changes: Mapping[Path, Change]
) -> Iterator[Fault]:
    """`changes` are those of cards since `base`."""
    yield from catalogue.round_faults
    history = committed_rounds(root, base)
    for path, versions in (history or {}).items():
        if not path.exists():
            text = "removed: a round that was sealed stays listed, drawn or not"
            yield Fault(path, f"{text}. Restore it from the commit {versions[-1].commit[:12]}")
    for path, sealed in catalogue.rounds.items():
        versions = (history or {}).get(path, [])
        texts = [*_board_faults(path, sealed, catalogue), *_changes_since_committed(sealed, versions)]
        yield from (Fault(path, text) for text in (*texts, *_missing_files(root, path, sealed, catalogue)))
        if history is None:
            continue
        kept = [version.round for version in versions if not version.proposed]
        if late := why_too_late(sealed, versions, time.time()):
            # One that is on the branch cannot be removed, and does no harm until it is drawn.
            way = "Leave it undrawn, and seal another" if kept else "Drop it from the branch, and seal again"
            yield Fault(path, f"drand_round: {late}. {way}", warning=bool(kept and not sealed.beacon))
        if not kept and not texts:
            yield from _entry_faults(root, path, sealed, catalogue)
        if base is not None and kept[-1:] != [sealed]:
            text = "this seals, draws or plays a round, in part on its author's word"
            yield Fault(path, f"{text}. Make sure that it comes from a maintainer", warning=True)
    names = (name for sealed in catalogue.rounds.values() for name in board_folders(sealed.name))
    folders = {root / "scorecards" / name for name in names}
    for path, change in changes.items():
        if change != "added" and path.parent.resolve() in folders:
            yield Fault(path, f"{change}: a round's cards and replays stay as they are. Restore it")


def _board_faults(path: Path, sealed: Round, catalogue: Catalogue) -> Iterator[str]:
    public = catalogue.kept(sealed.public)
    if public is None or public.round:
        yield "protocol_digest: {}, version {}, with the digest {} is no protocol here".format(*sealed.public)
        return
    if sealed.public_episodes != len(public.episodes.limits) or sealed.episodes % len(public.episodes.tasks):
        yield "episodes: they must be as many for each task, and public_episodes must be the protocol's"
    if any(name == sealed.name for name, _, _ in catalogue.listed):
        yield f"number: a protocol has the name of this round's board, {sealed.name}; rename the protocol"


def _changes_since_committed(sealed: Round, versions: list[Committed]) -> Iterator[str]:
    now, seen = sealed.parts(), set()
    for version in versions:
        for part, value in version.round.parts().items():
            if part not in seen and now.get(part) != value:
                yield (
                    f"{part}: this is not as the commit {version.commit[:12]} has it. What a round has "
                    "recorded is never changed or dropped; restore it"
                )
            seen.add(part)


def _missing_files(root: Path, path: Path, sealed: Round, catalogue: Catalogue) -> Iterator[str]:
    for entry in sealed.entries:
        if entry.model and not (root / entry.model).is_file():
            yield f"entries: the model of {entry.policy}, {entry.model}, is missing. Restore it"
    if board := catalogue.board_of_round(path):
        there = {card.policy: Result.of(card) for card in board_cards(root, board.board).values()}
        if lost := [name for name, one in sealed.results.items() if one.card and there.get(name) != one]:
            folder = f"scorecards/{sealed.folder}"
            yield f"results: the card of {listed(lost)} in {folder} is missing or changed. Restore it"


def _entry_faults(root: Path, path: Path, sealed: Round, catalogue: Catalogue) -> Iterator[Fault]:
    """A new seal against the public board. Later on, cards may come and go there."""
    entries = {entry.policy: entry for entry in runnable_entries(root, catalogue.board(sealed.public))}
    if odd := [entry.policy for entry in sealed.entries if entries.pop(entry.policy, None) != entry]:
        yield Fault(path, f"entries: the public board has no such card as {listed(odd)}. Seal again")
    if entries:
        text = f"entries: it leaves out {listed(entries)}. That is right only for cards that came after it"
        yield Fault(path, text, warning=True)
