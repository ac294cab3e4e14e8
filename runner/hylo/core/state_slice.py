"""A state, or a slice of one, as people name it: `goal`, `observation[4]` or `observation[4:7]`."""

import re
from collections.abc import Iterable, Mapping

from hylo.core.errors import BadInput, unknown


def state_slice(
    text: str, widths: Mapping[str, int], kind: str = "state", others: Iterable[str] = ()
) -> tuple[str, slice]:
    """The state's name, and its columns once it is flattened. `others` are further names to suggest."""
    asked = re.fullmatch(r"(?s)(.*?) *\[ *(\d{0,9}) *(:?) *(\d{0,9}) *\]", text.strip())
    name, first, colon, end = asked.groups() if asked and text not in widths else (text.strip(), "", "", "")
    if name not in widths:
        raise BadInput(unknown(kind, name, [*widths, *others]))
    start, width = int(first or 0), widths[name]
    stop = start + 1 if first and not colon else int(end or width)
    if not start < stop <= width:
        raise BadInput(f"{text}: {name} has {width} numbers, so stay inside [0:{width}]")
    return name, slice(start, stop)
