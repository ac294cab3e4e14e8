"""Scoring a policy under each protocol of a suite."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus, ListedSuite
from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy, without_runtime
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.suites import find_suite, suite_boards
from hylo.core.errors import BadInput, listed
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.run import Request, score
from hylo.scoring.session import Progress
from hylo.scoring.splits import own_board_on
from hylo.store.cards import method_fields
from hylo.store.runfolder import Manifest, RunFolder

_log = logging.getLogger(__name__)


@process_restored()
def run_suite(
    suite: str | os.PathLike[str],
    policy: Any,
    name: str,
    out: str | os.PathLike[str] = ".",
    *,
    split: str | None = None,
    episodes: int | None = None,
    tasks: Sequence[str] = (),
    workers: int | None = None,
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
    resume: bool = False,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> list[tuple[Scorecard, Path]]:
    """Score a policy under each protocol of a suite in turn, and write each scorecard as soon as it is ready.

    Args:
        suite: a suite's name, or its file. Its imported boards cannot be run, and are passed over.
        policy: a spec (a type, JSON text, a mapping or a file), or an object with `act` or `act_batch`.
        name: the policy's name on the boards.
        out: the folder that gets `runs/` and `scorecards/`.
        split: as for `run_protocol`.
        episodes: as for `run_protocol`.
        tasks: as for `run_protocol`.
        workers: how many processes play episodes; short for `Execution(workers=...)`.
        notes: text for the cards.
        method: the recipe that this checkpoint comes from. Tables give a method one row.
        training_seed: which of the method's training runs made this checkpoint.
        resume: go on with this name's latest runs in `out`, and play only what they lack.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total over the suite.

    Returns:
        For each protocol, its card and the path that it was written to.
    """
    whole = suite_protocols(find_suite(suite, Catalogue.around()))
    protocols = [own_board_on(one, split, episodes, tasks) for one in whole]
    labels = {"notes": notes, "method": method, "training_seed": training_seed}
    options: dict[str, Any] = {"execution": with_workers(execution, workers), **labels}
    return list(run_each(protocols, policy, name, Path(out), resume=resume, progress=progress, **options))


def suite_protocols(suite: ListedSuite) -> list[Protocol]:
    """What there is to run. Any fault shows here, and not after the hours of the first protocol."""
    catalogue, label = Catalogue.around(), f"the suite {suite.suite.name}"
    if suite.status is BoardStatus.RETIRED:
        raise BadInput(f"{label} is retired. `hylo bench table --suite` still shows it")
    if suite.protocols:
        return [
            load_protocol(one.name) if (named := catalogue.named(one.name)) and named[1] == one else one
            for one in suite.protocols
        ]
    protocols, foreign = [], []
    for board in suite_boards(suite, catalogue):
        if (found := catalogue.find(board)) is None:
            foreign.append(board[0])
        elif found.retired or found.path is None:
            raise BadInput(
                f"{label} has version {board[1]} of {board[0]}, which is retired or was edited. "
                "Give the suite a new version, and run `hylo bench lock`"
            )
        elif (named := catalogue.named(board[0])) and named[1].board == board:
            protocols.append(load_protocol(board[0]))
        else:
            _log.info("%s", printable(f"Running the {board[0]} of {label}: version {board[1]}, {board[2]}."))
            protocols.append(found.protocol)
    if not protocols:
        raise BadInput(f"{label} has no protocol to run: its boards are imported, or not known here")
    if foreign:
        _log.warning("Not run, since no protocol here has these boards: %s", printable(listed(foreign)))
    return protocols


def run_each(
    protocols: Sequence[Protocol],
    policy: Any,
    name: str,
    out: Path,
    *,
    resume: bool,
    progress: Progress | None,
    execution: Execution,
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
) -> Iterator[tuple[Scorecard, Path]]:
    """`run_protocol` for one protocol after another. It stops if the policy's files change in between."""
    policy, labels = read_policy(policy), method_fields(method, training_seed)
    sizes = [len(job.tasks) * len(job.seeds) for job in map(Protocol.job, protocols)]
    first: RunFolder | None = None
    for place, protocol in enumerate(protocols):

        def report(done: int, _: int, before: int = sum(sizes[:place])) -> None:
            if progress:
                progress(before + done, sum(sizes))

        _log.info("%s (%d of %d)", printable(protocol.name), place + 1, len(protocols))
        go_on = resume and not (first and _is_left_over(protocol, first.manifest, out))
        request = Request(protocol, policy, name, out, None, notes, labels, go_on, first)
        with process_restored():
            card, path = score(request, execution, report)
        first = first or RunFolder.open(out / str(card.run_dir))
        if card.method:  # a resumed run keeps its labels, and the rest of the suite needs the same
            labels = method_fields(card.method.id, card.method.training_seed)
        yield card, path


def _is_left_over(protocol: Protocol, first: Manifest, out: Path) -> bool:
    """Whether the suite stopped before this protocol, whose latest run is an older one of something else."""

    def made_by(run: Manifest) -> tuple[Any, ...]:
        return without_runtime(run.agent), run.artifacts, run.code.get("method")

    latest = RunFolder.latest(out, first.model_copy(update={"protocol": protocol.measured()}))
    if latest is None or latest.manifest.created_at > first.created_at:
        return False
    return (
        bool(latest.manifest.moved_packages(first))
        or made_by(latest.manifest) != made_by(first)
        or latest.manifest.protocol_digest != protocol.digest
    )
