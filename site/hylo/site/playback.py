"""Publishing the motion that the player shows, within the room that the site has for it."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from hylo.core.errors import BadInput
from hylo.core.files import read_limited
from hylo.core.parsing import MAX_JSON_BYTES
from hylo.site.listing import Listing
from hylo.store.motion import MAX_BYTES, MAX_EPISODES, in_turns, motion_file, read_episodes
from hylo.store.report import scenery_file
from hylo.store.scenery import named

_FILE_BYTES = 200_000  # a card's motion is split, since a page loads a whole file for one episode

_log = logging.getLogger(__name__)


def publish_motion(
    out: Path,
    listings: Sequence[Listing],
    room: int = 900_000_000,
    first: Mapping[Listing, Sequence[str]] | None = None,
    visual: Container[Listing] = (),
) -> dict[Path, Any]:
    """Write at most `room` bytes. Returns, by each filmed card's path, what player.js gets as `row.motion`.

    The boards share the room equally, and what a small one does not need goes to the others. A board's
    variants together count as one more. Its `first` episodes are taken before all others, and if it is
    `visual` it plays only those that have their images.
    """
    scenery = _Scenery(out / "scenes")
    published: dict[Path, Any] = {}
    boards = [
        _BoardMotion(listing, scenery, (first or {}).get(listing, ()), listing in visual)
        for listing in listings
        if any(e.motion for e in listing.entries)
    ]
    boards.sort(key=lambda board: board.size / board.share)
    for board in boards:  # a share may be too small for even one episode
        room -= board.take(board.wanted[: board.n_first], room)
    for place, board in enumerate(boards):
        room -= board.take(board.wanted, int(room * board.share / sum(one.share for one in boards[place:])))
        published |= board.write(out)
    return published


def read_piece(motion: Path, name: str) -> str:
    """A piece of scenery, from the report that has this motion file."""
    if not (file := scenery_file(motion, name)).is_file():
        raise BadInput(f"{file}: the report lacks this file; `hylo bench verify --out` writes it afresh")
    return read_limited(file, MAX_JSON_BYTES).decode("utf-8-sig", errors="replace")


def _script(text: str) -> str:
    """It is large, so it is quoted here and parsed only by the browser."""
    return f"document.currentScript.payload=JSON.parse({json.dumps(text)})\n"


_WRAPPING = len(_script(motion_file({})))


class _Scenery:
    """The stages, meshes and textures of a report. Each is published once, however many cards show it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._motions: dict[str, Path] = {}
        self._needs: dict[str, set[str]] = {}
        self.sizes: dict[str, int] = {}
        self.written: set[str] = set()

    def needed(self, motion: Path, text: str) -> set[str]:
        """The pieces that an episode of this motion file needs."""
        found = named(text, "stage|mesh|texture|strip")
        for name in found.difference(self._motions):
            self._motions[name], self._needs[name] = motion, set()
            self.sizes[name] = len(_script(piece := read_piece(motion, name)))
            self._needs[name] = self.needed(motion, piece)
        return set(found).union(*(self._needs[name] for name in found))

    def write(self, names: set[str]) -> None:
        for name in names - self.written:
            self._folder.mkdir(exist_ok=True)
            (self._folder / f"{name}.js").write_bytes(_script(read_piece(self._motions[name], name)).encode())
        self.written |= names


