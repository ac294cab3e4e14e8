"""Inverse kinematics of the planar arm."""

import numpy as np

from hylo.core.environment import Description, Floats
from hylo.envs.arm.geometry import LOWER, RADIANS_PER_ACTION, UPPER


def ik_action(qpos: Floats, target: Floats, kp: float) -> Floats:
    """For each row, the action that turns the joints toward the pose that reaches `target`."""
    x, y = target[:, 0], target[:, 1]
    cosine = (x * x + y * y - UPPER**2 - LOWER**2) / (2 * UPPER * LOWER)
    pose = np.empty_like(qpos)
    pose[:, 1] = elbow = np.arccos(np.minimum(np.maximum(cosine, -1.0), 1.0))
    pose[:, 0] = np.arctan2(y, x) - np.arctan2(LOWER * np.sin(elbow), UPPER + LOWER * np.cos(elbow))
    error = (pose - qpos + np.pi) % (2 * np.pi) - np.pi
    return np.minimum(np.maximum(kp * error / RADIANS_PER_ACTION, -1.0), 1.0)


def check_arm(description: Description, *keys: str) -> None:
    """Refuse an environment that is not the planar arm with these state keys."""
    if missing := [key for key in keys if key not in description.state]:
        raise ValueError(f"it needs the state {', '.join(missing)}, but gets {', '.join(description.state)}")
    if description.action_space.dim != 2:
        raise ValueError(f"it moves 2 joints, but the actions have {description.action_space.dim} dimensions")
