"""A Gymnasium environment with the habits of real ones: a global generator, and a start that moves on."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Slider(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}

    def __init__(self, goal=3.0, key="is_success", seed=0, render_mode=None):
        self.goal, self.key, self.offset, self.render_mode = goal, key, seed % 7 / 100, render_mode
        self.action_space = spaces.Box(-1, 1, (1, 2), np.float32)
        self.observation_space = spaces.Dict({"arm": spaces.Dict({"x": spaces.Box(-99, 99, (2,))})})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.offset += 0.001
        self.x = np.array([0.0, self.offset + np.random.uniform(0, 1e-4)])
        return {"arm": {"x": self.x}}, {}

    def step(self, action):
        assert action in self.action_space
        self.x += action[0]
        info = {self.key: np.float32(self.x[0] >= self.goal), "distance": self.goal - self.x[0]}
        return {"arm": {"x": self.x}}, 0.0, self.x[0] <= -2, False, info

    def render(self):
        return np.full((33, 47, 3), int(50 * abs(self.x[0])) % 256, np.uint8)


gymnasium.register("Slider-v0", Slider, max_episode_steps=2)
