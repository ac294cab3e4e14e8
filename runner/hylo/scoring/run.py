"""Scoring a policy under a protocol."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import (
    config_digest,
    names_home_folder,
    policy_packages,
    public_agent,
    read_policy,
)
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.core.build import build_id
from hylo.core.errors import (
    BadArgument,
    BadInput,
    CannotResume,
    InfraFault,
    RunFailed,
    RunStopped,
    Unsound,
    listed,
)
from hylo.core.files import write_atomic
from hylo.core.models import validated
from hylo.core.plugins import Spec
from hylo.core.scorecard import MethodTag, Scorecard
from hylo.core.sources import Origin, origin_of
from hylo.engine.caller import process_restored
from hylo.engine.runner import LoadReport
from hylo.scoring.anomalies import Anomalies
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.session import Progress, Session
from hylo.scoring.splits import own_board_on
from hylo.store.cards import (
    check_keeps_other_seeds,
    check_name,
    make_card,
    method_fields,
    repeated_starts,
    store_card,
)
from hylo.store.measures import measure_info
from hylo.store.provenance import describe_code
from hylo.store.runfolder import Manifest, RunFolder
from hylo.store.samples import read_samples
from hylo.store.spec_paths import from_top, python_path

MAX_SHARDS = 100_000

_log = logging.getLogger(__name__)


@process_restored()
def run_protocol(
    protocol: ProtocolLike,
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
) -> tuple[Scorecard, Path]:
    """Score a policy under a protocol, and write its scorecard.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policy: a spec (a type, JSON text, a mapping or a file), or an object with `act` or `act_batch`.
        name: the policy's name on the board.
        out: the folder that gets `runs/` and `scorecards/`.
        split: another split than the protocol's, such as `validation`. The card then goes on a board of its
            own, `PROTOCOL@SPLIT`.
        episodes: for a quick trial, play only the first so many seeds of each task, on a board of its own.
        tasks: the same for only these tasks.
        workers: how many processes play episodes; short for `Execution(workers=...)`.
        notes: text for the card.
        method: the recipe that this checkpoint comes from. Tables give a method one row.
        training_seed: which of the method's training runs made this checkpoint.
        resume: go on with this name's latest run in `out`, and play only what it lacks.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total.

    Returns:
        The card, and the path that it was written to.

    Raises:
        BadInput: before anything runs, if an argument cannot be used.
        RunFailed: if the run ends without a card.
    """
    labels = method_fields(method, training_seed)
    protocol = own_board_on(load_protocol(protocol), split, episodes, tasks)
    request = Request(protocol, read_policy(policy), name, Path(out), None, notes, labels, resume)
    return score(request, with_workers(execution, workers), progress)


@process_restored()
def run_shard(
    protocol: ProtocolLike,
    policy: Any,
    name: str,
    out: str | os.PathLike[str] = ".",
    *,
    shard: tuple[int, int],
    split: str | None = None,
    episodes: int | None = None,
    tasks: Sequence[str] = (),
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
    resume: bool = False,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> Path:
    """Play one part of a run, and write no card.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policy: a spec. An object cannot be sharded, since nothing shows that two are the same.
        name: the policy's name on the board.
        out: the folder that gets `runs/`.
        shard: (I, N) for part I of N, counted from 1.
        split: as for `run_protocol`.
        episodes: as for `run_protocol`.
        tasks: as for `run_protocol`.
        notes: text for the card.
        method: the recipe that this checkpoint comes from. Tables give a method one row.
        training_seed: which of the method's training runs made this checkpoint.
        resume: go on with this name's latest run in `out`, and play only what it lacks.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total.

    Returns:
        The shard's run folder, for `merge_runs`.
    """
    labels = method_fields(method, training_seed)
    protocol = own_board_on(load_protocol(protocol), split, episodes, tasks)
    request = Request(protocol, read_policy(policy), name, Path(out), shard, notes, labels, resume)
    with _played(request, execution or Execution(), progress) as run:
        return finish_shard(run)


def finish_shard(run: RunFolder) -> Path:
    """Write the log of a shard whose blocks are all on disk."""
    anomalies = Anomalies(run)
    deque(anomalies.watch(run.logged()), maxlen=0)
    anomalies.warn()
    return run.path


def write_card(run: RunFolder, out: Path) -> tuple[Scorecard, Path]:
    """Write the log and the card of a run whose blocks are all on disk."""
    anomalies = Anomalies(run)
    card = make_card(run.manifest, anomalies.watch(run.logged()), run.path.relative_to(out).as_posix())
    if not card.metrics["n_scored"]:
        raise RunFailed(
            f"No episode could be scored, so there is no card; the run is in {run.path}.\n"
            + anomalies.incidents()
        )
    if distinct := anomalies.distinct_starts():
        evidence = card.code["evidence"] | {"distinct_starts": distinct}
        card = card.model_copy(update={"code": card.code | {"evidence": evidence}})
        _log.warning("%s. `hylo bench doctor` tests whether the seed moves the start.", repeated_starts(card))
    if timed := run.policy_time():
        card = card.model_copy(update={"code": {"policy_time": timed} | card.code})
    card.save(run.path / "scorecard.json")
    path = store_card(card, out)
    anomalies.warn()
    return card, path


class Request(NamedTuple):
    protocol: Protocol
    policy: Any
    name: str
    out: Path
    shard: tuple[int, int] | None
    notes: str | None
    labels: dict[str, Any]  # for the card's `code`
    resume: bool
    same_policy_as: RunFolder | None = None  # an earlier run whose card shares a row with this one's


def score(request: Request, execution: Execution, progress: Progress | None) -> tuple[Scorecard, Path]:
    """Play a whole run, and write its card."""
    with _played(request, execution, progress) as run:
        return write_card(run, request.out)


@contextmanager
def _played(request: Request, execution: Execution, progress: Progress | None) -> Iterator[RunFolder]:
    check_request(request)
    protocol, out = request.protocol, request.out
    with Session(protocol, protocol.job(), request.policy, execution, fingerprinted=True) as session:
        manifest = manifest_of(request, session, session.loaded)
        if not (protocol.is_round or (request.resume and RunFolder.latest(out, manifest))):
            session.refuse_guesses(session.job.seeds)
        if other := request.same_policy_as:
            check_same_policy(other.manifest, manifest)
            if other.manifest.protocol["env"] == manifest.protocol["env"]:  # so it can answer these
                session.first_samples = read_samples(other.samples)[:1]
        with completed_run(session, manifest, out, request.resume, progress) as run:
            session.close()
            session.report_time()
            yield run


def check_request(request: Request) -> None:
    check_name(request.name)
    if (shard := request.shard) and not 1 <= shard[0] <= shard[1] <= MAX_SHARDS:
        raise BadArgument(f"shard {shard[0]}/{shard[1]}: I/N needs 1 ≤ I ≤ N ≤ {MAX_SHARDS:,}")
    if (tag := request.labels.get("method")) and not request.shard:
        check_keeps_other_seeds(request.out, request.protocol.board, request.name, MethodTag(**tag))
    if (request.resume or request.shard) and not isinstance(request.policy, Spec):
        raise BadInput("to resume or shard, give the policy as a spec: two objects cannot be told apart")


@contextmanager
def completed_run(
    session: Session, manifest: Manifest, out: Path, resume: bool, progress: Progress | None
) -> Iterator[RunFolder]:
    """A new run, or with `resume` the latest in `out`, once all its blocks are on disk. It stays claimed."""
    if earlier := resume and RunFolder.latest(out, manifest):
        _check_resumes(earlier, manifest, session)
    try:
        run = earlier or RunFolder.create(out, manifest)
    except OSError as error:
        raise BadArgument(f"out {out}: cannot write a run there ({error.strerror})") from None
    with run.claimed():
        if earlier:
            notes = run.manifest.notes if manifest.notes is None else manifest.notes
            run.save_manifest(run.manifest.joined(manifest).model_copy(update={"notes": notes}))
            _log.info("Resuming %s", run.path)
        with resumable(run):
            session.complete(run, progress)
            yield run


def check_same_policy(earlier: Manifest, manifest: Manifest) -> None:
    files = earlier.changed_artifacts(manifest)
    if files or earlier.names_another_model(manifest):
        changed = f"{listed(files)} changed on disk" if files else "The server named another model"
        raise RunFailed(
            f"{changed} after {earlier.protocol['name']} was scored, so "
            f"{manifest.protocol['name']} was not run: one row must be one policy. "
            "Score a copy that stays as it is"
        )


def manifest_of(request: Request, session: Session, loaded: LoadReport) -> Manifest:
    """`request` is of the session's protocol or of a variant, which has the same episodes."""
    protocol, agent = request.protocol, public_agent(request.policy)
    if names_home_folder(card_agent := from_top(agent)):
        _log.warning("The policy spec names a home folder, which `check` refuses. Use a relative path.")
    fields = {
        "protocol": protocol.measured(),
        "protocol_digest": protocol.digest,
        "policy": request.name,
        "agent": agent,
        "card_agent": card_agent,
        "config_digest": config_digest(protocol, request.name, card_agent),
        "code": _code(request, loaded, session.execution),
        "notes": request.notes and request.notes.encode(errors="replace").decode(),
        "created_at": time.time(),
        "shard": request.shard,
        "tasks": {task.id: task.max_steps for task in session.job.tasks},
        "seeds": list(session.job.seeds),
        "measure_info": measure_info(loaded.descriptions),
    }
    declared = {
        "artifacts": session.named_hashes | loaded.artifacts,
        "privileged": loaded.privileged,
        "block_size": loaded.block_size,
    }
    return validated(Manifest, fields | declared, "the policy")


