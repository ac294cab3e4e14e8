"""Judgements, and the blocks of unfinished cards, kept on disk under a hash of all that decided them."""

import hashlib
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

from platformdirs.unix import Unix

import hylo.core
from hylo.core.errors import BadInput
from hylo.core.files import read_limited, write_atomic
from hylo.core.models import Model, validated
from hylo.core.parsing import MAX_JSON_BYTES, read_json
from hylo.core.sources import files_hash
from hylo.review.verify.judgement import Judgement
from hylo.review.verify.replayer import SimulatorBuild
from hylo.runtimes.sandbox import why_no_sandbox
from hylo.store.scenery import NAME, gathered, name_of

SOURCES = (".py", ".xml", ".urdf", ".bddl")
_KEPT_DAYS = 30

_log = logging.getLogger(__name__)


class Cached(Model):
    schema_version: Literal["hylo.verify-cache/v0.5"] = "hylo.verify-cache/v0.5"
    simulator: SimulatorBuild
    judgement: Judgement


class Cache:
    """What a pull request finds goes into `proposed`, which only other pull requests read."""

    def __init__(self, folder: Path | None, *, proposed: bool) -> None:
        folder = folder or Unix("hylo-bench").user_cache_path / "verify"
        self._folders = [folder / name for name in (["proposed", "trusted"] if proposed else ["trusted"])]
        self.scenery = SceneryStore([folder / "scenery" for folder in self._folders])

    def get(self, key: str) -> Iterator[Cached]:
        for folder in self._folders:
            with suppress(BadInput):  # absent or damaged: it is derived again
                entry = validated(Cached, read_json(folder / f"{key}.json"), key)
                self.scenery.of([entry.judgement.motion or ""])
                with suppress(OSError):
                    (folder / f"{key}.json").touch()
                yield entry

    def put(self, key: str, entry: Cached) -> None:
        _write(self._folders[0] / f"{key}.json", entry.model_dump_json())

    def blocks(self, key: str, simulator: SimulatorBuild | None) -> "BlockStore":
        name = cache_key(key, simulator and simulator.model_dump())
        return BlockStore(self._folders[0] / "unfinished" / name, self.scenery)

    def prune(self) -> None:
        """Drop what no run has used for long: any change to a card or to the code leaves an entry behind."""
        old = time.time() - _KEPT_DAYS * 86400
        patterns = ("*.json", "unfinished/*", "scenery/*.json")
        for path in [path for pattern in patterns for path in self._folders[0].glob(pattern)]:
            with suppress(OSError):
                if re.fullmatch(f"[0-9a-f]{{64}}|{NAME}", path.stem) and path.stat().st_mtime < old:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


class SceneryStore:
    """The stages, meshes and textures that motions name. Those in use are also held in memory."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self._held: dict[str, str] = {}

    def of(self, motions: Iterable[str]) -> dict[str, str]:
        """All that these motions need, or BadInput."""
        return {name: self._read(name) for name in gathered(motions, self._read)}

    def fetch(self, motions: Iterable[str], ask: Callable[[str], str]) -> None:
        """Keep all that these motions need. `ask` gives a piece that is new."""

        def read(name: str) -> str:
            with suppress(BadInput):
                return self._read(name)
            self._held[name] = piece = ask(name)
            _write(self._folders[0] / f"{name}.json", piece)
            return piece

        for name in gathered(motions, read):
            read(name)

    def _read(self, name: str) -> str:
        for file in (folder / f"{name}.json" for folder in self._folders if name not in self._held):
            with suppress(BadInput, OSError):
                if name_of(piece := read_limited(file, MAX_JSON_BYTES).decode(errors="replace")) == name:
                    self._held[name] = piece
                    file.touch()
        if name not in self._held:
            raise BadInput(f"the cache lacks scenery/{name}.json")
        return self._held[name]


class BlockStore:
    """The finished blocks of one card, until it has its judgement."""

    def __init__(self, folder: Path, scenery: SceneryStore) -> None:
        self._folder, self.scenery = folder, scenery

    def get(self, stage: str, number: int) -> Any:
        with suppress(BadInput):  # absent or damaged: it is played again
            block = read_json(self._folder / f"{stage}-{number}.json")
            self.scenery.of(motion or "" for _, motion, *_ in block)
            return block

    def put(self, stage: str, number: int, fields: Any) -> None:
        _write(self._folder / f"{stage}-{number}.json", json.dumps(fields))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _write(path: Path, text: str) -> None:
    try:
        write_atomic(path, text)
    except OSError as error:
        _warn_once(f"The cache cannot be written ({error.strerror}).")


@cache
def _warn_once(text: str) -> None:
    _log.warning("%s", text)


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_our_code(), *parts]).encode()).hexdigest()


def model_runner() -> str | None:
    """What runs a submitted model here, if anything can. Another version may round differently."""
    with suppress(PackageNotFoundError):
        return None if why_no_sandbox() else f"onnxruntime {version('onnxruntime')}"
    return None


def source_hash(root: Path) -> str:
    """A hash of a repository's code and models, for a protocol that names some."""
    found = []
    for folder, names, files in os.walk(root):
        names[:] = [
            name
            for name in names
            if name[0] not in "._" and name != "runs" and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        found += [Path(folder, name) for name in files if name.endswith(SOURCES)]
    return files_hash(root, found)


@cache
def _our_code() -> list[str]:
    """By content, since a version number does not change with each commit. Shipped weights are in it."""
    root = Path(hylo.core.__file__).parent.parent
    packages = (marker.parent for marker in root.glob("*/__init__.py"))
    files = (file for package in packages for file in package.rglob("*"))
    return [files_hash(root, files), version("numpy"), version("scipy")]
