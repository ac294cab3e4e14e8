"""The one answer to which protocol a name or a board is, which episodes it has, and whether it is current."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from hylo.catalogue.folder import BoardStatus, Listed, ProtocolFolder, version_order
from hylo.catalogue.protocol import SUFFIXES, Protocol, ProtocolLike, read_protocol, warn_of_doubts
from hylo.catalogue.roots import find_root, root_of
from hylo.core.environment import episode_key
from hylo.core.errors import BadInput, unknown
from hylo.core.faults import shown
from hylo.core.models import validated
from hylo.core.parsing import dump_yaml
from hylo.core.plugins import is_builtin, offered
from hylo.core.scorecard import BoardId, Scorecard

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BoardInfo:
    """What is known of a board, without running anything that its cards name."""

    id: BoardId
    status: BoardStatus
    # It may be a card's own copy, which can name any code: show it and compare it, but never run it.
    protocol: Protocol | None
    keys: Sequence[str]  # the board's episodes
    keys_from_protocol: bool  # else they are the commonest set among its cards
    run_as: str | None  # the name or path that `run` takes for it in this repository
    name_in_use: bool  # whether some protocol with this name can be run here


class Catalogue:
    """The protocols of the repositories `roots`, then the built-in ones, then those of plug-ins.

    Of two protocols with one name, the earlier wins. So a new built-in protocol never displaces a lab's own.
    """

    def __init__(self, *roots: Path) -> None:
        self.own = [ProtocolFolder(root / "protocols") for root in roots]
        self._folders = [*self.own, *_installed()]

    @classmethod
    def around(cls, cards: Iterable[Path] = ()) -> Self:
        """For the repositories that hold these cards or folders of cards, and the one that we are in."""
        catalogue = cls(*dict.fromkeys([*map(root_of, cards), find_root()]))
        for folder in catalogue._folders:
            for fault in folder.unreadable:
                _log.warning("%s", fault)
        return catalogue

    def named(self, name: str) -> tuple[Path, Protocol] | None:
        """The file and the protocol that `run NAME` takes."""
        for folder in self._folders:
            if not _is_builtin_copy(folder) and (found := folder.file_of(name)):
                return found
        return None

    @cached_property
    def listed(self) -> dict[BoardId, Listed]:
        """Every version that some folder has or had."""
        found: dict[BoardId, Listed] = {}
        owners: dict[str, ProtocolFolder] = {}
        for one in (one for folder in self._folders for one in folder.listed):
            taken = not one.retired and owners.setdefault(one.board[0], one.folder) is not one.folder
            found.setdefault(one.board, replace(one, status=BoardStatus.REPLACED) if taken else one)
        return found

    @cached_property
    def boards(self) -> dict[BoardId, Listed]:
        """The boards that the repository keeps cards for: one digest for each name and version."""
        versions = {
            version: one for folder in reversed(self._folders) for version, one in folder.versions.items()
        }
        return {
            one.board: one for one in [*map(Listed.before_renaming, versions.values()), *versions.values()]
        }

    def resolve(self, cards: Collection[Scorecard]) -> BoardInfo:
        """The board of `cards`, which all name the same one."""
        board = next(iter(cards)).board
        if listed := self.listed.get(board) or self.boards.get(board):
            protocol = listed.protocol if listed.protocol.board == board else None
            # No repository's lock file can give an installed protocol other episodes.
            authority = _installed_only().listed.get(board, listed)
            keys = list(authority.episodes.limits) if authority.has_episodes else None
        else:
            protocol = _protocol_in(cards)
            keys = _plausible_keys(protocol, cards) if protocol else None
        return BoardInfo(
            id=board,
            status=listed.status if listed else BoardStatus.UNLISTED,
            protocol=protocol,
            keys=keys or _commonest_keys(cards),
            keys_from_protocol=keys is not None,
            run_as=_run_as(listed) if listed else None,
            name_in_use=board[0] in self._names_in_use,
        )

    def current(self) -> list[Listed]:
        """What can be run here, by name and then from the highest version down."""
        usable = (BoardStatus.CURRENT, BoardStatus.DRAFT)
        found = [one for one in self.listed.values() if one.path and one.status in usable]
        found.sort(key=lambda one: version_order(one.board[1]), reverse=True)
        return sorted(found, key=lambda one: one.board[0])

    def retired(self) -> list[Listed]:
        found = (one for one in self.listed.values() if one.retired)
        return sorted(found, key=lambda one: (one.board[0], version_order(one.board[1])))

    def origin(self, listed: Listed) -> str | None:
        """For people: the file or the package that a version comes from. None if it is built in."""
        if any(one.board == listed.board for one in _installed()[0].listed):
            return None
        return listed.folder.package or (shown(listed.path) if listed.path else None)

    @cached_property
    def _names_in_use(self) -> set[str]:
        return {one.board[0] for one in self.current()}


@cache
def _installed() -> list[ProtocolFolder]:
    """The built-in folder, and then each plug-in's."""
    folders = []
    for info in offered("protocols"):
        try:
            places = (spec := find_spec(info.reference)) and spec.submodule_search_locations
        except Exception:  # one broken package must not stop every command
            places = None
        if places:
            folders.append(ProtocolFolder(Path(next(iter(places))), info.distribution))
        else:
            _log.warning(
                "The package %s offers protocols in %s, which cannot be imported as a folder.",
                info.distribution,
                info.reference,
            )
    return folders


