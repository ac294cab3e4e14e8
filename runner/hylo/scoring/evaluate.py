"""Scoring a policy while it is being trained."""

import atexit
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.catalogue.rerun import why_not_rerun
from hylo.core.environment import episode_key, task_of
from hylo.core.errors import BadArgument
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.nested import texts
from hylo.core.plugins import Spec
from hylo.core.record import OUTCOMES, Record
from hylo.core.refs import named_sources
from hylo.core.sources import Origin, is_installed
from hylo.core.witness import Witness
from hylo.engine.caller import process_restored
from hylo.engine.job import Job
from hylo.runtimes.profile import read_profile
from hylo.scoring.execution import Execution
from hylo.scoring.session import Session, lean_job
from hylo.scoring.splits import practice_split
from hylo.stats.intervals import success_ci95

MAX_KEPT = 8  # protocols whose simulators stay loaded: a base and its variants


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. An unscored episode counts as unsolved, as on a board.

    Args:
        protocol: the protocol's name.
        split: the split that was played.
        success_mean: the success rate, from 0 to 1. None if the protocol has only a score.
        success_ci95: its 95% confidence interval (Wilson's).
        score_mean: the mean score of the scored episodes, if the protocol has a score.
        n_unscored: the episodes that ended in an error.
        per_task: each task's success rate.
        episodes: each episode's outcome by its key: 1.0, 0.0, or None if it is unscored.
        metrics: these figures and others, such as each measure's `NAME_mean`, as one flat mapping of numbers
            for `wandb.log` or TensorBoard.
    """

    protocol: str
    split: str
    success_mean: float | None
    success_ci95: tuple[float, float] | None
    score_mean: float | None
    n_unscored: int
    per_task: dict[str, float] = field(repr=False)
    episodes: dict[str, float | None] = field(repr=False)
    metrics: dict[str, float] = field(repr=False)


@process_restored()
def evaluate(
    protocol: ProtocolLike,
    policy: Any,
    *,
    split: str = "validation",
    episodes: int | None = None,
    workers: int = 1,
) -> Evaluation:
    """Score a policy as it is now, on episodes that no board reports. Nothing is written.

    The simulators stay loaded for the next call, until `close_simulators` or an edit to their source. The
    caller's random generators, and the training mode of its modules, are as before when this returns.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, a variant's name, or a file's path.
        policy: a PyTorch module on any device, an object with `act` or `act_batch`, or a spec.
        split: any split but a held-out one.
        episodes: play the first so many seeds of each task; by default all of the split's.
        workers: how many processes play episodes. Several get a copy of the policy at each call.

    Raises:
        BadInput: if the policy does not fit the protocol, the split has held-out episodes, or episodes turn
            out to depend on earlier ones.
        InfraFault: if a simulator or a server stays out of reach, which says nothing about the policy.
    """
    execution = Execution(workers=workers)
    chosen, seeds = practice_split(load_protocol(protocol), split, episodes)
    job, policy = lean_job(chosen, seeds), read_policy(policy)
    with _kept_session(chosen, job, policy, execution) as session:
        records = {one.key: one for played in session.play(job.tasks, seeds) for one in played.records}
        if workers > 1 and not isinstance(policy, Spec):
            _check_copy(policy, session)
    return _evaluation(chosen, [records[episode_key(task.id, seed)] for task in job.tasks for seed in seeds])


def close_simulators() -> None:
    """Free the simulators and workers that `evaluate` keeps loaded. Its next call loads them afresh."""
    while kept := _kept[os.getpid()]:
        kept.popitem()[1].session.close()


def _evaluation(protocol: Protocol, records: Sequence[Record]) -> Evaluation:
    episodes = {record.key: OUTCOMES[record.status] for record in records}
    outcomes = list(episodes.values())
    rates = {key: outcome or 0.0 for key, outcome in episodes.items()} if protocol.has_success else {}
    scores = {record.key: record.score for record in records if record.score is not None}
    interval = success_ci95(outcomes.count(1), len(rates)) if rates else None
    realtime = protocol.timing.mode == "realtime"
    figures = {
        "success_mean": fmean(rates.values()) if rates else None,
        "success_ci95_low": interval and interval[0],
        "success_ci95_high": interval and interval[1],
        "score_mean": fmean(scores.values()) if scores else None,
        "steps_mean": fmean(record.steps for record in records),
        "safety_interventions_mean": fmean(record.interventions for record in records),
        "holds_mean": fmean(record.holds for record in records) if realtime else None,
        "n_episodes": len(records),
        "n_unscored": outcomes.count(None),
    }
    metrics = {name: value for name, value in figures.items() if value is not None}
    measured = defaultdict(list)
    for record in records:
        for name, value in (record.measures or {}).items():
            measured[f"{name}_mean"].append(value)
    metrics |= {name: fmean(each) for name, each in measured.items() if name not in figures}
    for name, values in (("success", rates), ("score", scores)):
        metrics |= {f"{name}/{task}": mean for task, mean in _task_means(values).items()}
    return Evaluation(
        protocol=protocol.name,
        split=protocol.benchmark.split,
        success_mean=metrics.get("success_mean"),
        success_ci95=interval,
        score_mean=metrics.get("score_mean"),
        n_unscored=outcomes.count(None),
        per_task=_task_means(rates),
        episodes=episodes,
        metrics=metrics,
    )


def _task_means(values: Mapping[str, float]) -> dict[str, float]:
    tasks = defaultdict(list)
    for key, value in values.items():
        tasks[task_of(key)].append(value)
    return {task: fmean(own) for task, own in tasks.items()}


class _Kept(NamedTuple):
    session: Session
    shipped: Spec | None  # the built-in policy that is still loaded
    sources: list[dict[str, str]]  # of the user's code that the protocol names


# By process, since a fork must leave its parent's alone. The latest used comes last.
_kept: dict[int, dict[str, _Kept]] = defaultdict(dict)


@atexit.register
def _close_at_exit() -> None:
    for one in _kept[os.getpid()].values():
        one.session.close(gently=False)  # the threads that talk to workers are gone by now


@contextmanager
def _kept_session(protocol: Protocol, job: Job, policy: Any, execution: Execution) -> Iterator[Session]:
    """The policy beside the simulators of an earlier call, if there are such. An error closes them."""
    workers = min(execution.workers or 1, len(job.tasks) * len(job.seeds))
    # A built-in policy with its shipped weights cannot change between calls, so it stays loaded too.
    shipped = policy if isinstance(policy, Spec) and not why_not_rerun(policy.model_dump()) else None
    runtimes = read_profile()["runtimes"] if protocol.env.remote else None
    key = repr((vars(job) | {"seeds": None}, workers, shipped and shipped.type, Path.cwd(), runtimes))
    given = policy if isinstance(policy, Spec) else _borrowed(policy, copied=(execution.workers or 1) > 1)
    kept = _kept[os.getpid()]
    named = texts(protocol.model_dump(include={"env", "safety", "perturb"}))
    sources = (
        list(map(named_sources, named))
        if job.own_simulator or job.own_perturbations or job.safety.guards
        else []
    )
    if key in kept and kept[key].sources != sources:
        kept.pop(key).session.close()
    earlier = kept.pop(key, None)
    with ExitStack() as on_error:
        session = earlier.session if earlier else Session(protocol, job, given, execution)
        on_error.callback(session.close)
        if earlier and not (shipped and shipped == earlier.shipped):
            session.load("policy", given)
        yield session
        if not shipped:
            session.unload(forget_modules=True)
        if other := kept.pop(key, None):  # another thread's
            other.session.close()
        kept[key] = _Kept(session, shipped, sources)
        on_error.pop_all()
    while len(kept) > MAX_KEPT:
        kept.pop(next(iter(kept))).session.close()


class _BorrowedPolicy(LoadedPolicy):
    """The caller goes on using its policy, so we never close it. No card needs its origin."""

    origin = Origin({}, {})

    def close(self) -> None:
        self.release()


def _check_copy(policy: Any, session: Session) -> None:
    """A copy lacks what was set in other modules' globals."""
    with closing(_BorrowedPolicy(policy)) as own:
        for description in session.loaded.descriptions.values():
            own.check(description)
        if Witness(own).has_changed(session.first_samples, briefly=True):
            raise BadArgument(
                "workers: the policy's copies act otherwise than it does here, as when it reads a global "
                "that this program set in another module. Use one worker, or make that an attribute of the "
                "policy"
            )


class _Pickled:
    """Becomes the object that it holds in the process that it is sent to."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._content,)


def _borrowed(policy: Any, copied: bool) -> Any:
    borrowed = _BorrowedPolicy(policy)
    if not copied:
        return borrowed
    import cloudpickle

    with ExitStack() as stack:
        # Imported afresh in a worker, the policy's own module would not hold today's values in its globals.
        module = sys.modules.get(type(policy).__module__)
        file, by_value = getattr(module, "__file__", None), cloudpickle.list_registry_pickle_by_value()
        if module and file and not is_installed(Path(file)) and module.__name__ not in by_value:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return _Pickled(cloudpickle.dumps(borrowed))
        except Exception as error:
            raise BadArgument(
                f"workers: the policy cannot be copied to other processes ({error}). Use one worker, or take "
                "that part out of the policy"
            ) from None
