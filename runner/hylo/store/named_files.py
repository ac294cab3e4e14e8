"""The files and folders that a policy's spec names, such as a checkpoint. A run hashes them once."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from hylo.catalogue.rerun import inner_traits
from hylo.core.digest import combined
from hylo.core.errors import BadInput, InfraFault, listed
from hylo.core.nested import leaves, texts

MAX_FILES = 100_000  # of one folder

_ANNOUNCED_BYTES = 2**30
# Params that name code, or a place that the policy writes to.
_NOT_INPUTS = re.compile(
    r"(?i)type|ref|runtime|(?:.*[_-])?(?:logs?|cache|tmp|temp|debug)(?:[_-]?(?:dir|file|path))?"
)
_NOT_WEIGHTS = {"__pycache__", "runs", "scorecards"}

_log = logging.getLogger(__name__)


class NamedFiles:
    """`hashes` goes by the spec's own text. A folder also gives its largest file, to look up elsewhere."""

    def __init__(self, agent: Mapping[str, Any]) -> None:
        # Our own families hash their weights themselves.
        params = () if inner_traits(agent).rerunnable or agent["type"] == "object" else leaves(agent)
        self._texts = {
            text for keys, text in params if isinstance(text, str) and not _NOT_INPUTS.fullmatch(keys[-1])
        }
        self._found = self._survey()
        self.hashes: dict[str, str] = {}
        for text, files in self._found.items():
            if (size := sum(size for size, _ in files.values())) > _ANNOUNCED_BYTES:
                _log.info("Hashing %s (%.1f GB) for the card.", text, size / 1e9)
            hashes = {name: _file_hash(Path(text).expanduser() / name) for name in files}
            self.hashes[text] = hashes.get("") or combined(hashes)
            if largest := max(files, key=lambda name: (files[name][0], name)):
                self.hashes[f"{text.rstrip('/')}/{largest}"] = hashes[largest]

    def check_unchanged(self) -> None:
        """Raises InfraFault if a policy that is loaded now would be another than the one that was hashed."""
        now = self._survey()
        if changed := [text for text, files in self._found.items() if now.get(text) != files]:
            raise InfraFault(
                f"{listed(changed)} changed on disk during the run; score a copy that stays as it is"
            )

    def _survey(self) -> dict[str, dict[str, tuple[int, int]]]:
        """For each text, the size and time of its files. An empty file holds no weights."""
        found = {}
        for text in sorted(self._texts):
            place = Path(os.path.expanduser(text))  # noqa: PTH111 (Path raises on an unknown user)
            # Unlike Path's, these take any text: a prompt may be too long for a name, or hold a NUL.
            if not text or not os.path.exists(place) or place.resolve() in Path.cwd().parents:  # noqa: PTH110
                continue
            names = list(islice(_files_in(place), MAX_FILES + 1)) if place.is_dir() else [""]
            if len(names) > MAX_FILES:
                raise BadInput(
                    f"policy spec: the folder {text} has over {MAX_FILES:,} files, too many to hash for the "
                    "card. Name the checkpoint itself, or give this folder in an environment variable"
                )
            stats = {name: (place / name).stat() for name in names if (place / name).is_file()}
            if files := {
                name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items() if stat.st_size
            }:
                found[text] = files
        return found


def without_newcomers(later: Mapping[str, str], earlier: Mapping[str, str], agent: Any) -> dict[str, str]:
    """A later run's artifacts, less the named files that an earlier one lacked: its policy wrote them."""
    new = (set(texts(agent)) & later.keys()) - earlier.keys()
    inside = tuple(f"{text.rstrip('/')}/" for text in new)
    return {
        name: found
        for name, found in later.items()
        if name in earlier or not (name in new or name.startswith(inside))
    }


def _files_in(top: Path) -> Iterator[str]:
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        if (real := Path(folder).resolve()) in seen or "pyvenv.cfg" in files:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_WEIGHTS)
        yield from (Path(folder, name).relative_to(top).as_posix() for name in files if name[0] != ".")


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(f"policy spec: it names {path}, which cannot be read ({error.strerror})") from None
