"""Motion files: a card's episodes as shapes that move, which `verify` writes and the site plays."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.environment import Arrays
from hylo.core.errors import BadInput
from hylo.core.files import read_limited
from hylo.core.parsing import MAX_JSON_BYTES, parse_json
from hylo.core.scene import Drawing, Shape
from hylo.store.migrations import FIRST_MOTION_SCHEMA, from_first_motion

SCHEMA = "hylo.motion/v0.2"
# Of one card, since a page fetches the whole file.
MAX_EPISODES, MAX_BYTES = 2000, 32 * 2**20


def episode_motion(drawing: Drawing, trace: Arrays, hz: float) -> str:
    """One episode as JSON. Each point, and `filled`, is a list by frame that ends where it stops changing."""
    left, bottom, right, top = map(float, drawing.bounds)
    frames, decimals = len(trace["step"]), 3 - math.floor(math.log10(max(right - left, top - bottom)))

    def shape(given: Shape) -> dict[str, Any]:
        points, filled = given.over_time(frames)
        return {
            "points": [_until_still(track) for track in (points.round(decimals) + 0.0).swapaxes(0, 1)],
            "filled": _until_still(filled),
            "radius": float(given.radius),
            "rgb": None if given.rgb is None else np.round(given.rgb, 3).tolist(),
            "goal": bool(given.goal),
            "trail": bool(given.trail),
        }

    episode = {
        "steps": frames - 1,
        "hz": hz,
        "bounds": [left, bottom, right, top],
        "shapes": list(map(shape, drawing.shapes)),
        "held": np.flatnonzero(trace["held"]).tolist(),
        "intervened": np.flatnonzero(trace["intervened"]).tolist(),
    }
    return json.dumps(episode, separators=(",", ":"))


def motion_file(episodes: Mapping[str, str]) -> str:
    """The text of a motion file, from each episode's `episode_motion`."""
    members = ",".join(f"{json.dumps(key)}:{episode}" for key, episode in episodes.items())
    return f'{{"schema_version":"{SCHEMA}","episodes":{{{members}}}}}'


def read_motion(path: Path) -> str:
    """A motion file's text in the current format. It is large, so only an older one is parsed."""
    text = read_limited(path, MAX_JSON_BYTES).decode("utf-8-sig", errors="replace")
    if (
        FIRST_MOTION_SCHEMA not in text
        or (stored := parse_json(text, str(path))).get("schema_version") == SCHEMA
    ):
        return text
    try:
        return motion_file(
            {
                key: episode_motion(*from_first_motion(old), stored["hz"])
                for key, old in stored["episodes"].items()
            }
        )
    except (LookupError, TypeError, ValueError) as error:
        raise BadInput(
            f"{path}: this motion file is damaged ({error}); `hylo bench verify --out` writes it afresh"
        ) from None


def _until_still(values: Any) -> Any:
    moves = np.flatnonzero((values != values[-1]).reshape(len(values), -1).any(axis=1))
    return values[: moves[-1] + 2 if len(moves) else 1].tolist()
