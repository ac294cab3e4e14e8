"""One episode of a Gymnasium environment, judged and scored. It may run in a runtime: import only NumPy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import DIVERGED, FAILURE, RUNNING, SUCCESS, Arrays, Floats, Frame, Measure
from hylo.core.errors import BadInput
from hylo.core.images import looks_like_image
from hylo.envs.gym.physics import divergence_counts

TERMINATED = "terminated"  # as a success key: Gymnasium's own flag
NO_RENDERING = (
    "it draws no picture. Its constructor must take `render_mode`, and with `rgb_array` its render() must "
    "return an image"
)


@dataclass(frozen=True)
class EpisodeRules:
    """The params that say how an episode ends, and what it scores."""

    success_key: str | None  # None if its episodes only have a score
    success_at: str
    score: Any
    measures: Mapping[str, tuple[str, Measure]] = field(default_factory=dict)  # each with its key in `info`

    def __post_init__(self) -> None:
        if self.score not in (None, "max_reward", "return") and not isinstance(self.score_key, str):
            raise BadInput(f"params.score is {self.score!r:.60}; give max_reward, return or {{info: KEY}}")
        if self.success_key is None and self.score is None:
            raise BadInput("params.success_key is null, so give params.score, such as `return`")

    @cached_property
    def score_key(self) -> Any:
        return self.score.get("info") if isinstance(self.score, Mapping) and len(self.score) == 1 else None


class Rollout:
    """Resets `env`, and then follows its episode."""

    def __init__(self, env: Any, seed: int, max_steps: int, rules: EpisodeRules, mujoco: bool = True) -> None:
        """`mujoco` false spares the search for it, in an environment that is known to have none."""
        self.env, self._max_steps, self._rules = env, max_steps, rules
        self.observation, self.info = env.reset(seed=seed)
        self._space = env.action_space  # each reading goes through all wrappers
        self.outcome, self.over, self.truncated, self.steps = RUNNING, False, False, 0
        self.diverged = divergence_counts(env) if mujoco else None
        self.verdict: bool | None = None  # None if the last step gave none
        self.score, self._best = 0.0, -np.inf
        self.measures = {
            name: 0.0 if one.milestone else math.nan for name, (_, one) in rules.measures.items()
        }
        self._read_info()

    def step(self, action: Floats) -> None:
        space, rules = self._space, self._rules
        self.observation, reward, terminated, truncated, self.info = self.env.step(
            action.astype(space.dtype).reshape(space.shape)
        )
        verdict = terminated if rules.success_key == TERMINATED else self.info.get(rules.success_key)
        if verdict is not None and verdict not in (0, 1):
            raise BadInput(
                f"info[{rules.success_key!r}] is {verdict!r:.40}, but a success key holds true or false"
            )
        self.steps, self.truncated = self.steps + 1, bool(truncated)
        self.verdict = None if verdict is None else bool(verdict)
        self.over = bool(terminated or truncated) or self.steps == self._max_steps
        solved = verdict and (self.over or rules.success_at == "any")
        self.outcome = SUCCESS if solved else FAILURE if self.over else RUNNING
        if rules.score == "return":
            self.score += _number(reward, "the reward")
        elif rules.score == "max_reward":
            self.score = self._best = float(np.maximum(self._best, _number(reward, "the reward")))
        self._read_info()

    def frame(self, render: bool, camera: bool) -> Frame:
        state: Arrays = {}
        images: Arrays = {}
        for name, array in _leaves(self.observation, ""):
            if array.dtype != np.uint8 or not (array.ndim >= 3 or looks_like_image(array.shape)):
                state[name] = np.atleast_1d(array).astype(np.float64)[np.newaxis]
            elif render:
                images[name] = array[np.newaxis].copy()
        if render and camera:
            images["camera"] = _rendered(self.env)[np.newaxis]
        restarted = self.diverged is not None and np.count_nonzero(self.diverged)
        outcome = (
            DIVERGED if restarted or any(np.isnan(one).any() for one in state.values()) else self.outcome
        )
        score = None if self._rules.score is None else np.array([self.score])
        measures = {name: np.array([value]) for name, value in self.measures.items()}
        return Frame(state, np.array([outcome], np.int8), {}, images, score, measures=measures)

    def _read_info(self) -> None:
        if (key := self._rules.score_key) is not None and key in self.info:
            self.score = _number(self.info[key], f"info[{key!r}]")
        for name, (key, measure) in self._rules.measures.items():
            if is_number(self.info.get(key)):  # no digest covers a measure, so none may end an episode
                value = _number(self.info[key], key)
                self.measures[name] = float(self.measures[name] or value > 0) if measure.milestone else value


def step_stock(rollouts: Sequence[Rollout], actions: Floats) -> Frame:
    """The quick way, for environments that observe one vector and never draw from a global generator."""
    for rollout, action in zip(rollouts, actions, strict=True):
        rollout.step(action)
    return stock_frame(rollouts, np.array([one.observation for one in rollouts], np.float64))


def stock_frame(rollouts: Sequence[Rollout], seen: Floats) -> Frame:
    outcome, first = np.array([one.outcome for one in rollouts], np.int8), rollouts[0]
    outcome[np.isnan(seen).any(axis=1) | np.array([one.diverged for one in rollouts]).any(axis=1)] = DIVERGED
    score = None if first._rules.score is None else np.array([one.score for one in rollouts])
    measures = {name: np.array([one.measures[name] for one in rollouts]) for name in first.measures}
    return Frame({"observation": seen}, outcome, score=score, measures=measures)


def _rendered(env: Any) -> NDArray[np.uint8]:
    with suppress(NotImplementedError):
        if (picture := env.render()) is not None:
            return np.array(picture, np.uint8)
    raise BadInput(NO_RENDERING)


def stacked(frames: Sequence[Frame]) -> Frame:
    """One frame with the rows of all."""

    def joined(parts: Sequence[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    scores = [frame.score for frame in frames if frame.score is not None]
    return Frame(
        joined([frame.state for frame in frames]),
        np.concatenate([frame.outcome for frame in frames]),
        images=joined([frame.images for frame in frames]),
        score=np.concatenate(scores) if scores else None,
        measures=joined([frame.measures for frame in frames]),
    )


def is_number(value: Any) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:  # a ragged list
        return False
    return array.size == 1 and array.dtype.kind in "fiub"


def _number(value: Any, what: str) -> float:
    if isinstance(value, float):
        return float(value)
    if not is_number(value):
        raise BadInput(f"{what} is {value!r:.40}, but a score is made of single numbers")
    return float(np.asarray(value).item())


def _leaves(value: Any, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """An observation's arrays, with the keys of nested spaces joined by dots."""
    if isinstance(value, Mapping | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, f"{name}.{key}" if name else str(key))
    elif (array := np.asarray(value)).dtype.kind in "fiub":
        yield name or "observation", array
    else:
        raise BadInput(f"its observation {name} is not numbers; wrap the environment to leave it out")
