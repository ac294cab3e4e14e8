"""What both test servers serve."""

import numpy as np


def ik(state, kp=0.05):
    x, y = state["target_pos"]
    elbow = np.arccos(np.clip((x * x + y * y - 0.3**2 - 0.25**2) / (2 * 0.3 * 0.25), -1, 1))
    shoulder = np.arctan2(y, x) - np.arctan2(0.25 * np.sin(elbow), 0.3 + 0.25 * np.cos(elbow))
    error = (np.array([shoulder, elbow]) - state["qpos"] + np.pi) % (2 * np.pi) - np.pi
    return np.clip(kp * error / 0.05, -1, 1)


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (256, 256, 3), np.uint8)


def libero_state(w):
    """A hand that points down. LIBERO's quaternion for that has a `w` of either sign."""
    quat = np.array([0.8, 0.6, 0.0, w]) / np.hypot(1, w)
    turn = quat[:3] / np.linalg.norm(quat[:3]) * 2 * np.arccos(quat[3])
    return {
        "eef_pos": np.array([0.1, 0.2, 0.3]),
        "eef_quat": quat,
        "eef_axis_angle": turn,
        "gripper_qpos": np.array([0.04, -0.04]),
        "joint_pos": np.zeros(7),
    }
