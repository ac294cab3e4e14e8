"""The planar arm's motion in an episode, as the site animates it."""

from typing import Any

import numpy as np

from hylo.core.arm import PAD_RADIUS, TARGET_RADIUS
from hylo.core.environment import Arrays

SCHEMA = "hylo.motion/v0.1"
MAX_EPISODES = 2000  # of one card; a page fetches the whole file

_TARGET_RGB = [0.85, 0.1, 0.1]


def episode_motion(trace: Arrays) -> dict[str, Any]:
    if "state.target_pos" in trace:
        targets = [_target(trace["state.target_pos"][0], TARGET_RADIUS, _TARGET_RGB, True)]
    else:
        pads = zip(trace["state.obj_pos"][0], trace["state.obj_rgb"][0], strict=True)
        goal = int(trace["privileged.target_pad"][0])
        targets = [_target(pos, PAD_RADIUS, rgb, i == goal) for i, (pos, rgb) in enumerate(pads)]
    return {
        "qpos": _rounded(trace["state.qpos"]),
        "targets": targets,
        "held": np.flatnonzero(trace["held"]).tolist(),
        "intervened": np.flatnonzero(trace["intervened"]).tolist(),
    }


def _target(pos: Any, radius: float, rgb: Any, goal: bool) -> dict[str, Any]:
    return {"pos": _rounded(pos), "radius": radius, "rgb": _rounded(rgb), "goal": goal}


def _rounded(values: Any) -> Any:
    return (np.round(values, 3) + 0.0).tolist()
