"""Policies that change how another policy's chunks are run. The other one may be any spec."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from hylo.core.environment import Description, Floats, Ints
from hylo.core.errors import BadInput
from hylo.core.models import Model
from hylo.core.plugins import as_spec, load_policy
from hylo.core.policy import MAX_CHUNK_STEPS, Batch, Episode
from hylo.core.sample import copied

MAX_SAMPLES = 256  # for one chunk, all nested wrappers together

Steps = Annotated[int, Field(ge=1, le=MAX_CHUNK_STEPS)]


class _Wrapper:
    """Is to the engine what the policy inside it is."""

    def __init__(self, spec: Any, param: str, samples: int = 1) -> None:
        self._inner = inner = load_policy(as_spec(spec, f"params.{param}"))
        self.block_size, self.needs_images = inner.block_size, inner.needs_images
        self.privileged, self.artifacts, self.origin = inner.privileged, inner.artifacts, inner.origin
        self.opaque, self.server, self.concurrency = inner.opaque, inner.server, inner.concurrency
        self._samples: int = samples * (inner.policy._samples if isinstance(inner.policy, _Wrapper) else 1)
        if self._samples > MAX_SAMPLES:
            inner.close()
            raise BadInput(
                f"the nested wrappers draw {self._samples} chunks to run one, and the limit is "
                f"{MAX_SAMPLES}; lower n_samples"
            )

    @property
    def cautions(self) -> list[str]:
        return self._inner.cautions

    @property
    def guesses(self) -> list[str]:
        return self._inner.guesses

    def check(self, description: Description) -> None:
        self._inner.fit(description)
        self.needs_images = self._inner.needs_images

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._inner.reset_batch(episodes)

    def close(self) -> None:
        self._inner.close()


class FirstSteps(_Wrapper):
    """Runs the first `execution_steps` actions of each chunk, and then asks again."""

    def __init__(self, policy: Any, execution_steps: Steps | None = None) -> None:
        super().__init__(policy, "policy")
        self._steps = execution_steps

    def act_batch(self, obs: Batch) -> Floats:
        return self._inner.act_batch(obs)[:, : self._steps]


class TemporalEnsemble(_Wrapper):
    """Asks at every step, and averages what all chunks so far planned for it.

    The i-th oldest of those chunks has the weight exp(−m·i).
    """

    def __init__(self, policy: Any, m: Annotated[float, Field(ge=-100, le=100)] = 0.01) -> None:
        super().__init__(policy, "policy")
        self._growth = math.exp(m)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        super().reset_batch(episodes)
        # By episode and step: the mean so far, and the share in it that the next chunk will have.
        self._mean = np.zeros((len(episodes), 0, episodes[0].action_space.dim))
        self._share = np.ones((len(episodes), 0, 1))

    def act_batch(self, obs: Batch) -> Floats:
        rows, step = obs.rows.copy(), obs.step
        chunks = self._inner.act_batch(obs)
        end = step + chunks.shape[1]
        if end > self._mean.shape[1]:
            more = (0, 0), (0, end), (0, 0)
            self._mean, self._share = np.pad(self._mean, more), np.pad(self._share, more, constant_values=1)
        mean, share = self._mean[rows, step:end], self._share[rows, step:end]
        with np.errstate(invalid="ignore"):  # the shield deals with what is not finite
            mean += share * (chunks - mean)
        self._mean[rows, step:end] = mean
        self._share[rows, step:end] = share / (share + self._growth)
        return mean[:, 0]


class Steering(Model):
    n_samples: int = Field(default=8, ge=1, le=MAX_SAMPLES)
    selector: Literal["first", "medoid"] = "medoid"
    execution_steps: Steps | None = None


class Steered(_Wrapper):
    """Draws `n_samples` chunks for one observation, and runs the one that `selector` picks."""

    def __init__(self, sampler: Any, steering: Steering | None = None) -> None:
        self._steering = steering or Steering()
        super().__init__(sampler, "sampler", self._steering.n_samples)

    def act_batch(self, obs: Batch) -> Floats:
        drawn = [self._inner.act_batch(copied(obs)) for _ in range(self._steering.n_samples)]
        steps = self._steering.execution_steps
        if self._steering.selector == "first":
            return drawn[0][:, :steps]
        shortest = min(chunks.shape[1] for chunks in drawn)
        samples = np.stack([chunks[:, :shortest] for chunks in drawn], axis=1)
        chosen = _medoids(samples.reshape(*samples.shape[:2], -1))
        if len(chosen) == 1:  # a lone episode keeps its chunk's own length
            return drawn[int(chosen[0])][:, :steps]
        return samples[np.arange(len(chosen)), chosen, :steps]


def _medoids(samples: Floats) -> Ints:
    """For each row, the sample whose distances to the others have the least sum. The first wins a tie."""
    sound = np.asarray(np.isfinite(samples).all(axis=2))
    samples = np.where(sound[..., None], samples, 0.0)
    total = np.zeros(sound.shape)
    for other in range(samples.shape[1]):
        total += np.linalg.norm(samples - samples[:, other, None], axis=2) * sound[:, other, None]
    chosen: Ints = np.where(sound, total, np.inf).argmin(axis=1)
    return chosen
