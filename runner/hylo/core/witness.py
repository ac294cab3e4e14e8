"""Asking a policy again what it was asked before. It runs beside the policy: import only NumPy.

Its answers show what no hash does: that it has changed, or that it carries state between episodes.
The answers of a policy that samples differ at each asking, which is no fault.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault
from hylo.core.generators import GeneratorStates, generators_of
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.policy import Batch, Episode
from hylo.core.rewind import Attributes
from hylo.core.sample import MATERIAL, ROUNDING, Sample, copied, gaps, size_of
from hylo.core.torch_modes import torch_unseeded

# A sample holds so many calls and observations. The first two have more bytes than each further task's.
_CALLS, _OBSERVATIONS, _FIRST_BYTES, _BYTES = 300, 5000, 2**24, 2**22
_AUDITED = 300  # observations of a sample, so that an audit costs a few episodes
_MAX_SAMPLES = 52
_REPEATS, _PATIENCE = 100, 60.0  # askings, and seconds for more than ten, before we hold a change to be real
# Trials, and the p below which a dependence counts. Few policies get past the first round.
_ROUNDS = ((24, 0.05), (96, 1e-4))


class Witness:
    """Plays as its policy does, and takes samples on the way."""

    def __init__(self, loaded: LoadedPolicy) -> None:
        self._loaded, self.policy = loaded, loaded.policy
        self.needs_images, self.privileged = loaded.needs_images, loaded.privileged
        self._attributes = Attributes(loaded.policy)
        self._earliest: list[Sample] = []  # the first two in this policy's life
        self._noises = [GeneratorStates()]  # as those found it
        self.restart()

    def restart(self) -> None:
        """A run begins, which needs samples of its own."""
        self._tasks: list[str] = []  # of those
        self._new: list[Sample] = []

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._room, tasks = 0, self._tasks
        if len(tasks) < 2 or (episodes[0].task not in tasks and len(tasks) < _MAX_SAMPLES):
            self._sample = Sample([replace(one) for one in episodes])
            self._room, self._bytes = _OBSERVATIONS, _FIRST_BYTES if len(tasks) < 2 else _BYTES
            if (known := len(self._earliest)) < 2:
                self._noises[known:] = [GeneratorStates(generators_of(self.policy))]
        self._loaded.reset_batch(episodes)

    def act_batch(self, obs: Batch) -> Floats:
        if self._room <= 0:
            return self._loaded.act_batch(obs)
        call, sample = copied(obs), self._sample
        answer = self._loaded.act_batch(obs)
        if not sample.calls:
            self._tasks.append(sample.episodes[0].task)
            self._new.append(sample)
            self._earliest = [*self._earliest, sample][:2]
        sample.calls.append(call)
        sample.answers.append(answer.copy())
        self._bytes -= size_of(call)
        self._room = self._room - len(call.rows) if self._bytes > 0 and len(sample.calls) < _CALLS else 0
        return answer

    def take(self) -> list[bytes]:
        """The samples since the last call."""
        new, self._new = self._new, []
        return [sample.pack() for sample in new]

    def gives(self, packed: Sequence[bytes]) -> bool:
        """Whether the policy gives the answers of these samples, up to rounding."""
        try:
            samples = map(Sample.unpack, packed)
            return all(max(one.gaps_to(self._ask(one))) <= ROUNDING for one in samples)
        except Exception:
            return False

    def has_changed(self, packed: Sequence[bytes], briefly: bool = False) -> bool:
        """Whether it has settled on other answers. Of a policy that samples, nobody can tell."""
        with suppress(Exception):
            samples = map(Sample.unpack, packed)
            return any(self._has_changed(_head(one) if briefly else one) for one in samples)
        return False

    def leak(self) -> str | None:
        """How the policy's episodes depend on earlier ones, if they are seen to."""
        with suppress(Exception):  # an error is no answer, and the run shows its own
            first, last = _head(self._earliest[0]), _head(self._earliest[-1])
            again = self._repeats(first, 0)
            self._ask(last, 1)  # an episode that breaks off, in case a queue had just run empty
            if again and self._repeats(first, 0, 5):
                latched = len(self._earliest) > 1 and self._latched(first, last)
                return "it plays a later episode otherwise when that comes first" if latched else None
            if self._has_changed(first):
                return "it gives its first episode other actions when that is played again"
            if all(self._follows_last_episode(first, last, *one) for one in _ROUNDS):
                return "an episode's first action depends on how the one before it ended"
        return None

    def _repeats(self, sample: Sample, place: int, calls: int | None = None) -> bool:
        """Whether one of the earliest samples gets its answers again, with the noise that it had."""
        with self._noises[place].again():
            return max(sample.gaps_to(self._ask(sample, calls))) <= MATERIAL

    def _has_changed(self, sample: Sample) -> bool:
        if self._repeats(sample, 0):
            return False
        # A network that is built late draws its weights, and shifts the noise. So the noise must not decide.
        with torch_unseeded():
            if not self._settled_elsewhere(sample):
                return False
            # One that explores in one call of a hundred looks settled too.
            departing = np.greater(sample.gaps_to(self._ask(sample)), MATERIAL).mean()
            return bool(departing > 0.5 or self._noise_after(sample) == self._noise_after(sample))

    def _noise_after(self, sample: Sample) -> GeneratorStates:
        self._ask(sample)
        return GeneratorStates(generators_of(self.policy))

    def _ask(self, sample: Sample, calls: int | None = None) -> list[Floats]:
        self._loaded.reset_batch([replace(one) for one in sample.episodes])
        answers = [self._loaded.act_batch(copied(call)) for call in sample.calls[:calls]]
        # The first asking of all is the only one that owes nothing to another.
        self._earliest = self._earliest or [Sample(sample.episodes, sample.calls[:calls], answers)]
        return answers

    def _settled_elsewhere(
        self, sample: Sample, setting: Callable[[], AbstractContextManager[Any]] = nullcontext
    ) -> bool:
        """Whether the policy departs from the sample, and in the same way at every asking."""
        with setting():
            now = replace(sample, answers=self._ask(sample))
        if not (departures := [one for one in enumerate(sample.gaps_to(now.answers)) if one[1] > MATERIAL]):
            return False
        (place, gap), deadline = departures[0], time.monotonic() + _PATIENCE
        for done in range(_REPEATS):
            if done >= 10 and time.monotonic() > deadline:
                break
            with setting():
                if max(now.gaps_to(self._ask(sample, place + 1))) > min(gap, 1.0) / 4:
                    return False
        return True

    def _latched(self, first: Sample, later: Sample) -> bool:
        """A goal that is cached in the first episode spoils all later ones, the same way at each asking."""

        @contextmanager
        def as_at_first() -> Iterator[None]:
            with self._attributes.rewound(), self._noises[1].again():
                yield

        if not (self._attributes.changed() and self._settled_elsewhere(later, as_at_first)):
            return False
        with self._attributes.rewound():  # which must really give the policy as it was
            if not self._repeats(first, 0):
                return False
        with as_at_first():
            noise = self._noise_after(later)
        with self._noises[1].again():  # a first call that draws more than others only shifts the noise
            drawn_alike = self._noise_after(later) == noise
        return drawn_alike and self._repeats(later, 1)

    def _follows_last_episode(self, first: Sample, last: Sample, trials: int, level: float) -> bool:
        """One start is asked after short episodes of two kinds. Noise alone is independent of them."""
        episodes, start = first.episodes[:1], copied(first.calls[0], slice(1))
        space, usual = episodes[0].action_space, first.answers[0][0, 0]
        others = [pair for one in (first, last) for pair in zip(one.calls, one.answers, strict=True)]
        unlike, _ = max(reversed(others), key=lambda pair: gaps(pair[1][0, 0], usual, space).max())
        kinds, rng = (
            (start, replace(copied(unlike, slice(1)), rows=start.rows)),
            np.random.default_rng(trials),
        )
        before, after = [], []
        for _ in range(trials):
            kind, steps = rng.integers(2), first.calls[: rng.integers(1, 4)]
            calls = [replace(kinds[kind], step=one.step, time=one.time) for one in steps]
            before.append([kind, *self._last_action(Sample(episodes, calls), space.dim)])
            after.append(self._last_action(Sample(episodes, [start]), space.dim))
        if np.isnan(after).all(axis=1).mean() > 0.5:  # it could answer this call when it was fresh
            return True
        causes, effects = (np.nan_to_num(np.array(one), posinf=0, neginf=0) for one in (before, after))
        return gaps(effects, effects[:1], space).max() > MATERIAL and _dependent(causes, effects, level, rng)

    def _last_action(self, sample: Sample, dim: int) -> Floats:
        try:
            mean: Floats = self._ask(sample)[-1][0].mean(axis=0)
        except InfraFault:
            raise
        except Exception:
            return np.full(dim, np.nan)
        return mean


def _head(sample: Sample) -> Sample:
    calls = max(_AUDITED // len(sample.episodes), 2)
    return Sample(sample.episodes, sample.calls[:calls], sample.answers[:calls])


def _dependent(first: Floats, second: Floats, level: float, rng: np.random.Generator) -> bool:
    """The permutation test of distance covariance (Székely et al., 2007), on arrays of trials × numbers."""

    def distances(values: Floats) -> Floats:
        values = values / np.where((spread := values.std(axis=0)) > 0, spread, 1.0)
        apart: Floats = np.linalg.norm(values[:, None] - values, axis=2)
        return apart

    ours, theirs = distances(first), distances(second)
    ours = ours - ours.mean(axis=0) - ours.mean(axis=1)[:, None] + ours.mean()
    seen, orders = (ours * theirs).sum() - 1e-9, (rng.permutation(len(ours)) for _ in range(round(1 / level)))
    return all((ours * theirs[order][:, order]).sum() < seen for order in orders)
