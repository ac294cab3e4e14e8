"""Suites as people ask for them, by name or by path, and which boards they mean."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue, installed_catalogue
from hylo.catalogue.folder import BoardStatus, ListedSuite
from hylo.catalogue.protocol import SUFFIXES, Protocol, read_protocol
from hylo.catalogue.roots import find_protocols_root
from hylo.catalogue.suite import BoardRef, Suite, read_definition
from hylo.catalogue.variants import (
    STRESS,
    split_name,
    standard_variant,
    standard_variants,
    variant_differences,
    variant_name,
)
from hylo.core.errors import BadInput, listed, unknown
from hylo.core.faults import shown
from hylo.core.parsing import dump_yaml
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import board_folders

Named = str | os.PathLike[str]


def find_suite(given: Named, catalogue: Catalogue) -> ListedSuite:
    """The suite of this name, or in this file."""
    name = str(given)
    if Path(given).suffix.lower() in SUFFIXES and all(one.suite.name != name for one in catalogue.suites):
        if suite := _in_file(Path(given), catalogue):
            return suite
        raise BadInput(f"{name}: this is a protocol. A suite has a `name`, a `version` and `boards`")
    # Falling back on another version, or on a built-in namesake, would report the wrong boards.
    for folder in catalogue.own:
        lost = any(
            one.suite.name == name and not one.path and one.status is BoardStatus.CURRENT
            for one in folder.suites.values()
        )
        if faults := [fault for fault in folder.unreadable if lost or fault.path.stem == name]:
            raise BadInput("\n".join(map(str, faults)))
    for one in catalogue.suites:
        if one.suite.name == name:
            return one
    if _is_stress(name):
        base, may_run = base_named(split_name(name)[0], catalogue)
        suite = stress_suite(base, catalogue)
        return suite if may_run else replace(suite, protocols=())
    raise BadInput(unknown("suite", name, (one.suite.name for one in catalogue.suites)))


def stress_suite(base: Protocol, catalogue: Catalogue) -> ListedSuite:
    """The standard `BASE+stress`: the base, and then its axes."""
    axes = {
        name: variant_named(base, name, catalogue)
        for name, one in standard_variants(base).items()
        if not one.probe and one.played_by == "stress"
        if (not one.optional or any(_cards(variant_name(base.name, name), catalogue)))
    }
    # A lab's namesake of an axis may be anything.
    protocols = {"clean": base} | {name: one for name, one in axes.items() if variant_differences(base, one)}
    refs = [
        BoardRef(name=one.name, version=one.version, digest=one.digest, title=title)
        for title, one in protocols.items()
    ]
    about = f"{base.name}, and the same episodes under each of its stress axes."
    suite = Suite(name=variant_name(base.name, STRESS), version=base.version, description=about, boards=refs)
    return ListedSuite(suite, BoardStatus.CURRENT, None, protocols=tuple(protocols.values()))


def variant_named(base: Protocol, axis: str, catalogue: Catalogue) -> Protocol:
    """What `BASE+axis` means: a lab's own protocol of that name, or else the standard variant."""
    name = variant_name(base.name, axis)
    own = any(one.board[0] == name for one in catalogue.current())
    return found[1] if own and (found := catalogue.named(name)) else standard_variant(base, axis)


def _is_stress(name: str) -> bool:
    return name == variant_name(split_name(name)[0], STRESS)


def base_named(base: str, catalogue: Catalogue) -> tuple[Protocol, bool]:
    """The base of `BASE+stress` or `BASE+limits`, and whether it may be run."""
    if found := catalogue.named(base):
        return found[1], True
    if Path(base).suffix.lower() in SUFFIXES:
        return read_protocol(Path(base)), True
    # A protocol that was run by its path. Its cards tell what it is, and nothing that they name may run.
    told = {card.board: card for card in _cards(base, catalogue)}
    protocols = [one for card in told.values() if (one := catalogue.resolve([card]).protocol)]
    if len(protocols) > 1:
        raise BadInput(f"{base} has cards of several versions; name its file, as in FILE.yaml+{STRESS}")
    if not protocols:
        raise BadInput(unknown("protocol", base, {one.board[0] for one in catalogue.current()}))
    return protocols[0], False


