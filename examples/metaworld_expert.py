"""Meta-World's own scripted experts, as one policy. It runs in the runtime that has Meta-World."""

import warnings

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

# The experts count on the environment to clip their actions, and warn about it.
warnings.filterwarnings("ignore", "Constant.s. may be too high")


class Expert:
    needs_images = False

    def reset(self, episode):
        self.expert = ENV_POLICY_MAP[episode.task.removeprefix("metaworld/")]()

    def act(self, obs):
        return np.clip(self.expert.get_action(obs.state["observation"]), -1, 1)
