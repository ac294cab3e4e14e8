import numpy as np


class Homing:
    def act(self, obs):
        return np.clip(-obs.state["puck"] / 20, -1, 1)
