"""One worker's simulator and policy, loaded once and then asked for block after block."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from hylo.core.environment import Description
from hylo.core.errors import InfraFault, PolicyFault
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.plugins import Spec, load_policy
from hylo.core.policy import Acting, Batch
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.served import served_model
from hylo.core.torch_policy import OWN_STATE, TorchPolicy
from hylo.core.witness import Witness
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.lane_trial import keeps_apart
from hylo.engine.lanes import run_in_lanes
from hylo.engine.loop import run_block
from hylo.engine.perturbation_trials import PerturbationTrials
from hylo.engine.placement import ResidentPolicy, placed
from hylo.engine.simulator import LoadedEnvironment, Sources
from hylo.engine.simulator_audit import SimulatorAudit
from hylo.engine.time_spent import TimeSpent
from hylo.engine.trace import pack
from hylo.engine.user_modules import Imports
from hylo.runtimes.client import HostedPolicy
from hylo.runtimes.pulse import Pulse

_SIMULATOR = (
    "the simulator does not repeat an episode: {}. Two policies would then not meet the same episodes. Make "
    "reset(seed) seed every generator that it draws from, and restore all that an episode changes"
)
_SIDE_BY_SIDE = (
    ". Episodes that run side by side, as for a batched policy or with `concurrency`, must share no "
    "generator, and with `pauses` no clock"
)
_PERTURBATION = ". A perturbation must set what it changes from the clean value, and draw from self.rngs"
_POLICY = "the policy's episodes depend on earlier ones: {}. "
_CHANGED = (
    "the policy is not the one that played the first episodes: it answers their observations otherwise. {}"
)
_WEIGHTS_CHANGED = (
    "Its weights changed on the way, or each process builds it differently, as with weights that are left at "
    "random"
)
_SERVER_CHANGED = (
    "Its server changed its model, or keeps one history for all connections. Such a server needs one worker, "
    "and a concurrency of 1"
)

_log = logging.getLogger(__name__)


class LoadReport(NamedTuple):
    """What is known only once the simulator and the policy are loaded. Every worker must agree on it."""

    block_size: int
    privileged: bool
    artifacts: dict[str, str]
    packages: dict[str, str]
    sources: Sources
    policy_files: dict[str, str]  # `{sha256: name}` of the policy's source that no package installed
    cautions: list[str]
    descriptions: dict[str, Description]  # by task
    guesses: list[str]
    opaque: bool  # only samples can tell whether the policy is still the same
    server: dict[str, Any]
    behaviour: str | None  # of the user's simulator
    concurrency: int | None  # of a policy that is a server's client

    def agrees(self, other: "LoadReport") -> bool:
        """A simulator that does not repeat itself is left to the audit, which says so."""
        first, second = (
            one._replace(server=served_model(one.server), behaviour=None) for one in (self, other)
        )
        return first == second


class BlockResult(NamedTuple):
    block: Block
    records: list[Record]
    trace: bytes
    samples: Sequence[bytes] = ()  # that the policy's witness took in this block
    spent: Sequence[float] = ()  # the numbers of a `TimeSpent`


class BlockRunner:
    """Once it is opened: a loaded environment and one policy, which is given as a spec or as an object.

    `pulse` outlives this process, and tells whether the simulator was at work.
    """

    def __init__(self, pulse: Pulse | None = None) -> None:
        self._pulse, self._opened, self._policy_opened = pulse, ExitStack(), ExitStack()

    def open(self, job: Job, policy: Any) -> LoadReport:
        with ExitStack() as undo:
            self._imports, self._files = Imports(), set[str]()
            undo.callback(self._imports.forget, self._files)
            self._environment = LoadedEnvironment(job, job.probed)
            undo.callback(self._environment.close)
            self._trials = PerturbationTrials(self._environment)
            self._take_on(job)
            self._policy_imports, self._policy_files = Imports(), set[str]()
            undo.callback(self.forget)
            self._load(job, policy)
            self._opened = undo.pop_all()
        return self._report()

    def load(self, job: Job, policy: Any) -> LoadReport:
        """Go on with another policy, and keep the simulator unless the last policy lived in its process."""
        if self._resident:
            self.close()
            return self.open(job, policy)
        self._closing(self._policy_opened)
        del self._policy, self._acting, self._witness, self._copies  # two may not fit in memory
        self._load(job, policy)
        return self._report()

    def forget(self) -> None:
        """Have the next policy import afresh what the policies so far have imported."""
        self._policy_imports.forget(self._policy_files)
        self._policy_files.clear()

    def _take_on(self, job: Job) -> None:
        for hashes in self._environment.sources.values():
            self._files.update(hashes)
            self._imports.check_current(hashes)
        self._trials.before_run(job)
        self._job = job
        self._simulator_audit = SimulatorAudit() if job.own_simulator or job.own_perturbations else None

    def _load(self, job: Job, policy: Any) -> None:
        self._trials.check_process(job)
        if not self._policy_files:
            self._policy_imports = Imports()
        self._resident: ResidentPolicy | None = None
        if isinstance(policy, Spec):
            self._resident = ResidentPolicy.beside(
                self._environment.simulator, spec := placed(policy, job), job
            )
            self._policy = LoadedPolicy(self._resident) if self._resident else load_policy(spec)
        else:
            self._policy = policy if isinstance(policy, LoadedPolicy) else LoadedPolicy(policy)
        with ExitStack() as undo:
            undo.callback(self._policy.close)
            self._policy_files.update(self._policy.artifacts)
            self._policy_imports.check_current(self._policy.artifacts)
            self._block_size = self._environment.admit(self._policy)
            self._acting, self._witness = _watched(self._policy)
            self._copies = self._load_copies(policy, undo)
            self._simulator_audit = self._simulator_audit and SimulatorAudit()
            self._policy_opened = undo.pop_all()

    def _load_copies(self, spec: Any, opened: ExitStack) -> list[LoadedPolicy]:
        """For a served policy, one for each further episode in flight, with a connection of its own."""
        if not (count := self._block_size - 1 if self._policy.concurrency else 0):
            return []
        with ThreadPoolExecutor(count) as threads:  # a busy server greets each only between two calls
            loads = [threads.submit(load_policy, spec) for _ in range(count)]
        for load in loads:
            if not load.exception():
                opened.callback(load.result().close)
        copies = [load.result() for load in loads]
        for copy in copies:
            self._environment.admit(copy)
        return copies

    def switch(self, job: Job) -> LoadReport:
        """Go on with a variant of the first job, and keep the simulator and the policy."""
        self._environment.switch(job)
        self._take_on(job)
        self._block_size = self._environment.block_size(self._policy)  # a perturbation may lower it
        if self._policy.concurrency:
            self._block_size = min(self._block_size, 1 + len(self._copies))
        if self._resident:
            self._resident.follow(job)
        self.witness("restart")
        return self._report()

    def _report(self) -> LoadReport:
        return LoadReport(
            self._block_size,
            self._policy.privileged,
            self._policy.artifacts,
            self._policy.origin.packages | self._environment.packages,
            self._environment.sources,
            self._policy.origin.files,
            [*self._policy.cautions, *self._concurrency_cautions()],
            self._environment.descriptions,
            self._policy.guesses,
            self._policy.opaque,
            self._policy.server,
            self._environment.behaviour,
            self._policy.concurrency,
        )

    def _concurrency_cautions(self) -> list[str]:
        if (wanted := self._policy.concurrency or 1) <= self._block_size:
            return []
        return [
            f"concurrency is {wanted}, but this simulator plays at most {self._block_size} episode(s) side "
            "by side, so each worker has that many in flight. More workers add more."
        ]

    def keeps_episodes_apart(self) -> bool | str | None:
        return keeps_apart(self._environment, [self._policy, *self._copies], self._job)

    def play(self, block: Block, lost: Exception | None = None) -> BlockResult:
        """Run a block. One that was `lost` with its process is only started, so that its starts are known."""
        env, rules = self._environment.env, self._environment.rules[block.task.id]
        env = env if self._pulse is None else self._pulse.watching(env)
        if self._simulator_audit and self._policy.needs_images and not lost:
            self._simulator_audit.before(env, block, rules.description)
        spent = TimeSpent()
        if lost:
            records, table = run_block(env, LoadedPolicy(FailingPolicy(lost)), block, rules)
        elif self._resident:
            try:
                records, table = self._resident.play(block, rules.description, spent)
            except (PolicyFault, InfraFault) as fault:
                return self.play(block, fault)
        elif self._policy.concurrency and len(block.seeds) > 1:
            pauses = rules.description.pauses and not self._job.own_perturbations
            # A fault of the simulator ends all that are in flight, so a further attempt plays each alone.
            lanes = [self._acting] if block.attempt else [self._acting, *self._copies]
            records, table = run_in_lanes(env, lanes, block, rules, pauses, spent)
        else:
            records, table = run_block(env, self._acting, block, rules, spent)
        if self._simulator_audit:
            self._simulator_audit.note(block, records, table)
        return BlockResult(block, records, pack(records, table), self.witness("take") or (), spent.numbers())

    def witness(self, method: str, *args: Any) -> Any:
        """Call a method of the policy's `Witness`. None if it needs none."""
        return self._witness(method, *args) if self._witness else None

    def audit(self, first_samples: list[bytes]) -> str | None:
        """Why the blocks that were played here give no sound result, if they do not.

        `first_samples` are of the policy as the result's first episodes found it, in whichever process.
        """
        if self._simulator_audit:
            if how := self._simulator_audit.fault(self._environment.env):
                beside = _SIDE_BY_SIDE * (self._block_size > 1)
                return _SIMULATOR.format(how) + beside + _PERTURBATION * self._job.own_perturbations
            with suppress(InfraFault):
                if cut := getattr(self._environment.simulator, "check_step_limit", lambda: None)():
                    return str(cut)
            if lasting := self._trials.leftovers(self._job):
                return lasting
        if how := self.witness("leak"):
            return _POLICY.format(how) + _remedy(self._policy)
        if not self.witness("has_changed", first_samples, True):
            return None
        return _CHANGED.format(_SERVER_CHANGED if self._policy.concurrency else _WEIGHTS_CHANGED)

    def close(self) -> None:
        self._closing(self._policy_opened)
        self._closing(self._opened)

    def _closing(self, opened: ExitStack) -> None:
        try:
            opened.close()
        except Exception as error:  # the episodes are played, and must still get their card
            _log.warning("Closing the policy or the simulator failed:\n%s", user_traceback(error))


def _watched(policy: LoadedPolicy) -> tuple[Acting, Callable[..., Any] | None]:
    """What plays the blocks, and a way to call its witness."""
    if not policy.opaque:
        return policy, None
    if isinstance(policy.policy, HostedPolicy):
        return policy, policy.policy.watch()
    witness = Witness(policy)
    return witness, lambda method, *args: getattr(witness, method)(*args)


def _remedy(policy: LoadedPolicy) -> str:
    if isinstance(policy.policy, TorchPolicy):
        return OWN_STATE
    if hasattr(policy.policy, "server") and not policy.artifacts:
        alone = ". It must also answer an episode as if that were alone, or else set concurrency to 1"
        remedy = "Its server must start afresh with each episode, and serve one model throughout"
        return remedy + alone * ((policy.concurrency or 1) > 1)
    return (
        "Clear all that it keeps of an episode in reset(episode), or with act_batch in reset_batch(episodes)"
    )


class FailingPolicy:
    """Stands in for a policy that is not there. Its episodes start, and end at once with `cause`."""

    needs_images = False

    def __init__(self, cause: Exception) -> None:
        self._cause = cause

    def act_batch(self, obs: Batch) -> None:
        raise self._cause
