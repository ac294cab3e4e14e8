"""A folder of demonstrations: what it is of, a log of the episodes that were played, and their files."""

import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hylo.catalogue.policy_spec import without_runtime
from hylo.catalogue.protocol import MAX_STEPS
from hylo.core.environment import Arrays, task_of
from hylo.core.errors import BadArgument, BadInput, unknown
from hylo.core.files import exclusive, replacing, write_atomic, write_json
from hylo.core.models import Model, validated
from hylo.core.parsing import parse_json, read_json
from hylo.core.record import Status
from hylo.core.served import served_model
from hylo.core.text import slug
from hylo.store.named_files import without_newcomers

Format = Literal["npz", "lerobot"]
Keep = Literal["solved", "all"]

INDEX, LOG = "demonstrations.json", "episodes.jsonl"
_SAMPLES = ".samples"


class Index(Model):
    """What the demonstrations are of. It is written before the first episode."""

    schema_version: Literal["hylo.demonstrations/v0.1"] = "hylo.demonstrations/v0.1"
    protocol: dict[str, Any]
    protocol_digest: str
    split: str
    tasks: list[str]  # an episode's array `task` counts these
    format: Format
    keep: Keep
    agent: dict[str, Any]
    artifacts: dict[str, str]
    sources: dict[str, dict[str, str]]
    packages: dict[str, str]
    build: str
    server: dict[str, Any] = {}
    behaviour: str | None = None

    def differences(self, later: "Index") -> list[str]:
        """What keeps a later recording from going on in this one's folder."""
        ours, theirs = (one.packages for one in (self, later))
        same = {
            "the protocol": (self.protocol_digest, self.tasks) == (later.protocol_digest, later.tasks),
            "the split": self.split == later.split,
            "the format": self.format == later.format,
            "which episodes are kept": self.keep == later.keep,
            "the policy spec": without_runtime(self.agent) == without_runtime(later.agent),
            "the policy's weights or source": self.artifacts
            == without_newcomers(later.artifacts, self.artifacts, later.agent),
            "the model that the server names": not self.server
            or served_model(self.server) == served_model(later.server),
            "the simulator's source": self.sources == later.sources,
            "what the simulator does": self.behaviour in (None, later.behaviour),
            "the package versions": all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys()),
        }
        return [name for name, agrees in same.items() if not agrees]


class Logged(Model):
    """One line of the log."""

    key: Annotated[str, Field(pattern="#-?[0-9]+$")]
    status: Status
    steps: Annotated[int, Field(ge=0, le=MAX_STEPS)]
    instruction: str
    score: float | None
    kept: bool


class DemonstrationFolder:
    """An episode's file is whole before the log names it, so a recording can stop at any time."""

    def __init__(self, path: Path, log: list[Logged]) -> None:
        self.path, self.log, self.samples = path, log, path / _SAMPLES

    @classmethod
    @contextmanager
    def claimed(cls, path: Path, index: Index) -> Iterator[Self]:
        """A new folder, or the one of an earlier recording of the same."""
        path.mkdir(parents=True, exist_ok=True)
        with exclusive(path, busy=f"{path}: another process is still recording there"):
            earlier = _read_index(path) if (path / INDEX).exists() else None
            log = _read_log(path, earlier) if earlier else []
            if earlier and log:
                changed = " and ".join(earlier.differences(index))
                if changed or index.agent["type"] == "object":
                    why = f"differ in {changed}" if changed else "came from an object, which may have changed"
                    raise BadArgument(
                        f"out {path}: its demonstrations {why}. Name another folder, or delete it"
                    )
            else:
                shutil.rmtree(path / _SAMPLES, ignore_errors=True)
                write_json(path / INDEX, index.model_dump(mode="json"))
            (folder := cls(path, [])).rewrite(log)
            yield folder

    def add(self, entries: list[Logged]) -> None:
        with (self.path / LOG).open("a", encoding="utf-8") as stream:
            stream.write(_lines(entries))
        self.log += entries

    def rewrite(self, log: list[Logged]) -> None:
        write_atomic(self.path / LOG, _lines(log))
        self.log = log


