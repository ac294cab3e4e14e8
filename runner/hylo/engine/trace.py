"""A block's trace: gathered step by step, stored as one table with a row for each observation."""

import io
import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import SCORE, Arrays, Floats, Frame, Ints
from hylo.core.errors import BadInput
from hylo.core.record import Record

if TYPE_CHECKING:
    from hylo.engine.settings import Tracing

# The seconds and the episodes of the policy's median call. Nothing else in a trace differs from run to run.
CALL_TIME = "call_time"

_RECORDS = "records.json"
_DAMAGE = (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error)


def column(measure: str) -> str:
    """A measure's name in a trace."""
    return SCORE if measure == SCORE else f"measures.{measure}"


class Recorder:
    """Keeps references while the loop runs, and sorts them by episode only once."""

    def __init__(self, tracing: "Tracing", dim: int) -> None:
        self._tracing, self._dim = tracing, dim
        self._frames: list[tuple[Ints, Frame]] = []
        self._images: list[tuple[int, Ints, Arrays]] = []
        self._actions: list[tuple[int, Ints, Floats, Floats]] = []
        self._flags: dict[str, list[tuple[int, Ints]]] = defaultdict(list)
        self._calls: list[tuple[Ints, Floats]] = []
        self._call_times: list[tuple[float, int]] = []

    def keeps_images(self, step: int) -> bool:
        return self._tracing.image_every > 0 and step % self._tracing.image_every == 0

    def frame(self, rows: Ints, frame: Frame) -> None:
        if frame.images:
            if self.keeps_images(len(self._frames)):
                self._images.append((len(self._frames), rows, frame.images))
            frame = replace(frame, images={})
        self._frames.append((rows, frame))

    def call(self, rows: Ints, chunks: Floats, seconds: float) -> None:
        self._calls.append((rows, chunks))
        self._call_times.append((seconds, len(rows)))

    def action(self, step: int, rows: Ints, proposed: Floats, executed: Floats) -> None:
        self._actions.append((step, rows, proposed, executed))

    def flag(self, name: str, step: int, rows: Ints) -> None:
        if len(rows):
            self._flags[name].append((step, rows))

    def table(self, steps: Ints) -> Arrays:
        """The trace's arrays, given how many steps each episode ran."""
        counts, alone = steps + 1, len(steps) == 1  # one episode's rows are in order already
        first, episode = counts.cumsum() - counts, np.arange(len(steps)).repeat(counts)
        table: Arrays = {"episode": episode, "step": np.arange(len(episode)) - first[episode]}

        def places(entries: Sequence[tuple[Any, ...]]) -> Ints:
            located: Ints = np.array([entry[0] for entry in entries])
            if not alone:
                rows = [entry[1] for entry in entries]
                located = first[np.concatenate(rows)] + located.repeat(list(map(len, rows)))
            return located

        if self._frames:
            order = (
                None if alone else np.concatenate([rows for rows, _ in self._frames]).argsort(kind="stable")
            )
            for part in ("state", "shown", *(["privileged"] if self._tracing.record_privileged else [])):
                table |= _joined(part, [getattr(frame, part) for _, frame in self._frames], order)
            measured = [frame.measured for _, frame in self._frames]
            for name in measured[0]:
                values = np.concatenate([one[name] for one in measured], dtype=np.float64)
                table[column(name)] = values if order is None else values[order]
        table["proposed"], table["executed"] = np.full((2, len(episode), self._dim), np.nan)
        if self._actions:
            at = places(self._actions)
            table["proposed"][at] = np.concatenate([entry[2] for entry in self._actions])
            table["executed"][at] = np.concatenate([entry[3] for entry in self._actions])
        for name in ("held", "intervened"):
            table[name] = np.zeros(len(episode), bool)
            if name in self._flags:
                table[name][places(self._flags[name])] = True
        if self._images:
            at = places(self._images)
            table["image_row"] = np.sort(at)
            table |= _joined("images", [entry[2] for entry in self._images], np.argsort(at))
        if self._call_times:
            table[CALL_TIME] = np.array(sorted(self._call_times)[(len(self._call_times) - 1) // 2])
        return table | self._chunks(alone)

    def _chunks(self, alone: bool) -> Arrays:
        calls = self._calls or [(np.zeros(0, np.intp), np.zeros((0, 0, self._dim)))]
        if alone and self._calls:
            lengths = np.array([(0, chunks.shape[1]) for _, chunks in calls])
            return {"calls": lengths, "chunks": np.concatenate([chunks for _, chunks in calls], axis=1)[0]}
        owner = np.concatenate([rows for rows, _ in calls])
        lengths = np.repeat([chunks.shape[1] for _, chunks in calls], [len(rows) for rows, _ in calls])
        actions = np.concatenate([chunks.reshape(-1, self._dim) for _, chunks in calls])
        order = owner.argsort(kind="stable")
        return {
            "calls": np.column_stack([owner[order], lengths[order]]),
            "chunks": actions[owner.repeat(lengths).argsort(kind="stable")],
        }


def _joined(prefix: str, parts: Sequence[Arrays], order: Ints | None) -> Arrays:
    arrays = {f"{prefix}.{name}": np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return arrays if order is None else {name: array.take(order, 0) for name, array in arrays.items()}


def joined_tables(tables: Sequence[Arrays]) -> Arrays:
    """A block's table, from each of its episodes' own. Their calls queued at a server, so none is timed."""
    parts, first = defaultdict(list), 0
    for row, table in enumerate(tables):
        shifts = {"episode": row, "image_row": first, "calls": (row, 0)}
        for name, array in table.items():
            parts[name].append(array + shifts[name] if name in shifts else array)
        first += len(table["episode"])
    return {name: np.concatenate(arrays) for name, arrays in parts.items() if name != CALL_TIME}


def chunks_by_episode(table: Arrays, size: int) -> list[tuple[NDArray[Any], Floats]]:
    """For each of a block's episodes, the lengths of its chunks and their actions end to end."""
    owner, lengths = table["calls"].T
    calls = np.searchsorted(owner, np.arange(size + 1))
    bounds, cuts = calls.tolist(), np.concatenate([[0], np.cumsum(lengths)])[calls].tolist()
    chunks = table["chunks"]
    return [(lengths[bounds[i] : bounds[i + 1]], chunks[cuts[i] : cuts[i + 1]]) for i in range(size)]


def pack(records: Sequence[Record], table: Arrays) -> bytes:
    """A block as the bytes of an `.npz` file, which holds its records too.

    `np.savez` takes longer than a whole episode of a fast simulator, mostly to spell out headers that repeat.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_RECORDS), json.dumps([record._asdict() for record in records]))
        for name, array in table.items():
            method = zipfile.ZIP_DEFLATED if name.startswith("images.") else zipfile.ZIP_STORED
            content = _header(array.dtype, array.shape) + array.tobytes()
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content, method, compresslevel=1)
    return buffer.getvalue()


@lru_cache(maxsize=4096)
def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return buffer.getvalue()


def is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except _DAMAGE:
        return False


def read_records(path: Path) -> list[Record]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [Record(**fields) for fields in json.loads(archive.read(_RECORDS))]


def read_table(path: Path | io.BytesIO) -> Arrays:
    with _reading(path), np.load(path) as stored:
        return {name: stored[name] for name in stored if name not in (_RECORDS, CALL_TIME)}


def read_call_time(path: Path) -> list[float] | None:
    with _reading(path), np.load(path) as stored:
        return stored[CALL_TIME].tolist() if CALL_TIME in stored else None


@contextmanager
def _reading(path: Path | io.BytesIO) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(f"{path}: this trace is damaged ({error}); `run --resume` makes it again") from None


def episode_trace(table: Arrays, position: int) -> Arrays:
    """One episode's part of a table. `calls` becomes `chunk_lengths`, and `image_row` `image_step`."""
    first, end = np.searchsorted(table["episode"], [position, position + 1])
    owner, lengths = table["calls"].T
    calls = slice(*np.searchsorted(owner, [position, position + 1]))
    start = lengths[: calls.start].sum()
    trace: Arrays = {"chunk_lengths": lengths[calls]}
    trace["chunks"] = table["chunks"][start : start + lengths[calls].sum()]
    shots = slice(*np.searchsorted(table.get("image_row", []), [first, end]))
    for name, array in table.items():
        if name == "image_row":
            trace["image_step"] = array[shots] - first
        elif name not in ("episode", "calls", "chunks", CALL_TIME):
            trace[name] = array[shots] if name.startswith("images.") else array[first:end]
    return trace
