import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import FrameStackObservation, TimeLimit


class Cart(gymnasium.Env):
    dt = 0.1
    action_space, observation_space = Box(-2, 2, (1,)), Box(-9, 9, (1,), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(0.3, 1.5)
        return self.observe(), {}

    def step(self, action):
        self.x += self.dt * float(action[0])
        return self.observe(), 1.0, False, False, {"success": abs(self.x) < 0.11}

    def observe(self):
        return np.array([self.x])


class Seen(Cart):
    observation_space = Box(0, 255, (1, 1, 3), np.uint8)

    def observe(self):
        return np.full((1, 1, 3), np.clip(100 * self.x, 0, 255), np.uint8)


gymnasium.register("Cart-v0", Cart)
gymnasium.register("ShortCart-v0", lambda: TimeLimit(Cart(), 9))
gymnasium.register("SeenCart-v0", lambda: FrameStackObservation(Seen(), 2))
