"""Playing a drawn round: each sealed entry runs on the fresh episodes, and its result is recorded."""

import logging
import os
import time
from contextlib import chdir, closing
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import Listed
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.rerun import inner_traits, play_seconds
from hylo.catalogue.round import Result, SealedEntry, open_round, read_round
from hylo.core.errors import (
    DEATHS,
    BadArgument,
    BadInput,
    CannotResume,
    PolicyFault,
    RunFailed,
    RunStopped,
    Unsound,
    listed,
)
from hylo.core.faults import shown
from hylo.core.files import exclusive
from hylo.core.record import OUTCOMES
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.engine.runner import FailingPolicy
from hylo.engine.simulator import LoadedEnvironment
from hylo.results.leaderboard import group_boards
from hylo.results.rounds import RoundReport
from hylo.results.shapes import RoundResult
from hylo.runtimes.sandbox import why_no_sandbox
from hylo.scoring.execution import Execution
from hylo.scoring.run import resumable, run_protocol, write_card
from hylo.scoring.session import Progress, Session
from hylo.store.models import read_model
from hylo.store.replay import attach_replay
from hylo.store.rounds import board_cards, committed_rounds, why_too_late
from hylo.store.runfolder import RunFolder

_HERE = Path()
_MAX_TRIES = 3  # of one entry, in one go
_log = logging.getLogger(__name__)


