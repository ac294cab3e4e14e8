"""A policy for fetch-reach.yaml, which answers for a whole block of episodes at once."""

import numpy as np


class StraightLine:
    def act_batch(self, obs):
        motion = np.clip(10 * (obs.state["desired_goal"] - obs.state["achieved_goal"]), -1, 1)
        return np.column_stack([motion, np.zeros(len(motion))])
