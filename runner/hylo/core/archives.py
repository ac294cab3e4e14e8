"""Reading a stranger's `.npz`: without pickles, and refusing before it unpacks to a huge size."""

import io
import zipfile

import numpy as np

from hylo.core.environment import Arrays

MAX_ARRAYS = 256


def read_arrays(content: bytes, max_bytes: int) -> Arrays:
    """The arrays by name, or a ValueError that says what is wrong."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            if len(members) > MAX_ARRAYS or size > max_bytes:
                raise ValueError(
                    f"it unpacks to {size:,} bytes in {len(members)} arrays; "
                    f"the limit is {max_bytes:,} bytes unpacked, in {MAX_ARRAYS}"
                )
            # Only for these methods does zipfile stop unpacking at the size that a member declares.
            if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is not compressed as NumPy does it")
            return {
                member.filename.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(member), allow_pickle=False
                )
                for member in members
            }
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have faults of their own
        raise ValueError(f"{error!s:.200}") from None