def play_round(
    round: str | os.PathLike[str],
    *,
    workers: int | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> RoundResult:
    """Score each entry of a drawn round that has no result yet, and test which ones dropped.

    Models run in the sandbox. One that fails twice in the same episodes loses those. An entry that this
    machine cannot run is logged, and left for a later call.

    Args:
        round: the round's file.
        workers: how many processes play an entry's episodes.
        time_limit: seconds after which a model loses the episodes that it has left; by default `verify`'s.
        progress: called with the number of an entry's episodes done, and their total.

    Returns:
        What `hylo bench round play` prints: the `round`, its `board` and its `entries`. Each has `policy`,
        `public`, `fresh` (None if it is not played), `p_drop` and `dropped`.
    """
    if time_limit is not None and not time_limit > 0:
        raise BadArgument(f"time_limit must be above 0, not {time_limit}")
    Execution(workers=workers)
    path, sealed = open_round(round)
    root, name = path.parent.parent, shown(path)
    board = _board(path, catalogue := Catalogue(root))
    seconds = time_limit or play_seconds(board.protocol, sum(board.episodes.limits.values()))
    with chdir(root), exclusive(root / "runs" / f".{path.stem}.lock", f"{name} is being played already"):
        scorer = _EntryScorer(board.protocol, workers, seconds, progress)
        # Built-in policies first: no stranger decides how long they take.
        for entry in sorted(sealed.entries, key=lambda entry: entry.model is not None):
            if entry.policy in (sealed := read_round(path)).results:
                continue
            if board.retired:
                raise BadInput(f"{name}: its protocol is retired, so its board takes no new cards")
            _log.info("Playing %s", printable(entry.policy))
            try:
                result = scorer.result(entry)
            except _NotItsFault as why:
                _log.warning("%s is not played: %s", printable(entry.policy), why)
            else:
                (sealed := sealed.grown(results=sealed.results | {entry.policy: result})).save(path)
    boards = group_boards(board_cards(root, board.board), catalogue)
    report = RoundReport(path, sealed, boards[0] if boards else None)
    return {"round": name, "board": sealed.name, "entries": [entry.as_json() for entry in report.entries]}


def _board(path: Path, catalogue: Catalogue) -> Listed:
    sealed, history = catalogue.rounds[path], committed_rounds(path.parent.parent)
    if sealed.beacon is None:
        raise BadInput(f"{shown(path)}: this round is not drawn yet; run `hylo bench round draw` first")
    if history is not None and (late := why_too_late(sealed, history.get(path, []), time.time())):
        raise BadInput(f"{shown(path)}: {late}. Seal another round")
    if (board := catalogue.board_of_round(path)) is None:
        raise BadInput(
            "{}: {}, version {}, with the digest {} is no protocol here".format(shown(path), *sealed.public)
        )
    return board


class _OutOfTime(Exception):
    pass


class _NotItsFault(Exception):
    """The entry stays unplayed."""


class _Try(NamedTuple):
    """One run of an entry. It has a card, or else a `failure` that cost it every episode."""

    errors: dict[str, str]  # their causes, by episode; by "" if the policy could not be loaded
    stored: tuple[Scorecard, Path] | None = None
    failure: str = ""
    # A failure to load, or a death of the policy's process: only a stranger's model can be blamed for these.
    crash: str | None = None

    def discard(self) -> None:
        if self.stored:
            self.stored[1].unlink()


class _EntryScorer:
    """Works in the repository's top folder, so that no card names a path of this machine."""

    def __init__(
        self, protocol: Protocol, workers: int | None, seconds: float, progress: Progress | None
    ) -> None:
        self._protocol, self._workers, self._seconds, self._progress = protocol, workers, seconds, progress

    def result(self, entry: SealedEntry) -> Result:
        """A result is for good, so an entry loses only what is its own fault."""
        if entry.model:
            try:
                read_model(Path(entry.model))
            except BadInput as error:
                raise _NotItsFault(error) from None
            if why := why_no_sandbox():
                raise _NotItsFault(f"there is no sandbox for its model here ({why})")
        failed_before: set[str] = set()
        for number in range(_MAX_TRIES):
            began, latest = time.monotonic(), self._try(entry, resume=number == 0)
            out_of_time = entry.model and time.monotonic() - began > self._seconds
            if out_of_time or latest.errors.keys() <= failed_before:
                return self._result(entry, latest)
            latest.discard()
            failed_before |= latest.errors.keys()
            cause = _first_line(next(iter(latest.errors.values())))
            _log.info("%s met an error that has yet to repeat: %s", printable(entry.policy), cause)
        raise _NotItsFault(f"its errors did not repeat in {_MAX_TRIES} tries, so this machine may cause them")

    def _try(self, entry: SealedEntry, resume: bool) -> _Try:
        try:
            stored, failure = self._run(entry, resume), ""
        except BadArgument:
            raise
        except (RunStopped, Unsound) as error:
            raise _NotItsFault(error) from None
        except RunFailed:
            stored, failure = None, "every episode ended in an error"
        except BadInput as error:
            with closing(LoadedEnvironment(self._protocol.job())):  # which raises if the fault is its own
                pass
            return _Try({"": str(error)}, failure=str(error), crash=str(error))
        unscored = [record for record in self._latest(entry).records() if OUTCOMES[record.status] is None]
        errors = {record.key: record.error or "?" for record in unscored}
        death = next((record.error for record in unscored if record.fault in DEATHS), None)
        found = _Try(errors, stored, failure and f"{failure}: {unscored[0].error}", death)
        if broken := [record.key for record in unscored if record.status == "infra_invalid"]:
            found.discard()
            raise _NotItsFault(
                f"the simulator failed in {listed(broken, 3)}: {_first_line(errors[broken[0]])}"
            )
        return found

    def _result(self, entry: SealedEntry, final: _Try) -> Result:
        if final.crash is not None and not entry.model:
            final.discard()
            raise _NotItsFault(_first_line(final.crash))
        if final.stored is None:
            failure = _first_line(final.failure)
            _log.warning("%s loses all its episodes: %s", printable(entry.policy), failure)
            return Result(solved=0, failure=failure[:500])
        card, path = final.stored
        if not entry.ran(card):
            final.discard()
            raise _NotItsFault("this hylo-bench ships other weights than those that were sealed")
        if inner_traits(entry.agent).weights_param:  # a network's rounding differs between processors
            try:
                attach_replay(path)
            except BadInput as error:
                _log.warning("%s", error)
        return Result.of(card)

    def _run(self, entry: SealedEntry, resume: bool) -> tuple[Scorecard, Path]:
        limit = self._seconds if entry.model else None
        deadline = None

        def watch(done: int, total: int) -> None:
            nonlocal deadline
            if self._progress:
                self._progress(done, total)
            if limit and done < total:
                deadline = deadline or time.monotonic() + limit
                if time.monotonic() > deadline:
                    raise _OutOfTime

        def run(resume: bool) -> tuple[Scorecard, Path]:
            return run_protocol(
                self._protocol,
                entry.spec,
                entry.policy,
                method=entry.method.id if entry.method else None,
                training_seed=entry.method.training_seed if entry.method else None,
                resume=resume,
                execution=Execution(workers=self._workers, episode_timeout=limit),
                progress=watch,
            )

        try:
            try:
                return run(resume)
            except CannotResume:  # as after an upgrade, which only costs the time
                return run(resume=False)
        except _OutOfTime:
            return self._forfeit(self._latest(entry))

    def _forfeit(self, run: RunFolder) -> tuple[Scorecard, Path]:
        """End each episode that a run has left as an error."""
        absent = FailingPolicy(PolicyFault(f"the model used up its {self._seconds:g} s"))
        job = self._protocol.job()
        with Session(self._protocol, job, absent, Execution(workers=1)) as session, resumable(run):
            session.complete(run)
        return write_card(run, _HERE)

    def _latest(self, entry: SealedEntry) -> RunFolder:
        runs = (RunFolder.open(file.parent) for file in Path("runs").glob("*/manifest.json"))
        ours = (self._protocol.digest, entry.policy)
        same = (run for run in runs if (run.manifest.protocol_digest, run.manifest.policy) == ours)
        return max(same, key=lambda run: run.manifest.created_at)


def _first_line(cause: str) -> str:
    """As a round's file may hold it, with no folder of this machine."""
    return printable(cause.partition("\n")[0].replace(f"{Path.cwd()}/", ""))
