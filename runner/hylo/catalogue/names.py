"""Protocols as people ask for them: by a name in the catalogue, or by a path."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue, installed_catalogue
from hylo.catalogue.protocol import SUFFIXES, Protocol, ProtocolLike, read_protocol, warn_of_doubts
from hylo.catalogue.roots import find_protocols_root
from hylo.catalogue.suites import show_suite, suite_meant, variant_named
from hylo.catalogue.variants import split_name
from hylo.core.errors import BadInput, unknown
from hylo.core.faults import shown
from hylo.core.nested import texts
from hylo.core.parsing import dump_yaml
from hylo.core.plugins import registered

_log = logging.getLogger(__name__)


def list_protocols() -> list[Protocol]:
    """The protocols that can be run here: this repository's own, the built-in ones and those of plug-ins."""
    return [one.protocol for one in Catalogue.around().current()]


def load_protocol(protocol: ProtocolLike) -> Protocol:
    """Find and read a protocol.

    Args:
        protocol: a file's path, or a name that `list_protocols` gives. Either may end in `+AXIS`, for a
            standard variant. A `Protocol` is returned as it is.
    """
    if isinstance(protocol, Protocol):
        return protocol
    loaded, lab = _find(protocol)
    if lab and lab != Path.cwd() and (file := _file_named_in(lab, loaded)):
        # Relative paths start at the working folder, where they would name nothing, or another simulator.
        raise BadInput(
            f"the protocol {loaded.name} names its repository's file {file}; run this command in {lab}"
        )
    return loaded


def show_protocol(protocol: ProtocolLike) -> str:
    """A protocol as YAML that loads again, with its defaults filled in and its digest first.

    Args:
        protocol: as for `load_protocol`, or the name of a retired protocol, or a suite's name or file.
    """
    note = ""
    if not isinstance(protocol, Protocol):
        if suite := suite_meant(protocol):
            return show_suite(suite)
        try:
            protocol, _ = _find(protocol)
        except _Retired as retired:
            protocol, note = retired.protocol, "# Retired: its board takes no new cards.\n"
    fields = protocol.model_dump(exclude={key for key in ("measures", "trial") if not getattr(protocol, key)})
    return note + dump_yaml({"digest": protocol.digest, **fields})


class _Retired(BadInput):
    protocol: Protocol


def _find(given: str | os.PathLike[str]) -> tuple[Protocol, Path | None]:
    """The protocol, and the repository whose own it is, if it was found there by name."""
    name, path, lab = str(given), Path(given), None
    is_file = os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long)
    has_suffix = path.suffix.lower() in SUFFIXES
    catalogue = Catalogue(root := find_protocols_root())
    if not (is_file and has_suffix) and (found := catalogue.named(name)):
        path, protocol = found
        if path.is_relative_to(root / "protocols"):
            lab = root
            _note_namesake(path, protocol)
    elif suite_meant(given):
        raise BadInput(f"{name} is a suite, but this takes one protocol. `hylo bench show` lists its boards")
    elif is_file:
        protocol = read_protocol(path)
    elif (parts := split_name(name))[0] and not has_suffix:
        base, lab = _find(parts[0])
        return variant_named(base, parts[1], catalogue), lab
    elif has_suffix:
        raise BadInput(f"{path}: no such file. `hylo bench list` names the protocols that need no path")
    elif versions := [one.protocol for one in catalogue.retired() if one.board[0] == name]:
        error = _Retired(
            f"the protocol {name} is retired, so it takes no new cards. `hylo bench show` prints it"
        )
        error.protocol = versions[-1]
        raise error
    else:
        names = {protocol.name for protocol in list_protocols()} | {
            one.suite.name for one in catalogue.suites
        }
        way = (
            "Play its board with --split, --episodes or --task"
            if "@" in name
            else "Give any other by its path"
        )
        raise BadInput(f"{unknown('protocol', name, names)}. {way}")
    warn_of_doubts(path, protocol)
    return protocol, lab


def _note_namesake(path: Path, protocol: Protocol) -> None:
    with suppress(BadInput):  # a plug-in's broken file of that name is not the one in use
        if (found := installed_catalogue().named(protocol.name)) and found[1].digest != protocol.digest:
            _log.info(
                "Using %s, not the installed protocol that is also called %s.", shown(path), protocol.name
            )


def _file_named_in(root: Path, protocol: Protocol) -> str | None:
    """A file below `root` that the protocol names by a relative path, or as a module."""
    installed = {*registered("benchmark"), *registered("environment"), *registered("guard")}
    fields = protocol.model_dump(
        include={"benchmark": {"type", "params"}, "env": {"type", "params"}, "safety": True}
    )
    fields["perturb"] = [spec.model_dump() for spec in protocol.perturb if ":" in spec.type]
    for text in (text for text in texts(fields) if text not in installed):
        place = text.partition(":")[0]
        module = place.replace(".", "/")
        for file in (place, f"{module}.py", f"{module}/__init__.py"):
            if not file.startswith("/") and os.path.isfile(root / file):  # noqa: PTH113 (as above)
                return file
    return None
