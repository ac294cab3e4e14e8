"""Finds a card whose actions are another card's. A replay cannot show who chose them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.store.replay import Chunks, load_replay, replay_path
from hylo.store.repository import Base
from hylo.store.tree import is_card

_MOST = 0.9  # of a card's episodes


class Originals:
    """The cards beside a new one, and those that the base had there."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._folders: dict[Path, list[tuple[Path, Scorecard]]] = {}

    def of(self, path: Path, card: Scorecard, played: str | None) -> str | None:
        """The name of a card with the same actions. `played` is their hash as it was derived here."""
        folder = path.parent.resolve()
        if folder not in self._folders:
            self._folders[folder] = list(self._cards(folder))
        hashes = {card.evidence.chunks, played} - {None}
        for other_path, other in self._folders[folder]:
            if (
                other.board == card.board
                and other.policy != card.policy
                and (other.evidence.chunks in hashes or _nearly_alike(path, card, other_path, other))
            ):
                return other.policy
        return None

    def _cards(self, folder: Path) -> Iterable[tuple[Path, Scorecard]]:
        for path in sorted(folder.iterdir()):
            if is_card(path) and not path.is_symlink():
                with suppress(BadInput):
                    yield path, Scorecard.load(path)
        for path in sorted(self._base.touched):
            if path.parent == folder and is_card(path) and (card := self._base.card(path)):
                yield path, card


def _nearly_alike(path: Path, card: Scorecard, other_path: Path, other: Scorecard) -> bool:
    """A nudge to a last digit, or a few episodes changed, gives another hash but no other policy."""
    needed = _MOST * len(card.episodes)
    keys = [key for key, steps in card.evidence.steps.items() if other.evidence.steps.get(key) == steps]
    if len(keys) < needed or replay_path(path).resolve() == replay_path(other_path):
        return False
    try:
        ours, theirs = load_replay(replay_path(path)), load_replay(replay_path(other_path))
    except BadInput:
        return False
    return sum(key in ours and key in theirs and _close(ours[key], theirs[key]) for key in keys) >= needed


def _close(ours: Chunks, theirs: Chunks) -> bool:
    n = min(len(ours.actions), len(theirs.actions))
    if not n or ours.actions.shape[1] != theirs.actions.shape[1]:
        return False
    # Most of them: in realtime, actions that go stale can be changed freely.
    same = np.isclose(ours.actions[:n], theirs.actions[:n], atol=1e-4, equal_nan=True)
    return bool(same.all(axis=1).mean() > 0.5)
