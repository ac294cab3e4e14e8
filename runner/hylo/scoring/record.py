"""Recording demonstrations, for imitation learning."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import public_agent, read_policy
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.catalogue.variants import episode_levels
from hylo.core.build import build_id
from hylo.core.environment import Arrays, Description, episode_key, task_of
from hylo.core.errors import BadArgument, BadInput, InfraFault, RunStopped, Unsound, listed
from hylo.core.record import Record
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.engine.trace import is_whole
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.record_lerobot import LeRobotWriter
from hylo.scoring.session import Progress, Session, lean_job
from hylo.scoring.splits import practice_split
from hylo.store.demonstrations import (
    DemonstrationFolder,
    Format,
    Index,
    Keep,
    Logged,
    check_free,
    episode_file,
    save_episode,
)
from hylo.store.samples import read_samples, save_samples

_BLOCK_IMAGE_BYTES = 2**26  # fewer episodes are played side by side if their images could take more

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """What a folder of demonstrations holds, after `record`.

    Args:
        out: the folder.
        format: `npz` or `lerobot`.
        protocol: the protocol's name.
        split: the split that was played.
        n_episodes: the episodes that were played.
        n_solved: those that the policy solved.
        n_unscored: those that ended in an error.
        n_kept: those that were saved.
        n_steps: the steps of those.
        per_task: how many were saved of each task.
    """

    out: Path
    format: Format
    protocol: str
    split: str
    n_episodes: int
    n_solved: int
    n_unscored: int
    n_kept: int
    n_steps: int
    per_task: dict[str, int]


@process_restored()
def record(
    protocol: ProtocolLike,
    policy: Any,
    out: str | os.PathLike[str],
    *,
    split: str = "train",
    episodes: int | None = None,
    format: Format = "npz",
    keep: Keep = "solved",
    resume: bool = False,
    workers: int | None = None,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> Recording:
    """Save demonstrations: for each step, what the policy was shown and the action that it chose.

    Called again with the same folder, it plays only the episodes that are missing, provided that the policy
    still gives the actions that it gave there.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, a variant's name, or a file's path.
        policy: the demonstrator, as `run_protocol` takes it.
        out: the folder for the demonstrations.
        split: any split but a held-out one.
        episodes: play the first so many seeds of each task; by default all of the split's.
        format: `npz` for a file for each episode, or `lerobot` for a LeRobot dataset.
        keep: `solved`, or `all` for the unsolved episodes too. A protocol with only a score keeps all.
        resume: go on in the folder even with a policy that does not repeat itself, such as one that samples.
        workers: how many processes play episodes; short for `Execution(workers=...)`.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total. For `lerobot` it then starts
            again, for the episodes that are added to the dataset.

    Raises:
        BadInput: before anything runs, if an argument cannot be used or the split has held-out episodes.
        RunStopped: if it stopped early. What finished is saved.
    """
    for name, value, kind in (("format", format, Format), ("keep", keep, Keep)):
        if value not in get_args(kind):
            raise BadArgument(f"{name} must be {' or '.join(get_args(kind))}, not {value!r}")
    protocol, policy, path = load_protocol(protocol), read_policy(policy), Path(out)
    chosen, seeds = practice_split(protocol, split, episodes)
    check_free(path)
    keep = keep if protocol.has_success else "all"
    job, execution = lean_job(chosen, seeds, images=True), with_workers(execution, workers)
    report = progress or (lambda *_: None)
    with ExitStack() as stack:
        writer = stack.enter_context(LeRobotWriter(path)) if format == "lerobot" else None
        session = stack.enter_context(Session(chosen, job, policy, execution, fingerprinted=True))
        session.refuse_guesses(seeds)
        descriptions = session.loaded.descriptions
        _check_names(descriptions)
        if writer:
            writer.check(descriptions)
        index = _index(protocol, session, format=format, keep=keep, agent=public_agent(policy))
        folder = stack.enter_context(DemonstrationFolder.claimed(path, index))
        files = _EpisodeFiles(writer.staging if writer else path, index.tasks)
        if folder.log and session.loaded.opaque:
            _check_same_policy(session, folder, resume)
        try:
            _forget_missing(folder, files, writer.n_episodes() if writer else 0)
            with _discarded_if_unsound(folder, files):
                lost = _play(session, folder, files, keep, report)
            session.close()
            stored = writer.n_episodes() if writer else 0
            waiting = _put_in_order(folder, files, stored)
            if writer:
                writer.add(
                    [(files.of(one.key), one) for one in waiting], descriptions[job.tasks[0].id], report
                )
        except (OSError, InfraFault) as error:
            raise RunStopped(f"The recording stopped early: {error}\nWhat finished is in {path}.") from None
    if lost:
        raise RunStopped(f"{lost} episode(s) met an infrastructure fault. The others are in {path}.")
    return _summary(folder, index)


class _EpisodeFiles(NamedTuple):
    folder: Path
    tasks: list[str]

    def place(self, key: str) -> tuple[int, int]:
        return self.tasks.index(task_of(key)), int(key.rpartition("#")[2])

    def of(self, key: str) -> Path:
        return self.folder / episode_file(key, self.tasks)


def _check_names(descriptions: Mapping[str, Description]) -> None:
    for task, described in descriptions.items():
        names = Counter(["actions", *described.state, *described.cameras])
        if twice := [name for name, times in names.items() if times > 1]:
            raise BadInput(
                f"{task}: two of its arrays would be saved as {twice[0]}; rename that state or camera"
            )


def _index(protocol: Protocol, session: Session, **fields: Any) -> Index:
    loaded = session.loaded
    return Index(
        protocol=protocol.measured(),
        protocol_digest=protocol.digest,
        split=session.protocol.benchmark.split,
        tasks=[task.id for task in session.job.tasks],
        artifacts=session.named_hashes | loaded.artifacts,
        sources=loaded.sources,
        packages=loaded.packages,
        build=build_id(),
        server=loaded.server,
        behaviour=loaded.behaviour,
        **fields,
    )


def _check_same_policy(session: Session, folder: DemonstrationFolder, resume: bool) -> None:
    samples, advice = read_samples(folder.samples), "Name another folder, or delete it"
    if session.repeats(samples):
        return
    if session.contradicts(samples):
        raise BadArgument(f"out {folder.path}: its demonstrations differ in the policy's actions. {advice}")
    if not resume:
        raise BadArgument(
            f"out {folder.path}: nothing shows that its demonstrations are of this policy, as when a policy "
            f"samples. If they are, give --resume. Else: {advice.lower()}"
        )


@contextmanager
def _discarded_if_unsound(folder: DemonstrationFolder, files: _EpisodeFiles) -> Iterator[None]:
    sound = list(folder.log)
    try:
        yield
    except Unsound:
        spoiled = folder.log[len(sound) :]
        folder.rewrite(sound)
        for entry in spoiled:
            files.of(entry.key).unlink(missing_ok=True)
        raise


def _waiting(folder: DemonstrationFolder, stored: int) -> list[Logged]:
    """The episodes that should have a file. The first `stored` that were kept are in a dataset instead."""
    return [entry for entry in folder.log if entry.kept][stored:]


def _forget_missing(folder: DemonstrationFolder, files: _EpisodeFiles, stored: int) -> None:
    if gone := {entry.key for entry in _waiting(folder, stored) if not is_whole(files.of(entry.key))}:
        _log.info("The files of %d episode(s) are missing or damaged, so they are played again.", len(gone))
    # An error may have been the machine's, and no score hangs on a second try.
    folder.rewrite([entry for entry in folder.log if entry.key not in gone and entry.status != "error"])


def _put_in_order(folder: DemonstrationFolder, files: _EpisodeFiles, stored: int) -> list[Logged]:
    """By task and seed, whatever the workers did. Those in a dataset keep their places there."""
    fixed = [entry for entry in folder.log if entry.kept][:stored]
    keys = {entry.key for entry in fixed}
    others = sorted(
        (entry for entry in folder.log if entry.key not in keys), key=lambda e: files.place(e.key)
    )
    folder.rewrite(fixed + others)
    return _waiting(folder, stored)


def _play(
    session: Session, folder: DemonstrationFolder, files: _EpisodeFiles, keep: Keep, progress: Progress
) -> int:
    """Play what the folder lacks. Returns the number of episodes that stay owed."""
    job = session.job
    logged, total = {entry.key for entry in folder.log}, len(job.tasks) * len(job.seeds)
    done = sum(episode_key(task.id, seed) in logged for task in job.tasks for seed in job.seeds)
    if done:
        _log.info("Resuming: %d of the %d episodes are in %s already.", done, total, folder.path)
    progress(done, total)
    cameras = (session.loaded.descriptions[task.id].cameras for task in job.tasks)
    image_bytes = max(
        t.max_steps * sum(map(math.prod, c.values())) for t, c in zip(job.tasks, cameras, strict=True)
    )
    largest_block = max(1, _BLOCK_IMAGE_BYTES // (image_bytes or 1))
    for played in session.play(job.tasks, job.seeds, logged, largest_block):
        entries = []
        save_samples(folder.samples, played.samples)
        for one, trace in played.episodes():
            if one.status == "infra_invalid":
                continue
            kept = one.steps > 0 and (one.status == "success" or (keep == "all" and one.error is None))
            if kept:
                number, realtime = files.place(one.key)[0], job.timing.mode == "realtime"
                levels = episode_levels(session.protocol.perturb, one.key).items()
                met = {f"level.{kind}": np.full(one.steps, float(level)) for kind, level in levels}
                save_episode(files.of(one.key), met | _demonstration(one, trace, number, realtime))
            fields = {name: getattr(one, name) for name in Logged.model_fields if name != "kept"}
            entries.append(Logged(**fields, kept=kept))
        folder.add(entries)
        progress(done := done + len(entries), total)
    return total - done


def _demonstration(episode: Record, trace: Arrays, task: int, realtime: bool) -> Arrays:
    """A row for each step. The trace has one more, for where the last step led."""
    steps = episode.steps
    arrays: Arrays = {"task": np.full(steps, task), "instruction": np.full(steps, episode.instruction)}
    if realtime:
        arrays["held"] = trace["held"][:steps]
    for part in ("state.", "shown.", "images."):  # what a perturbation showed takes the true state's place
        arrays |= {name.removeprefix(part): trace[name][:steps] for name in trace if name.startswith(part)}
    return arrays | {"actions": trace["proposed"][:steps]}


def _summary(folder: DemonstrationFolder, index: Index) -> Recording:
    kept, statuses = _waiting(folder, 0), Counter(entry.status for entry in folder.log)
    per_task = dict.fromkeys(index.tasks, 0) | Counter(task_of(entry.key) for entry in kept)
    if empty := [task for task, count in per_task.items() if not count]:
        hint = " `--keep all` also keeps unsolved episodes." if index.keep == "solved" else ""
        _log.warning("There is no demonstration of %s.%s", printable(listed(empty, 3)), hint)
    return Recording(
        out=folder.path,
        format=index.format,
        protocol=index.protocol["name"],
        split=index.split,
        n_episodes=len(folder.log),
        n_solved=statuses["success"],
        n_unscored=statuses["error"],
        n_kept=len(kept),
        n_steps=sum(entry.steps for entry in kept),
        per_task=per_task,
    )
