"""A Gymnasium environment with the habits of real ones: a global generator, and a start that moves on."""

import random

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


class Rover(gymnasium.Env):
    """Drives to the place that it is told. The goal is at 5, and a cliff at 0."""

    metadata = {"render_modes": [], "render_fps": 10}
    observation_space = spaces.Box(-99, 99, (1,))
    made, common = 0, np.zeros(1)

    def __init__(self, low=0.0, wind=0.0, shared=False, tires_after=np.inf, start=(1, 4)):
        Rover.made += 1
        self.action_space = spaces.Box(low, 10, (1,), np.float64)
        self.x = Rover.common if shared else np.zeros(1)
        self.wind, self.tires_after, self.start, self.tired = wind, tires_after, start, False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x[:], self.steps = self.np_random.uniform(*self.start), 0
        return self.x.copy(), {}

    def step(self, action):
        before, self.steps = self.x[0], self.steps + 1
        self.x[:] = action + self.wind * (np.random.normal() + random.random()) + 0.01 * self.tired
        self.tired |= self.steps > self.tires_after
        gap = abs(self.x[0] - 5)
        seen = self.x + (1e-3 * before if self.x is Rover.common else 0)
        return seen, -gap, self.x[0] <= 0, False, {"is_success": gap < 0.4, "gap": gap}


gymnasium.register("Rover-v0", Rover)
