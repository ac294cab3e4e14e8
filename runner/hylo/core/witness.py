"""Asking a policy again what it was asked before. It runs beside the policy: import only NumPy.

Its answers show what no hash does: that it has changed, or that it carries state between episodes.
The answers of a policy that samples differ at each asking, which is no fault.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault
from hylo.core.policy import Batch, Episode, LoadedPolicy
from hylo.core.rewind import Attributes
from hylo.core.sample import MATERIAL, ROUNDING, Sample, copied, gaps, size_of

# A sample holds so many observations. The first two are long, and each further task gets a short one.
_LONG, _SHORT, _BYTES = 300, 20, 2**24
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
        self.restart()

    def restart(self) -> None:
        """A run begins, which needs samples of its own."""
        self._tasks: list[str] = []  # of those
        self._new: list[Sample] = []

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._room, self._bytes, tasks = 0, 0, self._tasks
        if len(tasks) < 2 or (episodes[0].task not in tasks and len(tasks) < _MAX_SAMPLES):
            self._sample = Sample([replace(one) for one in episodes])
            self._room = max(_LONG if len(tasks) < 2 else _SHORT, 2 * len(episodes))
        self._loaded.reset_batch(episodes)

    def act_batch(self, obs: Batch) -> Floats:
        if self._room <= 0 or self._bytes > _BYTES:
            return self._loaded.act_batch(obs)
        call, sample = copied(obs), self._sample
        answer = self._loaded.act_batch(obs)
        if not sample.calls:
            self._tasks.append(sample.episodes[0].task)
            self._new.append(sample)
            self._earliest = [*self._earliest, sample][:2]
        sample.calls.append(call)
        sample.answers.append(answer.copy())
        self._room, self._bytes = self._room - len(call.rows), self._bytes + size_of(call)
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

    def has_changed(self, packed: Sequence[bytes]) -> bool:
        """Whether it has settled on other answers. Of a policy that samples, nobody can tell."""
        with suppress(Exception):
            return any(self._settled_elsewhere(one) for one in map(Sample.unpack, packed))
        return False

    def leak(self) -> str | None:
        """How the policy's episodes depend on earlier ones, if they are seen to."""
        with suppress(Exception):  # an error is no answer, and the run shows its own
            first, last = self._earliest[0], self._earliest[-1]
            # The second asking follows an episode that broke off, in case a queue had just run empty.
            again = first.gaps_to(self._ask(first))
            self._ask(last, 1)
            if max(again + first.gaps_to(self._ask(first, 5))) <= MATERIAL:
                latched = last is not first and self._latched(first, last)
                return "it plays a later episode otherwise when that comes first" if latched else None
            if self._settled_elsewhere(first):
                return "it gives its first episode other actions when that is played again"
            if all(self._follows_last_episode(first, last, *one) for one in _ROUNDS):
                return "an episode's first action depends on how the one before it ended"
        return None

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
        if not self._attributes.changed():
            return False
        if not self._settled_elsewhere(later, self._attributes.rewound):
            return False
        with self._attributes.rewound():  # which must really give the policy as it was
            return max(first.gaps_to(self._ask(first))) <= MATERIAL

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
