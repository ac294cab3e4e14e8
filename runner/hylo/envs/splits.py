"""Named ranges of seeds, which benchmarks share."""

import re
from collections.abc import Mapping

from hylo.core.errors import BadInput, unknown

SCHEMES = ("standard", "rsi")


def check_scheme(protocol: str) -> None:
    if protocol not in SCHEMES:
        raise BadInput(unknown("params.protocol", protocol, SCHEMES))


def split_seeds(splits: Mapping[str, range], split: str, gate_stride: int) -> range:
    """The seeds of `split`. Where there is a `gate`, `gate_rK` is that split moved on by K strides."""
    if "gate" in splits and (later := re.fullmatch(r"gate_r([1-9][0-9]{0,3})", split)):
        shift = gate_stride * int(later[1])
        return range(splits["gate"].start + shift, splits["gate"].stop + shift)
    if split not in splits:
        raise BadInput(unknown("split", split, [*splits, *(["gate_r1"] if "gate" in splits else [])]))
    return splits[split]
