"""Several episodes in flight on a policy server, with the simulator stepping some while others wait.

Each episode has a lane: a thread and a copy of the policy, on which the one episode loop plays it as if it
were alone. The simulator stays on the caller's thread, since an OpenGL context belongs to one.
"""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from hylo.core.environment import Arrays, Environment, Floats, Frame, Ints, Task
from hylo.core.errors import InfraFault
from hylo.core.policy import Acting
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.loop import Rules, run_block
from hylo.engine.time_spent import TimeSpent
from hylo.engine.trace import joined_tables

Played = tuple[list[Record], Arrays]


def run_in_lanes(
    env: Environment, policies: Sequence[Acting], block: Block, rules: Rules, pauses: bool, spent: TimeSpent
) -> Played:
    """As `run_block`, with as many episodes at once as there are `policies`.

    Unless the simulator `pauses` an episode while others go on, it steps once all have their actions.
    """
    played: list[Played] = []
    for first in range(0, len(block.seeds), len(policies)):
        part = block._replace(seeds=block.seeds[first : first + len(policies)])
        played += _without_bystanders(_Lanes(env, part, pauses, spent).play(policies, rules))
    return [records[0] for records, _ in played], joined_tables([table for _, table in played])


def _without_bystanders(group: list[Played]) -> list[Played]:
    """A server that crashes or hangs fails all that wait for it. So those go again, each alone."""
    if sum(records[0].status == "error" for records, _ in group) < 2:
        return group
    return [
        ([one._replace(status="infra_invalid") if one.status == "error" else one], table)
        for (one,), table in group
    ]


class _Request(NamedTuple):
    actions: Floats | None  # None for the reset
    render: bool


class _Lane:
    """The simulator, as one episode's loop sees it."""

    def __init__(self, row: int, requests: "SimpleQueue[tuple[int, _Request | None]]") -> None:
        self._row, self._requests = row, requests
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self.result: Future[Played] = Future()

    def run(self, policy: Acting, block: Block, rules: Rules) -> None:
        env: Any = self
        try:
            self.result.set_result(run_block(env, policy, block, rules))
        except BaseException as error:
            self.result.set_exception(error)
        finally:
            self._requests.put((self._row, None))

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> Any:
        return self._ask(_Request(None, render))

    def step(self, rows: Ints, actions: Floats, render: bool) -> Any:
        return self._ask(_Request(actions, render))

    def _ask(self, request: _Request) -> Any:
        self._requests.put((self._row, request))
        if isinstance(answer := self.answers.get(), Exception):
            raise answer
        return answer


class _Lanes:
    """One block of the simulator's, with a lane for each of its episodes."""

    def __init__(self, env: Environment, block: Block, pauses: bool, spent: TimeSpent) -> None:
        self._env, self._block, self._pauses, self._spent = env, block, pauses, spent
        self._requests: SimpleQueue[tuple[int, _Request | None]] = SimpleQueue()
        self._lanes = [_Lane(row, self._requests) for row in range(len(block.seeds))]
        self._fault: Exception | None = None  # the simulator's, which ends every episode that still runs

    def play(self, policies: Sequence[Acting], rules: Rules) -> list[Played]:
        try:
            for lane, policy, seed in zip(self._lanes, policies, self._block.seeds, strict=False):
                own = policy, self._block._replace(seeds=[seed]), rules
                threading.Thread(target=lane.run, args=own, daemon=True).start()
            self._serve()
        finally:  # after Ctrl-C, each lane ends at its next step
            for lane in self._lanes:
                lane.answers.put(InfraFault("the run was stopped"))
        return [lane.result.result() for lane in self._lanes]

    def _serve(self) -> None:
        running, waiting = len(self._lanes), dict[int, _Request]()
        while running:
            began = time.perf_counter()
            row, request = self._requests.get()
            self._spent.policy += time.perf_counter() - began
            if request is None:
                running -= 1
            else:
                waiting[row] = request
            alone = self._pauses and request is not None and request.actions is not None
            if waiting and (alone or len(waiting) == running):
                self._answer(dict(sorted(waiting.items())))
                waiting.clear()

    def _answer(self, requests: dict[int, _Request]) -> None:
        answers: list[Any] = [self._fault] * len(requests)
        try:
            answers = answers if self._fault else self._simulate(requests)
        except Exception as error:
            self._fault, answers = error, [error] * len(requests)
        for row, answer in zip(requests, answers, strict=True):
            self._lanes[row].answers.put(answer)

    def _simulate(self, requests: dict[int, _Request]) -> list[Any]:
        renders, began = [one.render for one in requests.values()], time.perf_counter()
        actions = [one.actions for one in requests.values() if one.actions is not None]
        if actions:
            frame = self._env.step(np.array(list(requests), np.intp), np.concatenate(actions), any(renders))
            self._spent.stepped(time.perf_counter() - began, len(actions), any(renders))
            return [_part(frame, *one) for one in enumerate(renders)]
        frame, instructions = self._env.reset(self._block.task, self._block.seeds, any(renders))
        self._spent.resets += time.perf_counter() - began
        return [(_part(frame, place, render), [instructions[place]]) for place, render in enumerate(renders)]


def _part(frame: Frame, place: int, render: bool) -> Frame:
    """One episode's frame. It has images only if that episode asked for them."""
    own = slice(place, place + 1)
    state, hidden, images, shown, measures = (
        {name: array[own] for name, array in arrays.items()}
        for arrays in (
            frame.state,
            frame.privileged,
            frame.images if render else {},
            frame.shown,
            frame.measures,
        )
    )
    score = None if frame.score is None else frame.score[own]
    return Frame(state, frame.outcome[own], hidden, images, score, shown, measures)
