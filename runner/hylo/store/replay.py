"""Replays: every chunk that a policy returned, kept beside its card as `<slug>.replay.npz`."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hylo.core.archives import read_arrays
from hylo.core.digest import chunks_hash, combined
from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadInput
from hylo.core.files import read_limited, write_atomic
from hylo.core.policy import MAX_CHUNK_STEPS
from hylo.core.scorecard import MAX_EPISODES, Scorecard
from hylo.store.runfolder import RunFolder

SCHEMA = "hylo.replay/v0.1"
MIXED_SCHEMA = "hylo.replay/v0.2"  # written only where tasks differ in their number of action dimensions
SUFFIX = ".replay.npz"
MAX_BYTES = 100 * 2**20  # GitHub refuses a larger file
MAX_UNPACKED_BYTES = 256 * 2**20

# Each array's kinds of dtype and its number of axes.
_ARRAYS = {
    "schema_version": ("U", 0),
    "keys": ("U", 1),
    "calls": ("iu", 1),  # for each key, how many chunks it has
    "lengths": ("iu", 1),  # for each chunk, how many actions it has
    "actions": ("f", 2),
}
_MIXED_ARRAYS = _ARRAYS | {"widths": ("iu", 1)}  # for each key, how many columns of `actions` it uses


class Chunks(NamedTuple):
    """One episode's chunks: their lengths, and their actions end to end."""

    lengths: NDArray[Any]
    actions: Floats


Replay = Mapping[str, Chunks]


def replay_path(card_path: str | os.PathLike[str]) -> Path:
    return Path(card_path).with_suffix(SUFFIX)


def replay_hash(replay: Replay) -> str:
    """What a card's `evidence.chunks` must be for this replay to be its own."""
    return combined({key: chunks_hash(*chunks) for key, chunks in replay.items()})


def attach_replay(card_path: str | os.PathLike[str], run_dir: str | os.PathLike[str] | None = None) -> Path:
    """Write a card's replay beside it.

    Args:
        card_path: the card's file.
        run_dir: the run that made the card, if it has moved since.

    Returns:
        The replay's path.
    """
    card = Scorecard.load(card_path)
    if card.evidence.chunks is None:
        raise BadInput(f"{card_path}: code.evidence.chunks is missing, so no replay can be tied to this card")
    folder = find_run(card, Path(card_path)) if run_dir is None else Path(run_dir)
    if folder is None:
        raise BadInput(f"{card_path}: run_dir: its run {card.run_dir} is not here; name the run's folder")
    replay = {
        record.key: Chunks(trace["chunk_lengths"], trace["chunks"])
        for record, trace in RunFolder.open(folder).traces()
    }
    if replay_hash(replay) != card.evidence.chunks:
        raise BadInput(f"{folder}: this run's actions are not those of {card_path}; name the card's own run")
    save_replay(replay_path(card_path), replay)
    return replay_path(card_path)


def find_run(card: Scorecard, card_path: Path) -> Path | None:
    """The run of a card in OUT/scorecards/<protocol>/ or in its run folder, else of one that was copied."""
    folder = card_path.absolute().parent
    places = [folder.parent.parent / card.run_dir, Path(card.run_dir)] if card.run_dir else []
    return next((place for place in (folder, *places) if (place / "manifest.json").is_file()), None)


def save_replay(path: Path, replay: Replay) -> None:
    widths = np.array([chunks.actions.shape[1] for chunks in replay.values()], "<i4")
    parts = [chunks.actions for chunks in replay.values()]
    if mixed := widths.min() < widths.max():
        parts = [np.pad(part, ((0, 0), (0, widths.max() - part.shape[1]))) for part in parts]
    actions = np.concatenate(parts, dtype="<f8")
    with np.errstate(over="ignore"):
        single = actions.astype("<f4")
    arrays: dict[str, Any] = {
        "schema_version": np.array(MIXED_SCHEMA if mixed else SCHEMA),
        "keys": np.array(list(replay)),
        "calls": np.array([len(chunks.lengths) for chunks in replay.values()], "<i4"),
        "lengths": np.concatenate([chunks.lengths for chunks in replay.values()]).astype("<i4"),
        # Most networks compute in single precision, and then half the bytes lose nothing.
        "actions": single if single.astype("<f8").tobytes() == actions.tobytes() else actions,
    }
    if mixed:
        arrays["widths"] = widths
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    content = buffer.getvalue()
    if len(content) > MAX_BYTES:
        raise BadInput(f"{path}: the replay would have {len(content):,} bytes; the limit is {MAX_BYTES:,}")
    _read_arrays(content, path)  # never write what could not be read
    write_atomic(path, content)


def load_replay(path: Path) -> Replay:
    """Read a stranger's replay, or raise BadInput."""
    if path.is_symlink():
        raise BadInput(f"{path}: this is a symbolic link; commit the file itself")
    arrays = _read_arrays(read_limited(path, MAX_BYTES), path)
    if (version := arrays["schema_version"].item()) != (MIXED_SCHEMA if "widths" in arrays else SCHEMA):
        raise BadInput(f"{path}: schema_version is {version!r:.60}, but this hylo-bench reads {SCHEMA}")
    keys, calls, lengths, actions = (arrays[name] for name in ("keys", "calls", "lengths", "actions"))
    widths = arrays.get("widths", np.full(len(keys), actions.shape[1]))
    fits = (
        0 < len(keys) == len(calls) == len(widths) <= MAX_EPISODES
        and ((widths > 0) & (widths <= actions.shape[1])).all()
        and ((calls >= 0) & (calls <= len(lengths))).all()
        and ((lengths > 0) & (lengths <= MAX_CHUNK_STEPS)).all()
        and (calls.sum(), lengths.sum()) == (len(lengths), len(actions))
        and len(np.unique(keys)) == len(keys)
    )
    if not fits:
        raise _damaged(path, "its keys, calls, lengths and actions do not add up")
    by_episode = np.split(lengths, np.cumsum(calls, dtype=np.intp)[:-1])
    rows = np.split(actions, np.cumsum([part.sum() for part in by_episode], dtype=np.intp)[:-1])
    rows = [part[:, :width] for part, width in zip(rows, widths.tolist(), strict=True)]
    return dict(zip(keys.tolist(), map(Chunks, by_episode, rows), strict=True))


def _read_arrays(content: bytes, path: Path) -> Arrays:
    try:
        arrays = read_arrays(content, MAX_UNPACKED_BYTES)
    except ValueError as error:
        raise _damaged(path, str(error)) from None
    expected = _MIXED_ARRAYS if "widths" in arrays else _ARRAYS
    if arrays.keys() != expected.keys():
        raise _damaged(path, f"it must hold exactly the arrays {', '.join(expected)}")
    for name, (kinds, axes) in expected.items():
        if arrays[name].dtype.kind not in kinds or arrays[name].ndim != axes:
            raise _damaged(path, f"{name} has the wrong type or shape")
    # Hashing and playing widen the actions to double precision.
    if (count := arrays["actions"].size) > MAX_UNPACKED_BYTES // 8:
        raise BadInput(f"{path}: the replay has {count:,} numbers; the limit is {MAX_UNPACKED_BYTES // 8:,}")
    return arrays


def _damaged(path: Path, cause: str) -> BadInput:
    return BadInput(f"{path}: this is no readable replay ({cause}); `hylo bench submit` writes it afresh")
