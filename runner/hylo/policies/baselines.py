"""The two ends of a board: a controller that knows the arm, and noise."""

from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Description, Floats
from hylo.core.errors import BadInput
from hylo.core.policy import Batch, Episode
from hylo.policies.kinematics import check_arm, ik_action


class PlanarIK:
    needs_images = False

    def __init__(self, kp: float = 0.5) -> None:
        self._kp = kp

    def check(self, description: Description) -> None:
        check_arm(description, "qpos", "target_pos")

    def act_batch(self, obs: Batch) -> Floats:
        return ik_action(obs.state["qpos"], obs.state["target_pos"], self._kp)


class Random:
    needs_images = False

    def __init__(self, dim: int | None = None, seed: int = 0) -> None:
        if seed < 0:
            raise BadInput("params.seed cannot be negative")
        self._dim, self._seed = dim, seed

    def check(self, description: Description) -> None:
        space = description.action_space
        if self._dim not in (None, space.dim):
            raise ValueError(
                f"params.dim is {self._dim}, but the actions have {space.dim} dimensions; leave it out"
            )
        if not np.isfinite([space.low, space.high]).all():
            raise ValueError("it draws uniformly from the action space, which has no bounds here")

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._low = np.array(episodes[0].action_space.low)
        self._span = np.array(episodes[0].action_space.high) - self._low
        self._rngs = [np.random.default_rng([episode.noise_seed, self._seed]) for episode in episodes]

    def act_batch(self, obs: Batch) -> Floats:
        draws = np.array([self._rngs[row].random(len(self._low)) for row in obs.rows.tolist()])
        actions: Floats = self._low + self._span * draws
        return actions
