"""Plays a card's blocks on several replayers at once, keeps each as it finishes, and minds the budget."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any, NamedTuple, TypeVar

from hylo.core.environment import task_of
from hylo.core.errors import DEATHS, BadInput, kind_of
from hylo.core.record import Record
from hylo.core.text import printable
from hylo.review.verify.asking import Departure
from hylo.review.verify.cache import BlockStore
from hylo.review.verify.replayer import OverLimit, PolicyBuild, Replayer, Unverifiable
from hylo.store.replay import Replay

_STARTING_SECONDS = 3  # work that takes one replayer less than this is done before another is up

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class PlayedEpisode(NamedTuple):
    record: Record
    motion: str | None
    departure: Departure | None
    failure: str | None  # why the policy gave no answer


class Unfinished(Exception):
    """The budget ran out. Its argument is the number of episodes that are done."""


class PolicyFailed(Exception):
    """The policy that was asked raised, died or ran past a limit."""


class Budget:
    """The time for starting blocks. One always starts, so that any budget but 0 gets there in the end."""

    def __init__(self, seconds: float | None) -> None:
        self._end, self._used = None if seconds is None else time.monotonic() + seconds, seconds == 0

    @property
    def spent(self) -> bool:
        return self._used and self._end is not None and time.monotonic() >= self._end

    def take(self) -> bool:
        spent, self._used = self.spent, True
        return not spent


class Player:
    """For one card. `progress` is called with the number of its episodes that are done."""

    def __init__(
        self,
        replayers: list[Replayer],
        store: BlockStore,
        budget: Budget,
        seconds: float,
        progress: Callable[[int], None],
    ) -> None:
        self._replayers, self._store, self._budget = replayers, store, budget
        self._seconds, self._progress = seconds, progress
        self._spec: dict[str, Any] | None = None
        self._drawn = False  # whether the cameras are drawn only for the site
        self._lock, self._interrupted = threading.Lock(), False

    def load(self, spec: dict[str, Any] | None) -> PolicyBuild:
        """Choose the policy for `play`. Raises BadInput if it cannot be built."""
        self._spec = spec
        first, deadline = self._replayers[0], time.monotonic() + self._seconds
        build = self._with_second_try(first, lambda _: self._load(first, deadline))
        self._drawn = spec is None and build.has_cameras
        return build

    def play(self, replay: Replay | None, errors: Mapping[str, int]) -> list[PlayedEpisode]:
        """Every episode: from `replay` while the loaded policy is asked, or without one by that policy."""
        if self._drawn:
            try:
                return self._play(replay, errors)
            except Unverifiable as error:  # drawing may have crashed or passed a limit
                _log.info("Trying once more without images, after this: %s", printable(str(error)))
            self.load(None)
            self._drawn = False
        return self._play(replay, errors)

    def _play(self, replay: Replay | None, errors: Mapping[str, int]) -> list[PlayedEpisode]:
        blocks = self._replayers[0].blocks
        stage = "alone" if replay is None else "asked" if self._spec else "replayed"
        done = {number: fields for number in range(len(blocks)) if (fields := self._store.get(stage, number))}
        todo: dict[str, deque[int]] = {}
        for number, keys in enumerate(blocks):
            if number not in done:
                todo.setdefault(task_of(keys[0]), deque()).append(number)
        deadline, over = time.monotonic() + self._seconds, threading.Event()
        tasks: dict[Replayer, str] = {}

        def next_block(replayer: Replayer) -> int | None:
            with self._lock:
                if over.is_set() or not todo or not self._budget.take():
                    return None
                if tasks.get(replayer) not in todo:  # building a scene is slow, so each keeps to a task
                    tasks[replayer] = min(todo, key=lambda task: task in tasks.values())
                number = todo[tasks[replayer]].popleft()
                if not todo[tasks[replayer]]:
                    del todo[tasks[replayer]]
                return number

        def play_block(replayer: Replayer, number: int, restarted: bool) -> list[Any]:
            try:
                if restarted:
                    self._load(replayer, deadline)
            except BadInput as error:  # it could be built a moment ago
                raise PolicyFailed(str(error).splitlines()[0]) from None
            call = _call(number, blocks[number], replay, errors, self._drawn)
            fields = _checked(replayer.ask(deadline, *call))
            motions = (_episode(*one).motion or "" for one in fields)
            self._store.scenery.fetch(motions, partial(replayer.ask, deadline, "piece"))
            return fields

        def work(replayer: Replayer) -> None:
            if replayer is not self._replayers[0]:
                if over.wait(0 if replayer.blocks else _STARTING_SECONDS) or not todo or self._budget.spent:
                    return
                try:
                    replayer.load_policy(self._spec, deadline)
                except (BadInput, Unverifiable):  # the first one could, and goes on alone
                    return
            try:
                while (number := next_block(replayer)) is not None:
                    fields = self._with_second_try(replayer, partial(play_block, replayer, number))
                    self._store.put(stage, number, fields)
                    with self._lock:
                        done[number] = fields
                        self._progress(sum(map(len, done.values())))
            finally:
                over.set()

        self._on_all(work)
        if len(done) < len(blocks):
            raise Unfinished(sum(map(len, done.values())))
        return [_episode(*fields) for number in sorted(done) for fields in done[number]]

    def _load(self, replayer: Replayer, deadline: float) -> PolicyBuild:
        try:
            return replayer.load_policy(self._spec, deadline)
        except BadInput as error:
            if kind_of(error) in DEATHS:
                raise PolicyFailed(str(error).splitlines()[0]) from None
            raise

    def _with_second_try(self, replayer: Replayer, attempt: Callable[[bool], _T]) -> _T:
        """One failure is no verdict. `attempt` is told whether the replayer's process was ended for it."""
        try:
            return attempt(False)
        except (PolicyFailed, Unverifiable) as error:
            if self._interrupted or isinstance(error, OverLimit) or not replayer.blocks:
                raise
            _log.info("Trying once more, after this: %s", printable(str(error)))
        replayer.close()
        return attempt(True)

    def _on_all(self, work: Callable[[Replayer], None]) -> None:
        first, *others = self._replayers
        with ThreadPoolExecutor(len(others) or 1) as threads:
            futures = [threads.submit(work, replayer) for replayer in others]
            try:
                work(first)
                for future in as_completed(futures):
                    future.result()
            except KeyboardInterrupt:
                self._interrupted = True
                for replayer in others:
                    replayer.close(gently=False)
                raise


def _call(
    number: int, keys: list[str], replay: Replay | None, errors: Mapping[str, int], drawn: bool
) -> list[Any]:
    ended = {key: errors[key] for key in keys if key in errors}
    if replay is None:
        return ["run", number, ended]
    return ["replay", number, {key: replay[key] for key in keys}, ended, drawn]


def _checked(block: list[Any]) -> list[Any]:
    """A block that says nothing about its card is not kept."""
    for episode in (_episode(*fields) for fields in block):
        if episode.failure:
            raise PolicyFailed(episode.failure)
        if episode.record.status == "infra_invalid":
            cause = (episode.record.error or "?").splitlines()[-1]
            raise Unverifiable(f"the simulator faulted in {episode.record.key} ({cause:.300})")
    return block


def _episode(record: list[Any], motion: str | None, departure: Any, failure: str | None) -> PlayedEpisode:
    return PlayedEpisode(Record(*record), motion, departure and Departure(*departure), failure)