def _code(request: Request, loaded: LoadReport, execution: Execution) -> dict[str, Any]:
    # A worker gets an object without the file that defined it.
    given = request.policy
    origin = (
        Origin(policy_packages(given), loaded.policy_files)
        if isinstance(given, Spec)
        else origin_of(type(given))
    )
    packages, files = origin.packages, [(name, found) for found, name in origin.files.items()]
    packaged = set()
    for plugin in request.protocol.plugins():
        if versions := plugin.packages():
            packages |= versions
            packaged.add(plugin.kind)
    for part, hashes in loaded.sources.items():
        if part.partition(" ")[0] not in packaged:
            files += [(name, found) for name, found in hashes.items() if name.endswith(".py")]
    code = describe_code(request.out, packages | loaded.packages, files)
    if folders := python_path(public_agent(given)):
        code["python_path"] = folders
    code |= {key: value for key in ("server", "behaviour") if (value := getattr(loaded, key))}
    if execution.address is not None:
        code["processor"] = "those of a Ray cluster"
    return code | {"build": build_id(), "sources": loaded.sources} | request.labels


def _check_resumes(earlier: RunFolder, manifest: Manifest, session: Session) -> None:
    changed = earlier.manifest.differences(manifest)
    # A run keeps its own blocks. A server's client plays a larger one in turns.
    if earlier.manifest.block_size > manifest.block_size and not session.loaded.concurrency:
        changed.append("the largest block")
    if not changed and session.contradicts(read_samples(earlier.samples)):
        changed.append("the policy's actions")
    if changed:
        raise CannotResume(
            f"{earlier.path}: cannot resume, since {' and '.join(changed)} changed. "
            "Undo the change, or leave out --resume to start afresh"
        )


@contextmanager
def resumable(run: RunFolder) -> Iterator[None]:
    try:
        yield
    except Unsound as error:
        write_atomic(run.refusal, f"{error}\n")
        raise
    except (OSError, InfraFault) as error:
        raise RunStopped(f"The run stopped early: {error}\nWhat finished is in {run.path}.") from None