def episode_file(key: str, tasks: Sequence[str]) -> str:
    """The task's number keeps apart ids that have one slug."""
    task, _, seed = key.rpartition("#")
    return f"{tasks.index(task):02}-{slug(task)}-{slug(seed):0>5}.npz"


def load_demonstrations(folder: str | os.PathLike[str], names: Sequence[str]) -> list[NDArray[Any]]:
    """Read what `record` saved as `npz`, with the steps of all episodes end to end.

    Args:
        folder: the `out` of `record`.
        names: the arrays to read, such as `actions`, `task`, or a state's or a camera's name. `episode`
            numbers the episodes from 0, and `step` counts within each.

    Returns:
        An array for each name, with a row for each step. Floats come as `float32`.
    """
    path = Path(folder)
    if isinstance(names, str):
        raise BadArgument(f"names must be a list, such as [{names!r}]")
    index = _read_index(path)
    if index.format != "npz":
        raise BadInput(f"{path}: this is a LeRobot dataset; open it with LeRobotDataset(NAME, root=FOLDER)")
    if not (kept := [entry for entry in _read_log(path, index) if entry.kept]):
        raise BadInput(f"{path}: no episode was kept there")
    joined: list[NDArray[Any]] = []
    ends = np.cumsum([entry.steps for entry in kept]).tolist()
    for number, (entry, end) in enumerate(zip(kept, ends, strict=True)):
        counted = {"episode": np.full(entry.steps, number), "step": np.arange(entry.steps)}
        file = path / episode_file(entry.key, index.tasks)
        arrays = _read_episode(file, names, counted)
        # Filled in place, since images may take most of the memory.
        joined = joined or [np.empty((ends[-1], *one.shape[1:]), _joined_type(one, kept)) for one in arrays]
        for name, whole, part in zip(names, joined, arrays, strict=True):
            if part.shape != (expected := (entry.steps, *whole.shape[1:])):
                raise BadInput(
                    f"{file}: {name} has the shape {part.shape}, not {expected}; read such files singly"
                )
            whole[end - entry.steps : end] = part
    return joined


def _joined_type(first: NDArray[Any], kept: Sequence[Logged]) -> Any:
    if first.dtype.kind == "U":
        return f"U{max(len(entry.instruction) for entry in kept)}"
    return np.float32 if first.dtype.kind == "f" else first.dtype


def _read_episode(file: Path, names: Sequence[str], counted: Arrays) -> list[NDArray[Any]]:
    try:
        with np.load(file) as stored:
            if not (missing := [name for name in names if name not in stored and name not in counted]):
                return [stored[name] if name in stored else counted[name] for name in names]
            known = [*stored, *counted]
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput(
            f"{file}: it cannot be read ({error}). Repeat `record`, which makes it again"
        ) from None
    raise BadInput(f"{file}: {unknown('array', missing[0], known)}")


def check_free(path: Path) -> None:
    """Refuse a place that holds anything but a recording."""
    if path.exists() and not (path / INDEX).is_file() and (not path.is_dir() or any(path.glob("[!.]*"))):
        raise BadArgument(f"out {path}: this is neither a new folder, an empty one nor an earlier recording")


def save_episode(path: Path, arrays: Arrays) -> None:
    """`np.savez_compressed` would take an array named `file` for its own argument, and is slow on images."""
    with (
        replacing(path) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _lines(entries: Iterable[Logged]) -> str:
    return "".join(f"{json.dumps(entry.model_dump())}\n" for entry in entries)


def _read_index(folder: Path) -> Index:
    if not (path := folder / INDEX).is_file():
        raise BadInput(f"{folder}: it has no {INDEX}; `hylo bench record --out {folder}` makes such a folder")
    return validated(Index, read_json(path), str(path))


def _read_log(folder: Path, index: Index) -> list[Logged]:
    path = folder / LOG
    text = path.read_text("utf-8-sig", errors="replace") if path.exists() else ""
    log = []
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        try:
            if line.strip():
                log.append(validated(Logged, parse_json(line, where := f"{path}, line {number}"), where))
        except BadInput:
            if line.endswith("\n"):  # else it was cut short, and its episode is played again
                raise
    if strangers := [entry.key for entry in log if task_of(entry.key) not in index.tasks]:
        raise BadInput(f"{path}: it has episodes of another protocol, such as {strangers[0]!r:.200}")
    return log
