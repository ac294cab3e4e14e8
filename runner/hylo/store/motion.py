"""Motion files: a card's episodes as shapes or bodies that move, which `verify` writes and the site plays."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import Arrays, Floats, Measure, task_of
from hylo.core.errors import BadInput
from hylo.core.files import read_limited
from hylo.core.parsing import MAX_JSON_BYTES, parse_json
from hylo.core.scene import Drawing, Shape
from hylo.store.migrations import (
    FIRST_MOTION_SCHEMA,
    SECOND_MOTION_SCHEMA,
    THIRD_MOTION_SCHEMA,
    from_first_motion,
)
from hylo.store.scenery import packed

SCHEMA = "hylo.motion/v0.4"
MAX_EPISODES, MAX_BYTES = 2500, 32 * 2**20  # of one card
MAX_PICTURED, MAX_PICTURED_TASKS = 30, 10  # the episodes of one card that keep their images
FRAMES_PER_SECOND = 20  # of a faster simulator, only about this many poses are kept

_POSE_STEPS = 10_000  # to a metre, and to a quaternion's length
_UNKNOWN = -(10**9)  # a gauge's value that is no number
_OPENING, _CLOSING = f'{{"schema_version":"{SCHEMA}","episodes":{{\n', "\n}}\n"
_compact = json.JSONEncoder(separators=(",", ":")).encode


def in_turns(keys: Iterable[str]) -> list[str]:
    """Every task's first episode, then every task's second, and so on. Limits cut this list short."""
    seen = Counter[str]()

    def turn(key: str) -> int:
        seen[task_of(key)] += 1
        return seen[task_of(key)]

    return sorted(keys, key=turn)


def pictured(keys: Sequence[str]) -> set[str]:
    """The episodes whose images are kept. Three seeds in a row meet all three levels of an axis."""
    tasks = list(dict.fromkeys(map(task_of, keys)))[:MAX_PICTURED_TASKS]
    return set(in_turns(key for key in keys if task_of(key) in tasks)[:MAX_PICTURED])


def drawn(drawing: Drawing, frames: int) -> dict[str, Any]:
    """An episode's fields in 2D. Each point, and `filled`, is a list by frame that ends once it is still."""
    drawing = drawing.upright()
    left, bottom, right, top = map(float, drawing.bounds)
    decimals = 4 - math.floor(math.log10(max(right - left, top - bottom)))

    def shape(given: Shape) -> dict[str, Any]:
        points, filled = given.over_time(frames)
        return {
            "points": [_until_still(track) for track in (points.round(decimals) + 0.0).swapaxes(0, 1)],
            "filled": _until_still(filled),
            "radius": float(given.radius),
            "rgb": None if given.rgb is None else [round(float(part), 3) for part in given.rgb],
            "goal": bool(given.goal),
            "trail": bool(given.trail),
            "label": str(given.label),
        } | ({"polygon": True} if given.polygon else {})

    return {
        "bounds": [left, bottom, right, top],
        "shapes": list(map(shape, drawing.shapes)),
        "reach": _distances(drawing, frames) if drawing.reach else None,
    }


def staged(stage: str, poses: NDArray[Any], every: int, steps: int) -> dict[str, Any]:
    """An episode's fields in 3D. `poses` has a frame for every `every`-th step, and one for the last."""
    poses = poses[: math.ceil(steps / every) + 1]
    if not np.isfinite(poses).all():
        raise ValueError("a stage's poses must be finite")
    whole = (poses.clip(-1e5, 1e5) * _POSE_STEPS).round()
    return {
        "stage": stage,
        "every": every,
        "bodies": poses.shape[1],
        "poses": packed(whole.transpose(1, 2, 0)),
    }


def gauge(name: str, measure: Measure, values: Floats) -> dict[str, Any]:
    """A measure at each step, in whole `tick`s. Rounding never carries a value across the threshold."""
    limit = float(measure.threshold or 0)
    tick = 1e-4 if measure.unit == "m" else 10.0 ** (math.floor(math.log10(abs(limit) or 1)) - 2)
    whole, edge = (values / tick).round(), round(limit / tick, 6)
    whole += (values > limit) & (whole <= edge)
    whole -= (values < limit) & (whole >= edge)
    return {
        "name": name,
        "unit": measure.unit,
        "higher": measure.higher_is_better,
        "threshold": limit,
        "tick": tick,
        "values": packed(np.nan_to_num(whole.clip(_UNKNOWN + 1, -_UNKNOWN), nan=_UNKNOWN)),
    }


def episode_motion(picture: Mapping[str, Any], trace: Arrays, hz: float, instruction: str = "") -> str:
    """One episode as JSON, from what `drawn` or `staged` gave."""
    flags = {flag: np.flatnonzero(trace[flag]).tolist() for flag in ("held", "intervened")}
    return _compact(
        {"steps": len(trace["step"]) - 1, "hz": hz, "instruction": instruction, **picture, **flags}
    )


def within_limit(episodes: Mapping[str, str]) -> dict[str, str]:
    """Those that one card's motion file has room for."""
    keys = in_turns(episodes)
    sizes = np.cumsum([len(episodes[key]) for key in keys])
    kept = set(keys[: np.searchsorted(sizes, MAX_BYTES, side="right")])
    return {key: episode for key, episode in episodes.items() if key in kept}


def motion_file(episodes: Mapping[str, str]) -> str:
    """The text of a motion file, with a line for each episode's `episode_motion`."""
    return _OPENING + ",\n".join(f"{_compact(key)}:{text}" for key, text in episodes.items()) + _CLOSING


def read_episodes(path: Path) -> dict[str, str]:
    """Each episode's JSON in the current format. A file is large, so one that we laid out is only split."""
    text = read_limited(path, MAX_JSON_BYTES).decode("utf-8-sig", errors="replace")
    try:
        if text.startswith(_OPENING) and text.endswith(_CLOSING):
            lines = text[len(_OPENING) : -len(_CLOSING)].split(",\n")
            keys = map(json.JSONDecoder().raw_decode, lines)
            return {key: line[end + 1 :] for line, (key, end) in zip(lines, keys, strict=True)}
        stored = parse_json(text, str(path))
        if stored["schema_version"] == FIRST_MOTION_SCHEMA:
            return {key: _first(old, stored["hz"]) for key, old in stored["episodes"].items()}
        if stored["schema_version"] not in (SCHEMA, SECOND_MOTION_SCHEMA, THIRD_MOTION_SCHEMA):
            raise ValueError(f"its format {stored['schema_version']!r:.40} is unknown")
        return {key: _compact(episode) for key, episode in stored["episodes"].items()}
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise BadInput(
            f"{path}: this motion file is damaged ({cause}); `hylo bench verify --out` writes it afresh"
        ) from None


def _first(old: Mapping[str, Any], hz: float) -> str:
    drawing, trace = from_first_motion(old)
    return episode_motion(drawn(drawing, len(trace["step"])), trace, hz)


def _distances(drawing: Drawing, frames: int) -> Any:
    """From the tip to the goal in tenths of a millimetre, rounded down so that inside stays inside."""
    tips = [shape.over_time(frames)[0][:, -1] for shape in drawing.shapes if shape.trail]
    goals = [shape.over_time(frames)[0][:, 0] for shape in drawing.shapes if shape.goal]
    if not (tips and goals):
        return None
    return _until_still((np.hypot(*(tips[0] - goals[0]).T) * 10_000).astype(int))


def _until_still(values: Any) -> Any:
    moves = np.flatnonzero((values != values[-1]).reshape(len(values), -1).any(axis=1))
    return values[: moves[-1] + 2 if len(moves) else 1].tolist()
