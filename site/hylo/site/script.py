"""Data for the pages' scripts."""

import json
from typing import Any

_compact = json.JSONEncoder(separators=(",", ":")).encode


def script(data: Any) -> str:
    """Data for `hylo.load`. It is a script since a page that is opened from disk may not fetch."""
    return f"document.currentScript.payload={_compact(data)}\n"
