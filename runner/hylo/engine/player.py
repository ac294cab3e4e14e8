"""One worker's simulator and policy, loaded once and then asked for block after block."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

from hylo.core.environment import Arrays, Environment, Task
from hylo.core.errors import BadInput, InfraFault, PolicyFault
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


@dataclass(frozen=True)
class Job:
    """A protocol as the engine sees it. It can be sent to another process."""

    env: Spec
    tasks: Sequence[Task]
    safety: Safety
    timing: Timing
    tracing: Tracing
    seed: int
    source: str  # names the protocol in messages
    needs: str = ""  # what to install, said when the simulator does not start


class Setup(NamedTuple):
    """What is known only once the simulator and the policy are loaded. Every worker must agree on it."""

    block_size: int
    privileged: bool
    artifacts: dict[str, str]
    packages: dict[str, str]


class Played(NamedTuple):
    block: Block
    records: list[Record]
    trace: bytes


class Stage:
    """A job's simulator and rules, ready for any policy."""

    def __init__(self, job: Job) -> None:
        with ExitStack() as undo:
            try:
                self.env: Environment = build("environment", job.env)
                undo.callback(self.env.close)
                self.descriptions = {task.id: self.env.describe(task) for task in job.tasks}
            except (ValueError, InfraFault) as error:
                raise BadInput(f"{job.source}: {error}{job.needs}") from None
            try:
                self._rules = {
                    task: Rules(described, Shield(job.safety, described), job.timing, job.tracing, job.seed)
                    for task, described in self.descriptions.items()
                }
            except BadInput as error:
                raise BadInput(f"{job.source}: safety: {error}") from None
            undo.pop_all()

    def run(self, policy: LoadedPolicy, block: Block) -> tuple[list[Record], Arrays]:
        return run_block(self.env, policy, block, self._rules[block.task.id])

    def close(self) -> None:
        self.env.close()


class Player:
    """A stage and one policy, which is given as a spec or as an object."""

    def __init__(self, job: Job, policy: Any) -> None:
        with ExitStack() as undo:
            self._stage = Stage(job)
            undo.callback(self._stage.close)
            self._policy = load_policy(policy) if isinstance(policy, Spec) else LoadedPolicy(policy)
            undo.callback(self._policy.close)
            for description in self._stage.descriptions.values():
                self._policy.check(description)
            self._opened = undo.pop_all()

    def setup(self) -> Setup:
        descriptions, policy = self._stage.descriptions.values(), self._policy
        size = min(description.block_size for description in descriptions)
        packages = {name: version for d in descriptions for name, version in d.packages.items()}
        return Setup(min(size, policy.block_size or size), policy.privileged, policy.artifacts, packages)

    def play(self, block: Block, lost: str | None = None) -> Played:
        """Run a block. One that was `lost` with its process is only started, so that its starts are known."""
        records, table = self._stage.run(LoadedPolicy(_Absent(lost)) if lost else self._policy, block)
        return Played(block, records, pack(records, table))

    def close(self) -> None:
        try:
            self._opened.close()
        except Exception as error:  # the episodes are played, and must still get their card
            _log.warning("Closing the policy or the simulator failed:\n%s", user_traceback(error))


class _Absent:
    needs_images = False

    def __init__(self, cause: str) -> None:
        self._cause = cause

    def act_batch(self, obs: Batch) -> None:
        raise PolicyFault(self._cause)
