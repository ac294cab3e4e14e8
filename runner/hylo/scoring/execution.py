"""Where a run's blocks are played. Nothing here can change a result."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from hylo.catalogue.protocol import MAX_WORKERS, Protocol
from hylo.core.errors import BadArgument, BadInput, unknown
from hylo.core.nested import texts
from hylo.core.plugins import Spec, is_builtin, policy_traits, traits_of
from hylo.engine.job import Job
from hylo.engine.pool import Pool
from hylo.engine.workers import InlineWorker, Worker

EXECUTORS = ("local", "ray")

_FAST_EPISODES = 1000  # a fast policy and simulator finish these before worker processes are up


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where a run's episodes are played. Nothing here can change a result.

    Args:
        workers: how many processes; by default the protocol's `workers`.
        episode_timeout: the seconds after which a block of episodes ends as `error`.
        executor: `local` or `ray`.
        address: the Ray cluster. Without it, Ray starts on this machine.
        cpus_per_worker: the CPUs that Ray reserves for a worker; by default 1.
        gpus_per_worker: the GPUs that Ray reserves for a worker; by default none.
        isolated: true keeps your own code in a worker process even with one worker, so that a crash costs
            one block and not this process. The command line does so by default.
    """

    workers: int | None = None
    episode_timeout: float | None = None
    executor: str = "local"
    address: str | None = None
    cpus_per_worker: float | None = None
    gpus_per_worker: float | None = None
    isolated: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise BadArgument(f"workers must lie between 1 and {MAX_WORKERS}, not {self.workers}")
        if self.episode_timeout is not None and not self.episode_timeout > 0:
            raise BadArgument(f"episode_timeout must be above 0 seconds, not {self.episode_timeout}")
        if self.executor not in EXECUTORS:
            raise BadInput(unknown("executor", self.executor, EXECUTORS))
        for name in ("address", "cpus_per_worker", "gpus_per_worker"):
            if (value := getattr(self, name)) is None:
                continue
            if name != "address" and not value >= 0:
                raise BadArgument(f"{name} cannot be negative")
            if self.executor != "ray":
                raise BadArgument(f"{name} applies only to the executor `ray`; choose that, or leave it out")


def with_workers(execution: Execution | None, workers: int | None) -> Execution:
    """For functions whose `workers` is short for `Execution(workers=...)`."""
    execution = execution or Execution()
    return execution if workers is None else replace(execution, workers=workers)


def open_pool(
    stack: ExitStack, execution: Execution, protocol: Protocol, job: Job, policy: Any, apart: bool
) -> Pool:
    """A pool of the cheapest workers that will do, which `stack` closes. `apart` is as for `Session`."""
    episodes = len(job.tasks) * len(job.seeds)
    workers = execution.workers or protocol.workers
    fast = (
        isinstance(policy, Spec)
        and policy_traits(policy.type).fast
        and traits_of("environment", job.env.type).fast
    )
    alone = workers == 1 or (fast and episodes <= _FAST_EPISODES)
    own_simulator_here = job.own_simulator and job.env.type != "remote"
    separate = (execution.isolated and own_simulator_here) or (
        (apart or execution.isolated) and _names_own_code(policy)
    )
    make_worker: Callable[[], Worker]
    if execution.executor == "ray":
        from hylo.engine.ray_worker import ray_workers

        make_worker = stack.enter_context(
            ray_workers(execution.address, execution.cpus_per_worker, execution.gpus_per_worker)
        )
    elif alone and execution.episode_timeout is None and not separate:
        make_worker, workers = InlineWorker, 1
    else:
        from hylo.engine.process_worker import ProcessWorker

        make_worker = ProcessWorker
    pool = Pool(job, policy, make_worker, min(workers, episodes), execution.episode_timeout)
    stack.callback(pool.close)
    return pool


def _names_own_code(policy: Any) -> bool:
    if not isinstance(policy, Spec) or policy.type == "remote":  # which has a process of its own
        return False
    return not is_builtin("policy", policy.type) or any(
        ":" in text and "://" not in text for text in texts(policy.params)
    )
