"""One worker's simulator and policy, loaded once and then asked for block after block."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from mmap import mmap
from typing import Any, NamedTuple, cast

from hylo.core.environment import Arrays, Environment, Task
from hylo.core.errors import BadInput, InfraFault
from hylo.core.plugins import Spec, build, load_policy
from hylo.core.policy import Batch, LoadedPolicy
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.engine.blocks import Block
from hylo.engine.loop import Rules, run_block
from hylo.engine.settings import Safety, Timing, Tracing
from hylo.engine.shield import Shield
from hylo.engine.trace import pack

_log = logging.getLogger(__name__)


# For each part of a protocol that is not built in, `{file name: sha256}` of its code.
Sources = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Job:
    """A protocol as the engine sees it. It can be sent to another process."""

    env: Spec
    tasks: Sequence[Task]
    seeds: Sequence[int]  # each task runs on all of them
    safety: Safety
    timing: Timing
    tracing: Tracing
    seed: int
    benchmark_sources: dict[str, str]
    label: str  # names the protocol in messages
    needs: str = ""  # what to install, said when the simulator does not start


class LoadReport(NamedTuple):
    """What is known only once the simulator and the policy are loaded. Every worker must agree on it."""

    block_size: int
    privileged: bool
    artifacts: dict[str, str]
    packages: dict[str, str]
    sources: Sources


class BlockResult(NamedTuple):
    block: Block
    records: list[Record]
    trace: bytes


class LoadedEnvironment:
    """A job's simulator and rules, ready for any policy."""

    env: Environment

    def __init__(self, job: Job) -> None:
        with ExitStack() as undo:
            try:
                self.env, own_files = build("environment", job.env)
                undo.callback(self.env.close)
                self.descriptions = {task.id: self.env.describe(task) for task in job.tasks}
            except (ValueError, InfraFault) as error:
                raise BadInput(f"{job.label}: {error}{job.needs}") from None
            try:
                self._rules = {
                    task: Rules(described, Shield(job.safety, described), job.timing, job.tracing, job.seed)
                    for task, described in self.descriptions.items()
                }
            except BadInput as error:
                raise BadInput(f"{job.label}: safety: {error}") from None
            undo.pop_all()
        for description in self.descriptions.values():
            own_files |= description.artifacts
        guards = enumerate(self._rules[job.tasks[0].id].shield.sources, 1)
        parts = {"benchmark": job.benchmark_sources, "environment": own_files}
        parts |= {f"guard {number}": files for number, files in guards}
        self.sources: Sources = {part: files for part, files in parts.items() if files}

    @property
    def packages(self) -> dict[str, str]:
        return {name: version for d in self.descriptions.values() for name, version in d.packages.items()}

    def admit(self, policy: LoadedPolicy) -> int:
        """Refuse a policy that does not fit, and give the size of the blocks for one that does."""
        for description in self.descriptions.values():
            policy.check(description)
        size = min(description.block_size for description in self.descriptions.values())
        return min(size, policy.block_size or size)

    def run(self, policy: LoadedPolicy, block: Block) -> tuple[list[Record], Arrays]:
        return run_block(self.env, policy, block, self._rules[block.task.id])

    def close(self) -> None:
        self.env.close()


class BlockRunner:
    """A loaded environment and one policy, which is given as a spec or as an object.

    `simulating` is a byte that outlives this process. It is set for as long as the simulator is at work.
    """

    def __init__(self, job: Job, policy: Any, simulating: mmap | None = None) -> None:
        with ExitStack() as undo:
            self._environment = LoadedEnvironment(job)
            undo.callback(self._environment.close)
            self._policy = load_policy(policy) if isinstance(policy, Spec) else LoadedPolicy(policy)
            undo.callback(self._policy.close)
            self._block_size = self._environment.admit(self._policy)
            self._opened = undo.pop_all()
        if simulating is not None:
            self._environment.env = cast(Environment, _WatchedEnvironment(self._environment.env, simulating))

    def report(self) -> LoadReport:
        return LoadReport(
            self._block_size,
            self._policy.privileged,
            self._policy.artifacts,
            self._environment.packages,
            self._environment.sources,
        )

    def play(self, block: Block, lost: Exception | None = None) -> BlockResult:
        """Run a block. One that was `lost` with its process is only started, so that its starts are known."""
        records, table = self._environment.run(
            LoadedPolicy(_LostPolicy(lost)) if lost else self._policy, block
        )
        return BlockResult(block, records, pack(records, table))

    def close(self) -> None:
        try:
            self._opened.close()
        except Exception as error:  # the episodes are played, and must still get their card
            _log.warning("Closing the policy or the simulator failed:\n%s", user_traceback(error))


class _LostPolicy:
    needs_images = False

    def __init__(self, cause: Exception) -> None:
        self._cause = cause

    def act_batch(self, obs: Batch) -> None:
        raise self._cause


class _WatchedEnvironment:
    def __init__(self, env: Environment, flag: mmap) -> None:
        self._env, self._flag = env, flag
        self.describe, self.close = env.describe, env.close

    def reset(self, *args: Any) -> Any:
        return self._during(self._env.reset, args)

    def step(self, *args: Any) -> Any:
        return self._during(self._env.step, args)

    def _during(self, method: Any, args: tuple[Any, ...]) -> Any:
        self._flag[0] = 1
        try:
            return method(*args)
        finally:
            self._flag[0] = 0
