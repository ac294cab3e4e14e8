"""Judgements kept on disk, under a hash of all that decided them."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import hylo.core
from hylo.core.errors import BadInput
from hylo.core.files import write_atomic
from hylo.core.models import Model, validated
from hylo.core.parsing import read_json
from hylo.core.sources import files_hash
from hylo.review.verify.judge import Judgement
from hylo.review.verify.replayer import SimulatorBuild

_SOURCES = (".py", ".xml", ".urdf", ".bddl")

_log = logging.getLogger(__name__)


class Cached(Model):
    schema_version: Literal["hylo.verify-cache/v0.2"] = "hylo.verify-cache/v0.2"
    simulator: SimulatorBuild
    judgement: Judgement


class Cache:
    """What a pull request finds goes into `proposed`, which only other pull requests read."""

    def __init__(self, folder: Path | None, *, proposed: bool) -> None:
        home = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = folder or home / "hylo-bench" / "verify"
        self._folders = [folder / name for name in (["proposed", "trusted"] if proposed else ["trusted"])]

    def get(self, key: str) -> Iterator[Cached]:
        for folder in self._folders:
            with suppress(BadInput):  # absent or damaged: it is derived again
                yield validated(Cached, read_json(folder / f"{key}.json"), key)

    def put(self, key: str, entry: Cached) -> None:
        try:
            write_atomic(self._folders[0] / f"{key}.json", entry.model_dump_json())
        except OSError as error:
            _log.warning("The cache %s cannot be written (%s).", self._folders[0], error.strerror)


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_our_code(), *parts]).encode()).hexdigest()


def source_hash(root: Path) -> str:
    """A hash of a repository's code and models, for a protocol that names some."""
    found = []
    for folder, names, files in os.walk(root):
        names[:] = [
            name
            for name in names
            if name[0] not in "._" and name != "runs" and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        found += [Path(folder, name) for name in files if name.endswith(_SOURCES)]
    return files_hash(root, found)


@cache
def _our_code() -> list[str]:
    """By content, since a version number does not change with each commit. Shipped weights are in it."""
    root = Path(hylo.core.__file__).parent.parent
    packages = (marker.parent for marker in root.glob("*/__init__.py"))
    files = (file for package in packages for file in package.rglob("*"))
    return [files_hash(root, files), version("numpy"), version("scipy")]
