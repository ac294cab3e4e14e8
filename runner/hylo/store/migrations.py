"""What earlier releases stored, in today's terms."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo.core.environment import Arrays
from hylo.core.record import Record
from hylo.core.scene import Drawing, Shape

FIRST_MOTION_SCHEMA = "hylo.motion/v0.1"
SECOND_MOTION_SCHEMA = "hylo.motion/v0.2"  # the third less the instruction, the legend and episodes in 3D
THIRD_MOTION_SCHEMA = "hylo.motion/v0.3"  # today's less the goal, the gauge, the endings and the images


def with_fault_kind(record: Record) -> Record:
    """Earlier releases stored only an error's text, and worded each kind in one way."""
    if record.error is None or record.fault:
        return record
    line = record.error.partition("\n")[0]
    if line.startswith("the watchdog fired"):
        return record._replace(fault="watchdog")
    if re.search(r"\bprocess\b.* died\b", line[:500]):
        return record._replace(fault="killed" if " of SIGKILL" in line else "died")
    return record._replace(fault="other")


def from_first_motion(old: Mapping[str, Any]) -> tuple[Drawing, Arrays]:
    """One episode's drawing and trace. That format held only the planar arm's angles and targets."""
    angles = np.cumsum(old["qpos"], axis=1)
    links = np.stack([np.cos(angles), np.sin(angles)], axis=2) * [[0.3], [0.25]]
    joints = np.pad(links.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    targets = [Shape([one["pos"]], one["radius"], one["rgb"], one["goal"]) for one in old["targets"]]
    robot = [Shape(joints, 0.011, trail=True), Shape([(0, 0)], 0.024)]
    steps = np.arange(len(joints))
    trace: Arrays = {"step": steps} | {flag: np.isin(steps, old[flag]) for flag in ("held", "intervened")}
    return Drawing((-0.62, -0.62, 0.62, 0.62), [*targets, *robot], reach=True), trace
