"""A Stable-Baselines3 model as a policy. Whoever has a model has imported that library, so this may too."""

import copy
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.preprocessing import is_image_space

from hylo.core.environment import Description
from hylo.core.errors import BadInput
from hylo.core.policy import Batch, Episode
from hylo.policies.bounds import check_bounds

_KNOWN_WRAPPERS = ("VecCheckNan", "VecMonitor", "VecNormalize", "VecTransposeImage", "VecVideoRecorder")
# Gymnasium's wrappers that leave observations and actions alone.
_HARMLESS = re.compile(
    r"Monitor|TimeLimit|OrderEnforcing|PassiveEnvChecker|Record\w+|(Normalize|Transform|Clip)Reward"
)


class Agent:
    """`statistics` is its VecNormalize, and `horizon` its TimeFeatureWrapper's. `named` may name its task."""

    opaque = True
    block_size: int | None = None
    artifacts: dict[str, str] = {}

    def __init__(self, model: Any, statistics: Any, horizon: int | None = None, named: str = "") -> None:
        self.policy, self.statistics, self.horizon, self._named = model.policy, statistics, horizon, named
        # A model also holds its environments and buffers, which cannot be copied to workers.
        self._overriding = None if type(model).predict is BaseAlgorithm.predict else model
        space = model.observation_space
        self.is_dict = isinstance(space, gymnasium.spaces.Dict)
        self.spaces: dict[str, Any] = dict(space.spaces) if self.is_dict else {"observation": space}
        self._sources = {key: key for key in self.spaces}
        if not isinstance(model.action_space, gymnasium.spaces.Box):
            raise BadInput(f"the agent's actions are {model.action_space}, but only a Box can be scored")
        self.packages = {"torch": str(torch.__version__)}
        for name in ("stable-baselines3", "sb3-contrib"):
            with suppress(metadata.PackageNotFoundError):
                self.packages[name] = metadata.version(name)

    def check_task(self, task: str) -> None:
        """HalfCheetah and Walker2d have the same shapes, so only names tell them apart."""
        ours, theirs = stock_tasks(self._named), stock_tasks(task.partition("gymnasium/")[2])
        if ours and theirs and ours.isdisjoint(theirs):
            raise BadInput(
                f"the agent or its files are named after {min(ours)}, but this task is {task}. If that is "
                'meant, give its .zip with "any_task": true in the params'
            )

    def check(self, description: Description) -> None:
        self.check_task(description.task)
        offered, only = {**description.state, **description.cameras}, description.state or description.cameras
        if not self.is_dict:
            self._sources = {"observation": next(iter(only), "")}
        for key, space in self.spaces.items():
            shape = offered.get(self._sources[key]) if self.is_dict or len(only) == 1 else None
            if shape and self.horizon and key == "observation":
                shape = (*shape[:-1], shape[-1] + 1)
            if not shape or not (shape == (space.shape or (1,)) or shape == channels_last(space)):
                raise ValueError(
                    f"the agent takes {key} in the shape {space.shape}, but {description.task} gives "
                    f"{offered}. It was trained on another task, or behind a wrapper such as a frame stack"
                )
        box = self.policy.action_space
        check_bounds(box.low.ravel(), box.high.ravel(), description)
        self.needs_images = not description.cameras.keys().isdisjoint(self._sources.values())

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._size, self._memory = len(episodes), list[Any]()  # an LSTM's: layers × episodes × units
        # `predict` would set every layer's mode at each call, which takes as long as the network does.
        self.policy.set_training_mode(False)
        self._view = copy.copy(self.policy)
        self._view.set_training_mode = lambda mode: None

    def act_batch(self, obs: Batch) -> Any:
        parts = {key: self._part(key, obs) for key in self.spaces}
        seen = parts if self.is_dict else parts["observation"]
        if self.statistics is not None:
            seen = self.statistics.normalize_obs(seen)
        state = tuple(one[:, obs.rows] for one in self._memory) or None
        # On so small a network, idle threads would only take the simulator's core.
        threads = torch.get_num_threads()
        torch.set_num_threads(threads if obs.images else 1)
        try:
            actions, state = (self._overriding or self._view).predict(seen, state, deterministic=True)
        finally:
            torch.set_num_threads(threads)
        for place, part in enumerate(state or ()):
            if place == len(self._memory):
                self._memory.append(np.zeros((len(part), self._size, part.shape[2]), part.dtype))
            self._memory[place][:, obs.rows] = part
        return actions.reshape(len(obs.rows), -1)

    def _part(self, key: str, obs: Batch) -> Any:
        source, space = self._sources[key], self.spaces[key]
        if source in obs.images:
            return obs.images[source]  # `predict` moves the channels
        value = obs.state[source]
        if self.horizon and key == "observation":
            value = np.c_[value, np.full(len(value), 1 - obs.step / self.horizon)]
        return value.astype(space.dtype).reshape(-1, *space.shape)


