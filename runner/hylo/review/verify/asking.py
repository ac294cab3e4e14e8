"""A card's policy under watch: asked at every recorded call while a replay plays, or playing by itself."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hylo.core.environment import Floats
from hylo.core.errors import InfraFault
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.policy import Batch, Episode, Recorded
from hylo.core.sample import ROUNDING, gaps
from hylo.engine.shield import Shield
from hylo.store.playback import Playback


class Departure(NamedTuple):
    """The first call of an episode at which the policy did not give the recorded chunk."""

    step: int
    how: str


class Watched:
    """A policy that plays by itself. It tells the policy's own failure from the watchdog's."""

    def __init__(self, policy: LoadedPolicy, note: Callable[[Batch], None]) -> None:
        self._policy, self._note = policy, note
        self.needs_images, self.privileged = policy.needs_images, policy.privileged
        self.failure: str | None = None

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        try:
            self._policy.reset_batch(episodes)
        except Exception as error:
            self.failure = _cause(error)
            raise

    def act_batch(self, obs: Batch) -> Floats:
        self._note(obs)
        try:
            return self._policy.act_batch(obs)
        except Exception as error:
            self.failure = _cause(error)
            raise


class Asking(Recorded):
    """Always returns the recorded chunk, so that small differences cannot pile up."""

    def __init__(
        self, playback: Playback, policy: LoadedPolicy, shield: Shield, note: Callable[[Batch], None]
    ) -> None:
        self._playback, self._policy, self._shield, self._note = playback, policy, shield, note
        self.needs_images, self.privileged = policy.needs_images, policy.privileged
        self.departures: dict[int, Departure] = {}
        self.failure: str | None = None  # why the policy gave no answer; it is not asked again

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._space = episodes[0].action_space
        try:
            self._policy.reset_batch(episodes)
        except Exception as error:
            self.failure = _cause(error)

    def act_batch(self, obs: Batch) -> Floats:
        recorded, rows = self._playback.act_batch(obs), obs.rows.copy()
        if self.failure is None:
            self._note(obs)
            try:
                # Both are clipped as a run clips them, since an older replay holds its chunks unclipped.
                chunks = map(self._shield.admitted, (recorded, self._policy.act_batch(obs)))
                self._compare(rows.tolist(), obs.step, *chunks)
            except Exception as error:
                self.failure = _cause(error)
        return recorded

    def _compare(self, rows: list[int], step: int, recorded: Floats, asked: Floats) -> None:
        if asked.shape != recorded.shape:
            found = dict.fromkeys(rows, f"a chunk of the shape {asked.shape[1:]}, not {recorded.shape[1:]}")
        elif asked.tobytes() == recorded.astype(np.float64, copy=False).tobytes():
            return
        else:
            off = gaps(recorded, asked, self._space) > ROUNDING
            apart = np.abs(np.nan_to_num(asked) - recorded)
            found = {
                rows[i]: f"an action that is off by {apart[i][off[i]].max():.2g}"
                for i in np.flatnonzero(off.any(axis=(1, 2))).tolist()
            }
        for row, how in found.items():
            self.departures.setdefault(row, Departure(step, how))


def _cause(error: Exception) -> str:
    kind = "" if isinstance(error, InfraFault | RuntimeError) else f"{type(error).__name__}: "
    return f"{kind}{error}".partition("\n")[0][:300]
