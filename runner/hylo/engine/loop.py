"""The episode loop. It runs a block of episodes in step; an ordinary policy's block holds one.

It also runs inside runtimes, so it and all that it imports need only NumPy.
"""

import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hylo.core import digest
from hylo.core.environment import (
    DIVERGED,
    FAILURE,
    SCORE,
    SUCCESS,
    Arrays,
    Bools,
    Description,
    Environment,
    Floats,
    Frame,
    Ints,
)
from hylo.core.errors import FaultKind, InfraFault, PolicyFault, kind_of
from hylo.core.policy import Acting, Batch, Episode, Recorded
from hylo.core.record import OUTCOMES, STEP_LIMIT, Record, Status
from hylo.core.refs import user_traceback
from hylo.core.torch_modes import simulator_resetting
from hylo.engine import measures
from hylo.engine.blocks import Block
from hylo.engine.queue import ActionQueue
from hylo.engine.shield import Shield
from hylo.engine.time_spent import TimeSpent
from hylo.engine.trace import Recorder, chunks_by_episode

if TYPE_CHECKING:
    from hylo.engine.settings import Timing, Tracing

_MAX_ERROR_CHARACTERS = 8000


class _End(NamedTuple):
    """How an episode ended, as its record has it."""

    status: Status
    error: str | None = None
    fault: FaultKind | None = None


_ENDINGS = {
    SUCCESS: _End("success"),
    FAILURE: _End("failure"),
    DIVERGED: _End("infra_invalid", "the simulation diverged", "other"),
}


@dataclass(frozen=True)
class Rules:
    """All that decides one task's episodes, but for the simulator and the policy."""

    description: Description
    shield: Shield
    timing: "Timing"
    tracing: "Tracing"
    seed: int
    task_index: int


def run_block(
    env: Environment, policy: Acting, block: Block, rules: Rules, spent: TimeSpent | None = None
) -> tuple[list[Record], Arrays]:
    """The block's records and its trace. Its time is added to `spent`."""
    run = _BlockRun(env, policy, block, rules, spent or TimeSpent())
    try:
        run.play()
    except _BlockEnded as lost:
        run.end(run.rows, lost.end)
    return run.result()


class _BlockEnded(Exception):
    """Ends every episode that still runs."""

    def __init__(self, status: Status, error: BaseException, note: str = "") -> None:
        text = str(error) if isinstance(error, InfraFault | PolicyFault) else user_traceback(error)
        self.end = _End(status, text[-_MAX_ERROR_CHARACTERS:] + note, kind_of(error))


