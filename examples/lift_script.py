"""A scripted policy for robosuite-lift.yaml."""

import numpy as np

OPEN, CLOSE = -1, 1


class GraspAndLift:
    def reset(self, episode):
        self.closing = 0  # steps so far

    def act(self, obs):
        gap = obs.state["cube"] - obs.state["hand"]
        self.closing = self.closing + 1 if np.linalg.norm(gap) < (0.03 if self.closing else 0.01) else 0
        if self.closing > 8:
            return [0, 0, 0.5, 0, 0, 0, CLOSE]
        if np.linalg.norm(gap[:2]) > 0.015:
            gap[2] += 0.06  # first to above the cube
        return [*np.clip(15 * gap, -1, 1), 0, 0, 0, CLOSE if self.closing else OPEN]