class _BoardMotion:
    """What each of a board's episodes costs, for all its cards together."""

    def __init__(self, listing: Listing, scenery: _Scenery, first: Sequence[str], visual: bool) -> None:
        self._listing, self._scenery, self._first, self._visual = listing, scenery, first, visual
        self._filmed = [(entry, entry.motion) for entry in listing.entries if entry.motion]
        self.share = 1 / len([*listing.base.variants, *listing.base.levels]) if listing.base else 1.0
        self._sizes = Counter[str]()
        self._needs: dict[str, set[str]] = defaultdict(set)
        for _, file in self._filmed:
            for key, episode in self._episodes(file).items():
                # The slack pays for the wrapping of a card's further files.
                self._sizes[key] += len(json.dumps(f"{json.dumps(key)}:{episode},\n")) * 1001 // 1000 + 1
                self._needs[key] |= scenery.needed(file, episode)
        self.size = self._sizes.total() + sum(
            map(scenery.sizes.__getitem__, set().union(*self._needs.values()))
        )
        self.wanted, self._chosen = list(dict.fromkeys(self._by_interest())), set[str]()
        self.n_first = max(1, len(self._sizes.keys() & set(first)))

    def _episodes(self, file: Path) -> dict[str, str]:
        found = read_episodes(file)
        return {key: text for key, text in found.items() if '"strip"' in text} if self._visual else found

    def take(self, keys: Sequence[str], room: int) -> int:
        """Choose more episodes, in this order, while they fit. Returns the bytes that they add."""
        scenery, size = self._scenery, 0
        for key in (key for key in keys if key not in self._chosen):
            cost = self._sizes[key] + sum(scenery.sizes[name] for name in self._needs[key] - scenery.written)
            cost += 0 if self._chosen else _WRAPPING * len(self._filmed)
            if size + cost > room:
                break
            self._chosen.add(key)
            scenery.write(self._needs[key])
            size += cost
        return size

    def write(self, out: Path) -> dict[Path, Any]:
        keys, chosen, published = self._listing.keys, self._chosen, {}
        if len(chosen) < len(self.wanted) and not (self._listing.base and chosen):  # a variant needs few
            said = "The site has room to play %d of the %d episodes of %s."
            _log.warning(said, len(chosen), len(self._sizes), self._listing.slug)
        limits = {
            "chosen": len(chosen) if chosen != self._sizes.keys() & keys else None,
            "limits": [MAX_EPISODES, MAX_BYTES >> 20],
            "visual": self._visual,
        }
        for entry, file in self._filmed:
            episodes = self._episodes(file)
            numbers = [k for k, key in enumerate(keys) if key in chosen and key in episodes]
            parts = list(_split(numbers, sizes := [len(episodes[keys[k]]) for k in numbers]))
            for index, part in enumerate(parts):
                name = f"{entry.slug}.motion{f'-{index}' if index else ''}.js"
                text = _script(motion_file({keys[k]: episodes[keys[k]] for k in part}))
                (out / "cards" / self._listing.slug / name).write_bytes(text.encode())
            found: dict[str, Any] = {"runs": _runs(numbers), "files": [part[0] for part in parts]}
            if max(sizes, default=0) > _FILE_BYTES or any(self._needs[keys[k]] for k in numbers):
                found |= {
                    "large": True,
                    "seen": _runs([k for k in numbers if '"strip"' in episodes[keys[k]]]),
                }
            published[entry.row.path] = found | (limits if len(numbers) < len(keys) else {})
        return published

    def _by_interest(self) -> Iterator[str]:
        """The order that docs/watching.md states."""
        keys = [key for key in in_turns(self._listing.keys) if key in self._sizes]
        solved = [{key for key in keys if entry.card.episodes.get(key) == 1} for entry, _ in self._filmed]
        kinds = [
            {key for key in keys if entry.clean.card.episodes.get(key) == 1} - won
            for (entry, _), won in zip(self._filmed, solved, strict=True)
            if entry.clean
        ]
        kinds += [kind for won in solved for kind in (won, set(keys) - won)]
        kinds += [kind for upper, lower in pairwise(solved) for kind in (upper - lower, lower - upper)]
        given = {key for key in self._first if key in self._sizes}
        yield from (key for key in self._first if key in given)
        for kind in kinds:
            if kind and given.isdisjoint(kind):
                given.add(first := next(filter(kind.__contains__, keys)))
                yield first
        yield from keys


def _split(numbers: list[int], sizes: list[int]) -> Iterator[list[int]]:
    part, total = list[int](), 0
    for number, size in zip(numbers, sizes, strict=True):
        if part and total + size > _FILE_BYTES:
            yield part
            part, total = [], 0
        part.append(number)
        total += size
    if part:
        yield part


def _runs(numbers: list[int]) -> list[list[int]]:
    """Ascending numbers as the first and the last of each unbroken run."""
    runs = (list(run) for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]))
    return [[run[0][1], run[-1][1]] for run in runs]
