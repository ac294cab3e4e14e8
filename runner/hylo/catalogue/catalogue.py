"""The one answer to which protocol a name or a board is, which episodes it has, and whether it is current."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from hylo.catalogue.folder import BoardStatus, Listed, ListedSuite, ProtocolFolder, version_order
from hylo.catalogue.lockfile import Version
from hylo.catalogue.methods import Method, read_methods
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.roots import find_protocols_root, root_of
from hylo.catalogue.round import Round, read_rounds
from hylo.catalogue.variants import (
    lineage_of,
    listed_variant,
    split_name,
    standard_variant,
)
from hylo.core.environment import episode_key
from hylo.core.errors import BadInput
from hylo.core.faults import Fault, shown
from hylo.core.models import validated
from hylo.core.plugins import is_builtin, offered
from hylo.core.scorecard import MAX_NAME, BoardId, Scorecard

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
    probe: bool = False  # it only takes an input away from another protocol


class Catalogue:
    """The protocols of the repositories `roots`, then the built-in ones, then those of plug-ins.

    Of two protocols with one name, the earlier wins. So a new built-in protocol never displaces a lab's own.
    The `rounds` may come from another repository: each names its protocol by digest, and so brings no code.
    """

    def __init__(self, *roots: Path, rounds: Path | None = None) -> None:
        self._round_roots = [rounds] if rounds else roots
        self.own = [ProtocolFolder(root / "protocols") for root in roots]
        self._folders = [*self.own, *_installed()]
        self._by_name: dict[str, list[Listed]] = {}

    @classmethod
    def around(cls, cards: Iterable[Path] = ()) -> Self:
        """For the repositories that hold these cards or folders of cards, and the one that we are in."""
        roots = [root for card in cards for root in (find_protocols_root(card.parent), root_of(card))]
        catalogue = cls(*dict.fromkeys([*roots, find_protocols_root()]))
        for folder in catalogue._folders:
            if _is_builtin_copy(folder):
                folder.same_as = _installed()[0]
            for fault in [*folder.unreadable, *folder.edits()]:
                _log.warning("%s", fault)
        return catalogue

    def named(self, name: str) -> tuple[Path, Protocol] | None:
        """The file and the protocol that `run NAME` takes. A standard variant has its base's file."""
        base, axis = split_name(name)
        if (found := self._in_a_file(name)) or not base:
            return found
        if len(name) <= MAX_NAME and (found := self.named(base)):
            with suppress(BadInput):  # `load_protocol` says why
                return found[0], standard_variant(found[1], axis)
        return None

    def _in_a_file(self, name: str) -> tuple[Path, Protocol] | None:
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

    def kept(self, board: BoardId) -> Listed | None:
        """This board, if the repository keeps cards for it: of a protocol, a variant or a drawn round."""
        return next((one for one in self.kept_under(board[0]) if one.board == board), None)

    def board(self, board: BoardId) -> Listed:
        """The same, where it is known to be kept."""
        return next(one for one in self.kept_under(board[0]) if one.board == board)

    def kept_under(self, name: str) -> list[Listed]:
        """Those of one name."""
        return [*self._public(name), *(one for board, one in self.round_boards.items() if board[0] == name)]

    def _public(self, name: str) -> list[Listed]:
        """Any level may be named, so variants are derived when asked for. A protocol keeps its name."""
        if name not in self._by_name:
            found = [one for board, one in self._protocol_boards.items() if board[0] == name]
            taken = any(one.board[0] == name and not one.retired for one in self.listed.values())
            base, axis = split_name(name)
            for one in self._public(base) if base and len(name) <= MAX_NAME else ():
                with suppress(BadInput):  # no such axis, or one package's broken traits
                    if (
                        one.protocol.board == one.board
                        and (own := listed_variant(one, axis)).board[0] == name
                    ):
                        found.append(replace(own, status=BoardStatus.REPLACED) if taken else own)
            self._by_name[name] = found
        return self._by_name[name]

    @cached_property
    def _protocol_boards(self) -> dict[BoardId, Listed]:
        """One current digest for each name and version."""
        found: dict[BoardId, Listed] = {}
        taken: set[Version] = set()
        for folder in self._folders:
            for version, one in folder.versions.items():
                if version not in taken:
                    for listed in (one, one.before_renaming()):
                        found.setdefault(listed.board, listed)
                if not one.retired:
                    taken.add(version)
        return found

    @cached_property
    def _read_rounds(self) -> list[tuple[dict[Path, Round], list[Fault]]]:
        return [read_rounds(root) for root in self._round_roots]

    @cached_property
    def rounds(self) -> dict[Path, Round]:
        """Every sealed round that can be read, by its file."""
        return {path: one for rounds, _ in self._read_rounds for path, one in rounds.items()}

    @property
    def round_faults(self) -> list[Fault]:
        return [fault for _, faults in self._read_rounds for fault in faults]

    @cached_property
    def round_boards(self) -> dict[BoardId, Listed]:
        found: dict[BoardId, Listed] = {}
        for path, one in self.rounds.items():
            public = next((own for own in self._public(one.public[0]) if own.board == one.public), None)
            if one.beacon and public:
                listed = one.board(public, path)
                found.setdefault(listed.board, listed)
        return found

    def board_of_round(self, path: Path) -> Listed | None:
        return next((one for one in self.round_boards.values() if one.round == path), None)

    def find(self, board: BoardId) -> Listed | None:
        """The version with this digest, even if it was hashed under the older schema id."""
        return self.listed.get(board) or self.kept(board)

    def resolve(self, cards: Collection[Scorecard]) -> BoardInfo:
        """The board of `cards`, which all name the same one."""
        board = next(iter(cards)).board
        if listed := self.find(board):
            status = listed.status
            protocol = listed.protocol if listed.protocol.board == board else None
            # No repository's lock file can give an installed protocol other episodes.
            authority = installed_catalogue().find(board) or listed
            keys = list(authority.episodes.limits) if authority.has_episodes else None
        else:
            status = (
                BoardStatus.STRAY
                if board[0] in self._names or self.kept_under(board[0])
                else BoardStatus.UNLISTED
            )
            protocol = _protocol_in(cards)
            keys = _plausible_keys(protocol, cards) if protocol else None
        known = (one.protocol for one in self.listed.values())
        lineage = lineage_of(protocol, known) if protocol else None
        return BoardInfo(
            id=board,
            status=status,
            protocol=protocol,
            keys=keys or _commonest_keys(cards),
            keys_from_protocol=keys is not None,
            run_as=_run_as(listed) if listed else None,
            probe=lineage is not None and lineage.probe,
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

    @cached_property
    def suites(self) -> list[ListedSuite]:
        """The suite that each name stands for: the highest version of the first folder that has it in use."""
        found: dict[str, ListedSuite] = {}
        for retired in (False, True):
            for folder in self._folders:
                for (name, _), one in sorted(
                    folder.suites.items(), key=lambda pair: version_order(pair[0][1]), reverse=True
                ):
                    if (one.status is BoardStatus.RETIRED) == retired and not _is_builtin_copy(folder):
                        found.setdefault(name, one)
        return [found[name] for name in sorted(found)]

    @cached_property
    def methods(self) -> dict[str, Method]:
        """The repositories' method records, by id. One that cannot be read is logged, and left out."""
        found: dict[str, Method] = {}
        for folder in self.own:
            methods, faults = read_methods(folder.path.parent)
            found = methods | found
            for fault in faults:
                _log.warning("%s", fault)
        return found

    def origin(self, listed: Listed) -> str | None:
        """For people: the file or the package that a version comes from. None if it is built in."""
        listed = listed.base or listed
        if any(one.board == listed.board for one in _installed()[0].listed):
            return None
        return listed.folder.package or (shown(listed.path) if listed.path else None)

    @cached_property
    def _names(self) -> set[str]:
        return {name for name, _, _ in self.listed}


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
                "The package %s offers protocols in %s, but no such folder is installed. "
                "Check its entry point, and that its package data includes the YAML files.",
                info.distribution,
                info.reference,
            )
    return folders


@cache
def installed_catalogue() -> Catalogue:
    return Catalogue()


def _run_as(listed: Listed) -> str | None:
    if listed.path is None or listed.retired or listed.status is BoardStatus.REPLACED:
        return None
    if listed.base:
        return (base := _run_as(listed.base)) and base + listed.board[0].removeprefix(listed.base.board[0])
    with suppress(BadInput):
        if (found := installed_catalogue().named(listed.board[0])) and found[1].board == listed.board:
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
