"""Reads LIBERO's stored starts: a pickled NumPy array inside PyTorch's zip format, read without PyTorch."""

import codecs
import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault

_MAX_BYTES = 16 << 20  # LIBERO's largest holds about 0.1 MB
_ARRAY_PARTS: dict[tuple[str, str], Any] = {
    ("_codecs", "encode"): codecs.encode,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    # NumPy 2 moved this function, and an array knows where it is.
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no part of an array")
        return _ARRAY_PARTS[module, name]


def read_starts(path: Path, count: int) -> Floats:
    """The simulator states in `path`, one a row and at least `count` of them."""
    try:
        with zipfile.ZipFile(path) as archive:
            member = archive.getinfo("archive/data.pkl")
            if member.file_size > _MAX_BYTES:
                raise ValueError(f"it unpacks to more than {_MAX_BYTES >> 20} MB")
            pickled = archive.read(member)  # whole, so that its checksum is tested
        starts = np.asarray(_ArrayUnpickler(io.BytesIO(pickled)).load(), dtype=np.float64)
        if starts.ndim != 2 or len(starts) < count:
            raise ValueError(f"it holds the shape {starts.shape}, not {count} states")
    except Exception as error:  # a damaged pickle can raise anything
        raise InfraFault(
            f"{path} is not a file of LIBERO's starts: {error}. Delete the runtime's folder and run "
            "`hylo bench setup libero` again"
        ) from error
    return starts
