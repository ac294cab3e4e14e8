"""The samples of a policy's answers that a run or a recording keeps, by which a later go knows it again."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from hylo.core.files import write_atomic

MAX_ASKED = 12


def save_samples(folder: Path, samples: Iterable[bytes]) -> None:
    for sample in samples:
        write_atomic(folder / f"{hashlib.sha256(sample).hexdigest()[:16]}.npz", sample)


def read_samples(folder: Path) -> list[bytes]:
    """The largest, which are of whole episodes, and others from all over the tasks."""
    files = sorted(folder.glob("*.npz"), key=lambda file: (-file.stat().st_size, file.name))
    rest = files[2:]
    return [file.read_bytes() for file in files[:2] + rest[:: -(-len(rest) // (MAX_ASKED - 2)) or 1]]
