"""Whether a simulator that has played a run still gives that run's episodes for the same actions."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hylo.core.environment import SCORE, SUCCESS, Arrays, Description, Environment, Floats, Task, episode_key
from hylo.core.errors import listed
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.takes import Take, departures, random_take, take
from hylo.engine.trace import episode_trace

_EPISODES_FOR_ONE = 30  # that a run must have for each one that is played again, after the first two
_MAX_KEPT, _KEPT_FRAMES = 100, 16
_PICTURED_STEPS = 3


class _Played(NamedTuple):
    task: Task
    seed: int
    actions: Floats
    solved: bool
    seen: Take  # some of its frames; the others are empty


class SimulatorAudit:
    """Keeps the first episode of each task, and then ever fewer, to play them again."""

    def __init__(self) -> None:
        self._firsts: dict[str, _Played] = {}
        self._later: list[_Played] = []
        self._quickest: list[_Played] = []
        self._pictured: tuple[Block, Description, Take] | None = None
        self._blocks = self._episodes = 0

    def before(self, env: Environment, block: Block, description: Description) -> None:
        """For a policy that sees. A trace need not hold the images, so a few are drawn for the purpose."""
        if description.cameras and not self._blocks:
            with suppress(Exception):  # the block will meet it too
                self._pictured = block, description, _pictures(env, block, description)

    def note(self, block: Block, records: list[Record], table: Arrays) -> None:
        self._blocks, self._episodes = self._blocks + 1, self._episodes + len(records)
        first = block.task.id not in self._firsts and len(self._firsts) < _MAX_KEPT
        rows = [row for row, record in enumerate(records) if record.status in ("success", "failure")]
        if not rows or not (first or self._blocks.bit_count() == 1):
            return
        rows.sort(key=lambda row: records[row].steps)
        if self._blocks == 1 and len(rows) > 1:  # it ended before its neighbours could change anything
            self._quickest = [_played(block, records[rows[0]], table, rows[0])]
        played = _played(block, records[rows[-1]], table, rows[-1])
        if first:
            self._firsts[block.task.id] = played
        else:
            self._later.append(played)

    def fault(self, env: Environment) -> str | None:
        """How an episode differs now, if one does."""
        chosen = [*self._firsts.values(), *self._later][: max(2, self._episodes // _EPISODES_FOR_ONE)]
        with suppress(Exception):  # a simulator that raises has not answered
            for one in self._quickest + chosen:
                now = take(env, one.task, one.seed, one.actions)
                ending = len(now.frames), now.frames[-1]["outcome"][0] == SUCCESS
                found = departures(one.seen, now)
                if found or ending != (len(one.seen.frames), one.solved):
                    return _text(episode_key(one.task.id, one.seed), found)
            if self._pictured:
                block, description, seen = self._pictured
                if found := departures(seen, _pictures(env, block, description)):
                    return _text(block.keys[0], found)
        return None


def _played(block: Block, record: Record, table: Arrays, row: int) -> _Played:
    trace = episode_trace(table, row)
    names = [name for name in trace if name == SCORE or name.startswith(("state.", "shown."))]
    steps = set(np.linspace(0, record.steps, _KEPT_FRAMES).astype(int).tolist())
    frames = [
        {name: trace[name][step : step + 1].copy() for name in names} if step in steps else {}
        for step in range(record.steps + 1)
    ]
    actions, solved = trace["executed"][: record.steps].copy(), record.status == "success"
    return _Played(block.task, block.seeds[row], actions, solved, Take(record.instruction, frames))


def _pictures(env: Environment, block: Block, description: Description) -> Take:
    steps = min(_PICTURED_STEPS, block.task.max_steps)
    return random_take(env, block.task, description, block.seeds[0], steps, range(0, steps + 1, steps))


def _text(key: str, found: dict[str, int]) -> str:
    again = f"when {key} is played again with the same actions"
    if not found:
        return f"{again}, it ends in another way"
    step = min(found.values())
    names = listed((name.partition(".")[2] or name for name in found if found[name] == step), 3)
    return f"{again}, {names} differs {f'by step {step}' if step else 'from the start'}"
