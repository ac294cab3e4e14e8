"""A sample: some calls of a policy and its answers, by which it is known again. Imports only NumPy."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from hylo.core.archives import read_arrays
from hylo.core.environment import ActionSpace, Arrays, Floats
from hylo.core.policy import Batch, Episode

SCHEMA = "hylo.sample/v0.1"
MAX_BYTES = 2**30

# Gaps between two answers, as shares of the action's size, or of half its range if that is more.
ROUNDING = 1e-4  # single precision stays far below this: see docs/figures.md
MATERIAL = 1e-2  # half precision stays below this, on another GPU too

_PARTS = ("state", "images", "privileged")


def gaps(first: Floats, second: Floats, space: ActionSpace) -> Floats:
    """How far apart two arrays of actions are, number by number."""
    half = np.array(space.high) / 2 - np.array(space.low) / 2
    scale = np.where(half < 1e4, np.maximum(half, 1e-3), 1.0)  # huge bounds only stand for none
    with np.errstate(invalid="ignore"):
        apart = np.abs(first - second) / np.maximum(scale, np.abs(second))
    # Whatever is not finite aborts the episode.
    aborts = ~np.isfinite(first), ~np.isfinite(second)
    return np.where(aborts[0] | aborts[1], np.where(aborts[0] & aborts[1], 0.0, np.inf), apart)


def copied(call: Batch, rows: slice = slice(None)) -> Batch:
    """A policy may write into what it is given."""
    parts: dict[str, Any] = {
        part: {name: array[rows].copy() for name, array in getattr(call, part).items()} for part in _PARTS
    }
    return replace(call, rows=call.rows[rows].copy(), **parts)


@dataclass
class Sample:
    """The first calls of one block, each with the chunks that the policy returned."""

    episodes: Sequence[Episode]
    calls: list[Batch] = field(default_factory=list)
    answers: list[Floats] = field(default_factory=list)

    def gaps_to(self, answers: Sequence[Floats]) -> list[float]:
        """For each call that both have, the largest gap."""
        space = self.episodes[0].action_space
        return [
            float(gaps(ours, theirs, space).max()) if ours.shape == theirs.shape else np.inf
            for ours, theirs in zip(self.answers, answers, strict=False)
        ]

    def contradicts(self, other: "Sample") -> bool:
        """Whether two policies that were shown the same gave answers that no rounding explains."""
        for ours, theirs, gap in zip(self.calls, other.calls, self.gaps_to(other.answers), strict=False):
            first, second = _arrays(ours), _arrays(theirs)
            if not all(np.array_equal(array, second.get(name, ())) for name, array in first.items()):
                return False
            if gap > MATERIAL:
                return True
        return False

    def pack(self) -> bytes:
        about = {
            "schema_version": SCHEMA,
            "episodes": [asdict(episode) for episode in self.episodes],
            "calls": [
                [call.step, call.time, *answer.shape[:2]]
                for call, answer in zip(self.calls, self.answers, strict=True)
            ],
        }
        each = list(map(_arrays, self.calls))
        arrays: dict[str, Any] = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        answers = np.concatenate([answer.reshape(-1, answer.shape[2]) for answer in self.answers])
        np.savez_compressed(buffer := io.BytesIO(), about=json.dumps(about), answers=answers, **arrays)
        return buffer.getvalue()

    @classmethod
    def unpack(cls, content: bytes) -> "Sample":
        """Raises ValueError if it is damaged."""
        arrays = read_arrays(content, MAX_BYTES)
        about = json.loads(arrays["about"].item())
        episodes = []
        for fields in about["episodes"]:
            space = fields.pop("action_space")
            space |= {name: tuple(space[name]) for name in ("low", "high", "gripper")}
            episodes.append(Episode(action_space=ActionSpace(**space), **fields))
        sample, row, action = cls(episodes), 0, 0
        for step, time, size, length in about["calls"]:
            rows, actions = slice(row, row := row + size), slice(action, action := action + size * length)
            state, images, hidden = (
                {k.partition(".")[2]: v[rows] for k, v in arrays.items() if k.startswith(f"{part}.")}
                for part in _PARTS
            )
            sample.calls.append(Batch(arrays["rows"][rows], state, images, step, time, hidden))
            sample.answers.append(arrays["answers"][actions].reshape(size, length, -1))
        return sample


def size_of(call: Batch) -> int:
    return sum(array.nbytes for array in _arrays(call).values())


def _arrays(call: Batch) -> Arrays:
    named = {f"{part}.{name}": array for part in _PARTS for name, array in getattr(call, part).items()}
    return named | {"rows": call.rows}