def suite_meant(given: Named) -> ListedSuite | None:
    """The suite, where a command takes a protocol or a suite. Only a lab's own displaces a protocol."""
    catalogue, name = Catalogue(find_protocols_root()), str(given)
    is_file = os.path.isfile(given)  # noqa: PTH113 (Path.is_file raises on a name that is too long)
    if is_file and Path(given).suffix.lower() in SUFFIXES:
        return _in_file(Path(given), catalogue)
    protocol = catalogue.named(name)
    own = [one for one in catalogue.own[0].suites.values() if one.suite.name == name and one.path]
    if protocol and (not own or protocol[0].is_relative_to(catalogue.own[0].path)):
        return None
    if any(one.suite.name == name for one in catalogue.suites):
        retired = any(one.board[0] == name and not one.folder.package for one in catalogue.retired())
        return None if retired and not own else find_suite(name, catalogue)
    return find_suite(name, catalogue) if _is_stress(name) and not is_file else None


def suite_boards(
    suite: ListedSuite, catalogue: Catalogue, present: Collection[BoardId] | None = None
) -> list[BoardId]:
    """Its boards, in order. Until it is locked, a name means the protocol that `run` takes by it.

    Any other board is one of those `present`: by default, those that the repositories have cards of.
    """
    if suite.locked:
        return suite.locked.boards
    known = installed_catalogue() if suite.folder and suite.folder.package else catalogue
    boards = []
    for ref in suite.suite.boards:
        try:
            boards.append(_board(ref, known, _with_cards(ref, catalogue) if present is None else present))
        except BadInput as error:
            raise BadInput(f"{shown(suite.path or Path(suite.suite.name))}: boards: {error}") from None
    if len(set(boards)) < len(boards):
        raise BadInput(f"{shown(suite.path or Path(suite.suite.name))}: boards: one is listed twice")
    return boards


def show_suite(suite: ListedSuite) -> str:
    """YAML that loads again, with each board's version and digest."""
    boards = suite_boards(suite, Catalogue(find_protocols_root()))
    fields = suite.suite.model_dump(exclude_none=True)
    for ref, board in zip(fields["boards"], boards, strict=True):
        ref.update(zip(("name", "version", "digest"), board, strict=True))
    return ("# Retired.\n" if suite.status is BoardStatus.RETIRED else "") + dump_yaml(fields)


def suite_origin(suite: ListedSuite) -> str | None:
    """For people: the file or the package that it comes from. None if it is built in."""
    if suite.folder and suite.folder.package:
        return None if suite.folder.package == "hylo-bench" else suite.folder.package
    return shown(suite.path) if suite.path else None


def _in_file(path: Path, catalogue: Catalogue) -> ListedSuite | None:
    if not isinstance(suite := read_definition(path), Suite):
        return None
    for folder in catalogue.own:
        known = folder.suites.get((suite.name, suite.version))
        if known and known.path and known.path.samefile(path):
            return known
    return ListedSuite(suite, BoardStatus.DRAFT, None, path)


def _board(ref: BoardRef, catalogue: Catalogue, present: Collection[BoardId]) -> BoardId:
    if ref.version and ref.digest:
        return ref.name, ref.version, ref.digest
    if (named := catalogue.named(ref.name)) and ref.admits(named[1].board):
        return named[1].board
    found = [board for board in catalogue.listed if ref.admits(board)][:1] if ref.version else []
    found = found or sorted(filter(ref.admits, set(present)))
    if len(found) == 1:
        return found[0]
    if found:
        choices = listed(f"{{name: {name}, version: '{v}', digest: '{pin}'}}" for name, v, pin in found)
        raise BadInput(f"{ref.name} could be {choices}; write one of these in its place")
    names = {board[0] for board in (*catalogue.listed, *present)}
    if ref.name in names:
        raise BadInput(f"{ref.name} has no board with this version or digest; `hylo bench list` gives them")
    raise BadInput(f"{unknown('board', ref.name, names)}. An imported board needs a card in scorecards/")


def _with_cards(ref: BoardRef, catalogue: Catalogue) -> list[BoardId]:
    return [] if ref.digest and ref.version else [card.board for card in _cards(ref.name, catalogue)]


def _cards(name: str, catalogue: Catalogue) -> Iterator[Scorecard]:
    for own, folder in product(catalogue.own, board_folders(name)):
        for path in (own.path.parent / "scorecards" / folder).glob("*.json"):
            with suppress(BadInput):  # `check` reports it
                if (card := Scorecard.load(path)).protocol == name:
                    yield card
