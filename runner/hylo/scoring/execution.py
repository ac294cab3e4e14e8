"""Where a run's blocks are played. Nothing here can change a result."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from hylo.catalogue.protocol import MAX_WORKERS, Protocol
from hylo.core.errors import BadInput, unknown
from hylo.core.nested import texts
from hylo.core.plugins import Spec, is_builtin, policy_traits, traits_of
from hylo.engine.pool import Pool
from hylo.engine.runner import Job
from hylo.engine.workers import InlineWorker, Worker

EXECUTORS = ("local", "ray")

_FAST_EPISODES = 1000  # a fast policy and simulator finish these before worker processes are up


@dataclass(frozen=True, kw_only=True)
class Execution:
    """`workers` defaults to the protocol's. The last three apply to the executor `ray`."""

    workers: int | None = None
    episode_timeout: float | None = None
    executor: str = "local"
    address: str | None = None
    cpus_per_worker: float | None = None
    gpus_per_worker: float | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise BadInput(f"--workers must lie between 1 and {MAX_WORKERS}, not {self.workers}")
        if self.episode_timeout is not None and not self.episode_timeout > 0:
            raise BadInput(f"--episode-timeout must be above 0 seconds, not {self.episode_timeout}")
        if not all(count is None or count >= 0 for count in (self.cpus_per_worker, self.gpus_per_worker)):
            raise BadInput("--cpus-per-worker and --gpus-per-worker cannot be negative")
        if self.executor not in EXECUTORS:
            raise BadInput(unknown("executor", self.executor, EXECUTORS))
        if (
            self.executor != "ray"
            and (self.address, self.cpus_per_worker, self.gpus_per_worker) != (None,) * 3
        ):
            raise BadInput("--address, --cpus-per-worker and --gpus-per-worker need --executor ray")

    @contextmanager
    def pool(self, protocol: Protocol, job: Job, policy: Any, *, apart: bool = False) -> Iterator[Pool]:
        """`apart` keeps a user's code out of this process, where it would share modules with another's."""
        episodes = len(job.tasks) * len(job.seeds)
        workers = self.workers or protocol.workers
        fast = (
            isinstance(policy, Spec)
            and policy_traits(policy.type).fast
            and traits_of("environment", job.env.type).fast
        )
        alone = workers == 1 or (fast and episodes <= _FAST_EPISODES)
        make_worker: Callable[[], Worker]
        with ExitStack() as stack:
            if self.executor == "ray":
                from hylo.engine.cluster import ray_workers

                make_worker = stack.enter_context(
                    ray_workers(self.address, self.cpus_per_worker, self.gpus_per_worker)
                )
            elif alone and self.episode_timeout is None and not (apart and _names_own_code(policy)):
                make_worker, workers = InlineWorker, 1
            else:
                from hylo.engine.process_worker import ProcessWorker

                make_worker = ProcessWorker
            yield stack.enter_context(
                Pool(job, policy, make_worker, min(workers, episodes), self.episode_timeout)
            )


def _names_own_code(policy: Any) -> bool:
    if not isinstance(policy, Spec):
        return False
    return not is_builtin("policy", policy.type) or any(":" in text for text in texts(policy.params))
