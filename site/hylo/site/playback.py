"""Publishing the motion that the player shows."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hylo.site.listing import Listing
from hylo.store.motion import read_motion


def publish_motion(out: Path, listings: Sequence[Listing]) -> dict[Path, Any]:
    """Write the player's files. Returns, by each card's path, what player.js gets as `row.motion`."""
    playable = {}
    for listing in listings:
        for entry in listing.entries:
            if entry.motion is not None:
                # It is large, so it is quoted here and parsed only by the browser.
                text = f"document.currentScript.payload=JSON.parse({json.dumps(read_motion(entry.motion))})\n"
                (out / "cards" / listing.slug / f"{entry.slug}.motion.js").write_text(text, encoding="utf-8")
                playable[entry.row.path] = True
    return playable
