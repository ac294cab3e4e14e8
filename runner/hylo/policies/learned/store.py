"""The weights file: an `.npz` of plain arrays, which names its format and its family."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.archives import read_arrays
from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadInput
from hylo.core.files import read_limited

SCHEMA = "hylo.weights/v0.1"
MAX_BYTES = 32 * 2**20  # packed and unpacked

_SHIPPED = Path(__file__).with_name("shipped")


def pack(family: str, arrays: Arrays) -> bytes:
    """The file's bytes. Half precision costs these policies nothing, and halves the package."""
    stored: dict[str, Any] = {name: array.astype("<f2") for name, array in arrays.items()}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, schema_version=SCHEMA, family=family, **stored)
    return buffer.getvalue()


class Weights:
    """One family's arrays, from `path` or else from the package, whose file is `shipped` or the family."""

    def __init__(self, family: str, path: str | None, shipped: str | None = None) -> None:
        self._family = family
        self._path = _SHIPPED / f"{shipped or family}.npz" if path is None else Path(path).expanduser()
        content = read_limited(self._path, MAX_BYTES)
        self.artifacts = {self._path.name: hashlib.sha256(content).hexdigest()}
        try:
            self._arrays = read_arrays(content, MAX_BYTES)
        except ValueError as error:
            raise self.fault(f"this is no readable weights file ({error})") from None
        for name, expected in (("schema_version", SCHEMA), ("family", family)):
            if name not in self:
                raise self.fault(f"{name} is missing")
            if (found := str(self._arrays[name])) != expected:
                raise self.fault(f"{name} is {found[:60]!r}, not {expected!r}")

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def take(self, name: str, *shape: int | None) -> Floats:
        """The array `name`, which must have this shape. None stands for any length."""
        if name not in self:
            raise self.fault(f"{name} is missing")
        array = self._arrays[name]
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        if not fits or not array.size:
            wanted = ", ".join("N" if length is None else str(length) for length in shape)
            raise self.fault(f"{name} has the shape {array.shape}, not ({wanted})")
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise self.fault(f"{name} must hold finite floating-point numbers")
        return array.astype(np.float64)

    def fault(self, problem: str) -> BadInput:
        return BadInput(
            f"{self._path}: {problem}. `hylo bench train {self._family} --out FILE` writes such weights"
        )