@cache
def _installed_only() -> Catalogue:
    return Catalogue()


def _run_as(listed: Listed) -> str | None:
    if listed.path is None or listed.retired or listed.status is BoardStatus.REPLACED:
        return None
    with suppress(BadInput):
        if (found := _installed_only().named(listed.board[0])) and found[1].board == listed.board:
            return listed.board[0]
    return None if listed.folder.package else listed.path.relative_to(listed.folder.path.parent).as_posix()


def _is_builtin_copy(folder: ProtocolFolder) -> bool:
    """In a clone of hylo-bench itself. The built-in folder gives the same answer sooner."""
    return folder.package is None and folder.path == _installed()[0].path


def _protocol_in(cards: Iterable[Scorecard]) -> Protocol | None:
    """A card's own copy of its protocol, if that hashes to the board's digest."""
    for card in cards:
        if card.evidence.protocol is not None and card.evidence.imported is None:
            with suppress(BadInput):
                if (protocol := validated(Protocol, card.evidence.protocol, "evidence")).board == card.board:
                    return protocol
    return None


def _plausible_keys(protocol: Protocol, cards: Iterable[Scorecard]) -> list[str] | None:
    """The episodes of a card's own copy of its protocol, if a benchmark of ours lists them."""
    if not is_builtin("benchmark", protocol.benchmark.type):
        return None
    try:
        tasks, seeds = protocol.episodes()
    except BadInput:
        return None
    # Else a card of a few bytes could claim a million episodes, and cost their memory.
    most = max(1000, 100 * max(len(card.episodes) for card in cards))
    return (
        [episode_key(task.id, seed) for task in tasks for seed in seeds]
        if len(tasks) * len(seeds) <= most
        else None
    )


def _commonest_keys(cards: Collection[Scorecard]) -> list[str]:
    """On a tie the larger set wins, so that dropping episodes can never shrink a board."""
    counts = Counter(frozenset(card.episodes) for card in cards if card.episodes)
    if not counts:
        return []
    best = max(counts, key=lambda keys: (counts[keys], len(keys), sorted(keys)))
    return next(list(card.episodes) for card in cards if card.episodes.keys() == best)


def list_protocols() -> list[Protocol]:
    """The protocols that can be run here: this repository's own, the built-in ones and those of plug-ins."""
    return [one.protocol for one in Catalogue.around().current()]


def load_protocol(protocol: ProtocolLike) -> Protocol:
    """Find and read a protocol.

    Args:
        protocol: a file's path, or a name that `list_protocols` gives. A `Protocol` is returned as it is.
    """
    if isinstance(protocol, Protocol):
        return protocol
    name, path = str(protocol), Path(protocol)
    is_file = os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)
    catalogue, plainly_a_file = Catalogue(find_root()), is_file and path.suffix.lower() in SUFFIXES
    if not plainly_a_file and (found := catalogue.named(name)):
        path, loaded = found
        _note_namesake(path, loaded)
    elif is_file and not path.is_dir():
        loaded = read_protocol(path)
    elif path.suffix.lower() in SUFFIXES:
        raise BadInput(f"{path}: no such file. `hylo bench list` names the protocols that need no path")
    elif any(one.board[0] == name for one in catalogue.retired()):
        raise BadInput(
            f"the protocol {name} is retired, so it takes no new cards. `hylo bench show {name}` prints it"
        )
    else:
        names = {one.board[0] for one in Catalogue.around().current()}
        raise BadInput(f"{unknown('protocol', name, names)}. Give any other by its path")
    warn_of_doubts(path, loaded)
    return loaded


def show_protocol(protocol: ProtocolLike) -> str:
    """A protocol as YAML that loads again, with its defaults filled in and its digest first.

    Args:
        protocol: as for `load_protocol`, or the name of a retired protocol.
    """
    catalogue, note = Catalogue(find_root()), ""
    retired = [one for one in catalogue.retired() if one.board[0] == protocol]
    if retired and not catalogue.named(str(protocol)):
        protocol, note = retired[-1].protocol, "# Retired: its board takes no new cards.\n"
    protocol = load_protocol(protocol)
    return note + dump_yaml({"digest": protocol.digest, **protocol.model_dump()})


def _note_namesake(path: Path, protocol: Protocol) -> None:
    if any(path.is_relative_to(folder.path) for folder in _installed()):
        return
    with suppress(BadInput):  # a plug-in's broken file of that name is not the one in use
        if (found := _installed_only().named(protocol.name)) and found[1].digest != protocol.digest:
            _log.info(
                "Using %s, not the installed protocol that is also called %s.", shown(path), protocol.name
            )