def stock_tasks(text: str) -> set[str]:
    """The names of Gymnasium's own tasks that are words of `text`, in any case."""
    parts = re.split("[^a-z0-9]+", text.lower())
    words = {
        "".join(parts[first : first + n]) for first in range(len(parts)) for n in (1, 2, 3)
    }  # half_cheetah
    own = (spec for spec in gymnasium.registry.values() if str(spec.entry_point).startswith("gymnasium."))
    return {spec.name for spec in own if spec.name.lower() in words}


def channels_last(space: Any) -> tuple[int, ...] | None:
    """The shape in which an environment gives an image, before the library moves its channels."""
    return (*space.shape[1:], space.shape[0]) if is_image_space(space) else None


def was_normalised(model: Any) -> bool | None:
    """Whether it learned behind VecNormalize, by its last observations. None if they do not tell."""
    raw, seen = model._last_original_obs, model._last_obs
    if raw is not None and not isinstance(model, OffPolicyAlgorithm):
        return True
    if raw is None or seen is None:
        return None if seen is None else False
    # These keep both in any case, but only VecNormalize changes the type or leaves the bounds.
    space = model.observation_space
    parts = (
        [(raw[key], seen[key], space[key]) for key in raw] if isinstance(raw, dict) else [(raw, seen, space)]
    )
    changed = (a.dtype != b.dtype or (box.contains(a[0]) and not box.contains(b[0])) for a, b, box in parts)
    return any(changed) or None


def live(model: Any) -> Agent:
    """A model in memory, behind its own statistics as they are at each call."""
    env = layer = model.get_env()
    wrappers, statistics = [], []
    while isinstance(layer, vec_env.VecEnvWrapper):
        if not any(isinstance(layer, getattr(vec_env, name)) for name in _KNOWN_WRAPPERS):
            wrappers.append(type(layer).__name__)
        statistics += [layer] if isinstance(layer, vec_env.VecNormalize) and layer.norm_obs else []
        layer = layer.venv
    wrappers += ["a second VecNormalize"] * (len(statistics) > 1)
    # Its text, such as <Monitor<HopperEnv<Hopper-v4>>>, is all that another process can tell of its wrappers.
    text = env.env_method("__str__", indices=0)[0] if env else ""
    wrappers += [name for name in re.findall(r"<(\w+)(?=[< ])", text)[:-1] if not _HARMLESS.fullmatch(name)]
    if wrappers:
        raise BadInput(
            f"the model learns behind {wrappers[0]}, which may change what it sees or does. If the "
            "protocol's environment does the same, save the model and give its .zip"
        )
    if model.get_vec_normalize_env() is None and was_normalised(model):
        raise BadInput(
            "the model was trained behind VecNormalize, and lacks those statistics now. Give its .zip, or "
            "load it with env=VecNormalize.load(...)"
        )
    return Agent(model, next(iter(statistics), None), named=text.rpartition("<")[2])
