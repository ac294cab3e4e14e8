"""robosuite's Lift as a Gymnasium environment, for robosuite-lift.yaml. It runs on robosuite 1.4 and 1.5."""

import gymnasium
import numpy as np
import robosuite
from gymnasium.spaces import Box, Dict

STATES = {"hand": "robot0_eef_pos", "fingers": "robot0_gripper_qpos", "cube": "cube_pos"}


class Lift(gymnasium.Env):
    dt = 0.05

    def __init__(self, image_size=0):
        """With an `image_size`, the observation has the camera `agentview` too."""
        self.lift = robosuite.make(
            "Lift",
            robots="Panda",
            control_freq=round(1 / self.dt),
            ignore_done=True,  # the protocol has the step limit
            has_offscreen_renderer=bool(image_size),
            use_camera_obs=bool(image_size),
            camera_heights=image_size,
            camera_widths=image_size,
            **controller(),
        )
        self.action_space = Box(*self.lift.action_spec, dtype=float)
        sizes = {"hand": 3, "fingers": 2, "cube": 3}
        spaces = {name: Box(-np.inf, np.inf, (size,), float) for name, size in sizes.items()}
        if image_size:
            spaces["agentview"] = Box(0, 255, (image_size, image_size, 3), np.uint8)
        self.observation_space = Dict(spaces)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        # 1.4 draws from NumPy's global generator. 1.5 ignores that, and shares one of its own among its
        # parts, so that one must be seeded in place. The reset draws the cube's size too.
        np.random.seed(seed)
        if hasattr(self.lift, "rng"):
            self.lift.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        return self.observed(self.lift.reset()), {}

    def step(self, action):
        seen, reward, _, _ = self.lift.step(action)
        return self.observed(seen), reward, False, False, {"success": bool(self.lift._check_success())}

    def close(self):
        self.lift.close()

    def observed(self, seen):
        images = {"agentview": seen["agentview_image"][::-1]} if "agentview_image" in seen else {}
        return {name: seen[key] for name, key in STATES.items()} | images


def controller():
    """Actions move the hand. That is the default only from 1.5 on."""
    if robosuite.__version__.startswith("1.4"):
        return {"controller_configs": robosuite.load_controller_config(default_controller="OSC_POSE")}
    return {}


gymnasium.register("RobosuiteLift-v0", Lift)
