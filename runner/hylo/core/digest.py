"""The hashes that cards carry. None of them may ever change: stored cards depend on them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import Arrays, Floats


def digest(fields: Any) -> str:
    """The first 16 hex digits of SHA-256 over canonical JSON."""
    return _short(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode())


def noise_seed(seed: int, key: str) -> int:
    """The seed of a policy's generator in one episode, unrelated to the environment's stream."""
    return _seed(f"hylo.noise/v1|{seed}|{key}")


def perturbation_seed(seed: int, key: str, place: int) -> int:
    """The same for the perturbation at `place` in a protocol's list, unrelated to the policy's stream."""
    return _seed(f"hylo.perturb/v1|{seed}|{place}|{key}")


def _seed(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16], "big")


def start_hashes(state: Arrays, size: int) -> list[str]:
    """A hash for each episode of a first frame: its arrays in order of name, rounded to 6 decimals."""
    columns = [np.zeros((size, 0)), *(state[name].reshape(size, -1) for name in sorted(state))]
    # Adding zero turns a negative zero into a positive one.
    table = np.round(np.concatenate(columns, axis=1, dtype=np.float64), 6) + 0.0
    return [_short(row.tobytes()) for row in table.astype("<f8", copy=False)]


def chunks_hash(lengths: Sequence[int] | NDArray[Any], actions: Floats) -> str:
    """The hash of one episode's chunks: their number and lengths, then their actions end to end."""
    head = len(lengths).to_bytes(8, "little") + np.asarray(lengths, "<i8").tobytes()
    return _short(head + np.asarray(actions, "<f8").tobytes())


def combined(hashes: Mapping[str, str | None]) -> str:
    """One hash over a hash for each episode key."""
    total = hashlib.sha256()
    for key in sorted(hashes):
        total.update(f"{key}={hashes[key] or ''}\n".encode())
    return total.hexdigest()


def _short(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
