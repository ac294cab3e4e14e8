"""A policy as you would write it: it inherits from nothing and imports nothing of hylo-bench.

hylo bench run mujoco-reach --policy examples/my_policy.py:MyPolicy --name my-policy
"""

import numpy as np

UPPER, LOWER = 0.3, 0.25  # the links, in metres
RADIANS_PER_ACTION = 0.05


class MyPolicy:
    """Pulls the tip straight toward the target, by damped least squares on the arm's Jacobian."""

    def __init__(self, gain=0.3, damping=0.05):  # the spec's params
        self.gain, self.damping = gain, damping

    def reset(self, episode):  # optional
        self.rng = episode.rng  # noise from here is the same in every run

    def act(self, obs):
        shoulder, elbow = obs.state["qpos"]
        upper = UPPER * np.array([-np.sin(shoulder), np.cos(shoulder)])
        lower = LOWER * np.array([-np.sin(shoulder + elbow), np.cos(shoulder + elbow)])
        jacobian = np.column_stack([upper + lower, lower])
        gap = obs.state["target_pos"] - obs.state["tip_pos"]
        turn = np.linalg.solve(jacobian.T @ jacobian + self.damping**2 * np.eye(2), jacobian.T @ gap)
        jitter = self.rng.normal(0, 0.02, 2)  # a straight arm cannot pull inward until it bends
        return np.clip(self.gain * turn / RADIANS_PER_ACTION + jitter, -1, 1)
