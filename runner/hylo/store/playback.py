"""A replay as a policy, so that recorded episodes are played through the same loop as a run."""

from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Arrays, Floats
from hylo.core.errors import PolicyFault
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.policy import Batch, Recorded
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.trace import episode_trace
from hylo.store.replay import Chunks


class Playback(Recorded):
    """Returns each episode's recorded chunks in turn. Several episodes must be `in_step`."""

    needs_images = False

    def __init__(self, episodes: Sequence[Chunks]) -> None:
        self._actions = np.concatenate([episode.actions for episode in episodes])
        self._lengths = np.concatenate([episode.lengths for episode in episodes])
        calls, rows = (np.array([len(part) for part in parts]) for parts in zip(*episodes, strict=True))
        self._end = calls.cumsum()
        self._call, self._row = self._end - calls, rows.cumsum() - rows
        self._last_step = -1
        self.ran_dry = False

    def act_batch(self, obs: Batch) -> Floats:
        rows = obs.rows
        if np.count_nonzero(self._call[rows] == self._end[rows]):
            self.ran_dry = True
            raise PolicyFault("the replay holds no further chunk")
        length = int(self._lengths[self._call[rows[0]]])
        chunks: Floats = self._actions[self._row[rows, None] + np.arange(length)]
        self._call[rows] += 1
        self._row[rows] += length
        self._last_step = obs.step
        return chunks

    def spent_before(self, step: int) -> bool:
        return bool((self._call == self._end).all()) and self._last_step < step


def in_step(episodes: Sequence[Chunks]) -> bool:
    """Whether all chunks have one length and width, as a batch needs."""
    widths = {episode.actions.shape[1] for episode in episodes}
    return len(widths) == 1 and len(np.unique(np.concatenate([episode.lengths for episode in episodes]))) <= 1


def replay_episode(
    simulator: LoadedEnvironment, block: Block, chunks: Chunks, error_step: int | None = None
) -> tuple[Record, Arrays]:
    """The record and trace of a block of one episode. `error_step` is where its card says that it failed."""
    playback = Playback([chunks])
    [record], table = simulator.run(LoadedPolicy(playback), block)
    return cut_at_error(record, episode_trace(table, 0), playback, error_step)


def cut_at_error(
    record: Record, trace: Arrays, playback: Playback, step: int | None
) -> tuple[Record, Arrays]:
    """A batched policy that raises also ends the episodes that had actions left. Alone, those go on."""
    if step is None or not playback.spent_before(step):
        return record, trace
    if not (record.steps > step or (record.steps == step and record.status == "safety_abort")):
        return record, trace
    flags = {name: trace[name][:step] for name in ("held", "intervened")}
    by_frame = ("step", "score", "measures.", "state.", "shown.", "privileged.")
    frames = {name: array[: step + 1] for name, array in trace.items() if name.startswith(by_frame)}
    holds, interventions = (int(np.count_nonzero(flag)) for flag in flags.values())
    record = record._replace(status="error", steps=step, holds=holds, interventions=interventions)
    return record._replace(score=None, measures=None, ending=None), trace | flags | frames