class _BlockRun:
    """Every array but `steps` has a row for each episode that still runs, and shrinks as they end."""

    frame: Frame

    def __init__(
        self, env: Environment, policy: Acting, block: Block, rules: Rules, spent: TimeSpent
    ) -> None:
        self.env, self.policy, self.block, self.rules, self.spent = env, policy, block, rules, spent
        size, space = len(block.seeds), rules.description.action_space
        self.hz = rules.timing.control_hz or rules.description.hz
        self.queue = ActionQueue(rules.timing, self.hz, space, size, block.task.max_steps)
        self.recorder = Recorder(rules.tracing, space.dim)
        self.keys = block.keys
        self.step = 0
        self.rows: Ints = np.arange(size)
        self.due: Bools | None = None
        self.last: Floats | None = None
        self.chunk_length = 0
        self.steps = np.zeros(size, np.intp)
        self.endings: dict[int, _End] = {}
        self.starts: list[str] | list[None] = [None] * size
        self.instructions = [""] * size

    def play(self) -> None:
        self._reset()
        while len(self.rows) and self.step < self.block.task.max_steps:
            self._ask()
            proposed, held = self.queue.take(self.step, self.last, self.frame.state)
            executed = proposed
            if held is not None or not self.rules.shield.passes(proposed):
                proposed = self._screen(proposed, held)
                if not len(self.rows):
                    return
                executed = self._shield(proposed)
            self._advance(proposed, executed)
        self.end(self.rows, _End("failure"))

    def _reset(self) -> None:
        task, space = self.block.task, self.rules.description.action_space
        began = time.perf_counter()
        try:
            with simulator_resetting():
                self.frame, instructions = self.env.reset(task, self.block.seeds, self._needs_images(0))
        except Exception as error:
            raise _BlockEnded("infra_invalid", error) from None
        self.spent.resets += time.perf_counter() - began
        self.instructions = list(instructions)
        self.starts = digest.start_hashes(self.frame.state, len(self.keys))
        self.recorder.frame(self.rows, self.frame)
        seed, index = self.rules.seed, self.rules.task_index
        episodes = [
            Episode(task.id, instruction, space, self.hz, digest.noise_seed(seed, key), index)
            for key, instruction in zip(self.keys, instructions, strict=True)
        ]
        try:
            self.policy.reset_batch(episodes)
        except BaseException as error:
            raise _policy_fault(error) from None

    def _ask(self) -> None:
        asked = None if self.due is None else self.due.nonzero()[0]
        if asked is not None and not len(asked):
            return
        frame, policy = self.frame, self.policy
        rows = self.rows if asked is None else self.rows.take(asked)
        images = _taken(frame.images, asked) if frame.images and policy.needs_images else {}
        hidden = _taken(frame.privileged, asked) if policy.privileged else {}
        state = _taken(frame.shown or frame.state, asked)
        batch = Batch(rows.copy(), state, images, self.step, self.step / self.hz, hidden)
        began = time.perf_counter()
        try:
            chunks = policy.act_batch(batch)
        except KeyError as error:
            known = f"obs.state has {', '.join(batch.state)}; obs.images has {', '.join(images) or 'nothing'}"
            raise _BlockEnded("error", error, f"\n({known})") from None
        except BaseException as error:
            raise _policy_fault(error) from None
        self.spent.policy += (seconds := time.perf_counter() - began)
        if not isinstance(policy.policy, Recorded):
            chunks = self.rules.shield.admitted(chunks)
        self.chunk_length = chunks.shape[1]
        self.recorder.call(rows, chunks, seconds)
        self.queue.post(asked, chunks, self.step)

    def _screen(self, proposed: Floats, held: Bools | None) -> Floats:
        """End the episodes that may not take this step, and return the others' actions."""
        if held is None and np.count_nonzero(np.isfinite(proposed)) == proposed.size:
            return proposed
        starved, unsafe = self.queue.starved(), ~np.isfinite(proposed).all(axis=1)
        stopped = starved | unsafe
        if held is not None:
            self.recorder.flag("held", self.step, self.rows[held & ~stopped])
        if not np.count_nonzero(stopped):
            return proposed
        refused = proposed[stopped]
        self.recorder.action(self.step, self.rows[stopped], refused, np.full_like(refused, np.nan))
        self.recorder.flag("intervened", self.step, self.rows[stopped])
        self.end(self.rows[starved], _End("error", self._watchdog_cause(), "watchdog"))
        self.end(self.rows[unsafe], _End("safety_abort"))
        self._keep(~stopped)
        return proposed[~stopped]

    def _shield(self, proposed: Floats) -> Floats:
        executed, intervened = self.rules.shield.apply(proposed, self.frame.state, self.last)
        if intervened is not None:
            self.queue.drop(intervened)
            self.recorder.flag("intervened", self.step, self.rows[intervened])
        return executed

    def _advance(self, proposed: Floats, executed: Floats) -> None:
        self.recorder.action(self.step, self.rows, proposed, executed)
        # Known before the step, so that the simulator renders only the frames that are used.
        self.due = self.queue.due(self.step + 1)
        render, began = self._needs_images(self.step + 1), time.perf_counter()
        try:
            self.frame = self.env.step(self.rows, executed, render)
        except Exception as error:
            raise _BlockEnded("infra_invalid", error) from None
        self.spent.stepped(time.perf_counter() - began, len(executed), render)
        self.step += 1
        self.last = executed
        self.recorder.frame(self.rows, self.frame)
        outcome = self.frame.outcome
        if np.count_nonzero(outcome):
            for code in set(outcome.tolist()) & _ENDINGS.keys():
                self.end(self.rows[outcome == code], _ENDINGS[code])
            self._keep(outcome == 0)

    def _needs_images(self, step: int) -> bool:
        if not self.rules.description.cameras:
            return False
        called = step < self.block.task.max_steps and (self.due is None or bool(self.due.any()))
        return self.recorder.keeps_images(step) or (called and self.policy.needs_images)

    def end(self, rows: Ints, end: _End) -> None:
        self.steps[rows] = self.step
        self.endings.update(dict.fromkeys(rows.tolist(), end))

    def _keep(self, running: Bools) -> None:
        kept, frame = running.nonzero()[0], self.frame
        self.rows = self.rows[kept]
        if len(kept):
            self.due = None if self.due is None else self.due[kept]
            state, hidden, images, shown = (
                _taken(part, kept) for part in (frame.state, frame.privileged, frame.images, frame.shown)
            )
            self.frame = Frame(state, frame.outcome[kept], hidden, images, shown=shown)
            self.last = None if self.last is None else self.last[kept]
            self.queue.keep(kept)

    def _watchdog_cause(self) -> str:
        delay, length, limit = self.queue.delay, self.chunk_length, self.rules.timing.max_hold_steps
        fired = f"the watchdog fired after {limit} holds in a row"
        if length > delay:
            return f"{fired}: the latency of {delay} steps is too long for timing.max_hold_steps"
        short = "shorter" if length < delay else "no longer"
        return (
            f"{fired}: the policy's chunks (length {length}) are {short} than the latency ({delay} steps), "
            f"so every action went stale. Return more than {delay} actions a call"
        )

    def result(self) -> tuple[list[Record], Arrays]:
        table, size = self.recorder.table(self.steps), len(self.keys)
        values = measures.last_values(table, self.steps, self.rules.description)
        steps, scores = self.steps.tolist(), self._scores(values.pop(SCORE, []))
        interventions, holds = (
            np.bincount(table["episode"][table[flag]], minlength=size).tolist()
            for flag in ("intervened", "held")
        )
        records = [
            Record(
                self.keys[i],
                self.endings[i].status,
                steps[i],
                interventions[i],
                holds[i],
                self.instructions[i],
                self.starts[i],
                digest.chunks_hash(*chunks),
                self.endings[i].error,
                self.block.trace,
                scores[i],
                None if OUTCOMES[self.endings[i].status] is None else measures.kept(values, i),
                self._ending(i),
                self.endings[i].fault,
            )
            for i, chunks in enumerate(chunks_by_episode(table, size))
        ]
        return records, table

    def _ending(self, row: int) -> str | None:
        if self.endings[row].status != "failure":
            return None
        return STEP_LIMIT if self.steps[row] == self.block.task.max_steps else self.rules.description.failure

    def _scores(self, last: list[float]) -> list[float | None]:
        """Each scored episode's last score. One that is no number is the simulator's fault."""
        scores: list[float | None] = [None] * len(self.keys)
        for i, score in enumerate(last):
            if OUTCOMES[self.endings[i].status] is None:
                continue
            if math.isfinite(score):
                scores[i] = score
            else:
                self.endings[i] = _End("infra_invalid", f"the simulator gave the score {score}", "other")
        return scores


def _taken(arrays: Arrays, rows: Ints | None) -> Arrays:
    """Copies, so that nothing a policy does to them reaches the simulator, the guards or the trace."""
    if rows is None:
        return {name: array.copy() for name, array in arrays.items()}
    return {name: array.take(rows, 0) for name, array in arrays.items()}


def _policy_fault(error: BaseException) -> BaseException:
    if isinstance(error, KeyboardInterrupt):
        return error
    return _BlockEnded("infra_invalid" if isinstance(error, InfraFault) else "error", error)
