"""Finds in about a minute what would spoil a long run."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from statistics import median
from typing import Any

from hylo.catalogue.guesses import guesses_of
from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import names_home_folder, public_agent, read_policy
from hylo.catalogue.protocol import ProtocolLike
from hylo.core.environment import Description, Floats, Task
from hylo.core.errors import BadArgument, BadInput, InfraFault
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.plugins import Spec, load_policy, traits_of
from hylo.core.policy import Batch
from hylo.core.refs import user_traceback
from hylo.core.witness import Witness
from hylo.engine.blocks import Block
from hylo.engine.caller import process_restored
from hylo.engine.job import Job
from hylo.engine.queue import ActionQueue
from hylo.engine.simulator import LoadedEnvironment
from hylo.store.spec_paths import from_top
from hylo.tools.contract import Finding, duration_text, environment_findings
from hylo.tools.perturbations import perturbation_findings
from hylo.tools.probe import ContractError

_POLICY_STEPS = 20


def diagnose(protocol: ProtocolLike, policy: Any = None, *, seconds: float = 30.0) -> Iterator[Finding]:
    """Find what would spoil a long run. Nothing is written.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policy: also try this policy: a spec (a type, JSON text, a mapping or a file), or an object with `act`
            or `act_batch`.
        seconds: the time for checking tasks. The first task is always checked.

    Returns:
        A finding for each check, as soon as it is made. A failure is the last.
    """
    # The checks and our caller take turns, and each finds the process as it left it.
    findings, checks_state = _findings(protocol, policy, seconds), ExitStack()
    try:
        while True:
            with process_restored():
                checks_state.close()
                if (finding := next(findings, None)) is None:
                    return
                checks_state.enter_context(process_restored())
            yield finding
    finally:
        with process_restored():
            checks_state.close()
            findings.close()


def _findings(protocol: ProtocolLike, policy: Any, seconds: float) -> Generator[Finding, None, None]:
    if not seconds >= 0:
        raise BadArgument(f"seconds cannot be {seconds}; give 0 or more")
    protocol, policy = load_protocol(protocol), None if policy is None else read_policy(policy)
    job = protocol.job()
    size = f"{len(job.tasks)} task(s) on {len(job.seeds)} seed(s)"
    yield Finding("ok", "protocol", f"{protocol.name} v{protocol.version}, digest {protocol.digest}: {size}")
    try:
        for guess in guesses_of(protocol, job.seeds):
            raise ContractError("protocol", guess)
        scene = traits_of("environment", protocol.env.type).scene
        clean = replace(job, perturb=())
        yield from environment_findings(
            lambda: LoadedEnvironment(clean).env, job.tasks, job.seeds, scene, seconds
        )
        if job.perturb:
            yield from perturbation_findings(job, protocol.name)
        if policy is not None:
            yield from _policy_findings(job, policy)
    except ContractError as broken:
        yield Finding("failed", broken.check, str(broken))
    except (BadInput, InfraFault) as error:
        yield Finding("failed", "simulator", str(error))
    except Exception as error:  # people come here with simulators that do not work yet
        yield Finding("failed", "simulator", user_traceback(error))


def _policy_findings(job: Job, policy: Any) -> Iterator[Finding]:
    with (
        closing(LoadedEnvironment(job)) as simulator,
        closing(_loaded(policy, list(simulator.descriptions.values()))) as loaded,
    ):
        yield from _check_policy(job, simulator, job.tasks[0], job.seeds, loaded)
    if names_home_folder(from_top(public_agent(policy))):
        yield Finding("warning", "policy", "its spec names a home folder, which `check` refuses in a card")


class _Timed(Witness):
    """Notes each call's duration and the length of its chunk."""

    def __init__(self, loaded: LoadedPolicy) -> None:
        super().__init__(loaded)
        self.close = loaded.close
        self.seconds: list[float] = []
        self.lengths: list[int] = []

    def act_batch(self, obs: Batch) -> Floats:
        started = time.monotonic()
        chunks = super().act_batch(obs)
        self.seconds.append(time.monotonic() - started)
        self.lengths.append(chunks.shape[1])
        return chunks


def _loaded(policy: Any, descriptions: Sequence[Description]) -> _Timed:
    with ExitStack() as undo:
        try:
            loaded = load_policy(policy) if isinstance(policy, Spec) else LoadedPolicy(policy)
            undo.callback(loaded.close)
            for description in descriptions:
                loaded.check(description)
        except BadInput as error:
            raise ContractError("policy", str(error)) from None
        for guess in loaded.guesses:
            raise ContractError("policy", guess)
        undo.pop_all()
    return _Timed(loaded)


def _check_policy(
    job: Job, simulator: LoadedEnvironment, task: Task, seeds: Sequence[int], policy: _Timed
) -> Iterator[Finding]:
    """Plays the start of an episode, of another, and of the first again, as a run would."""
    description = simulator.descriptions[task.id]
    hz = job.timing.control_hz or description.hz
    delay = ActionQueue(job.timing, hz, description.action_space, 1, 1).delay
    short = replace(task, max_steps=min(task.max_steps, _POLICY_STEPS + delay))
    records = []
    for seed in (seeds[0], seeds[-1], seeds[0]):
        (record,), _ = simulator.run(policy, Block(0, short, [seed]))
        if record.error is not None or record.status == "safety_abort":
            cause = record.error or "an action holds NaN or infinity"
            raise ContractError(
                "policy", f"{record.key} ended as {record.status} after {record.steps} step(s): {cause}"
            )
        records.append(record)
    if (longest := max(policy.lengths)) <= delay:
        raise ContractError(
            "policy",
            f"its chunks hold {longest} action(s) and the latency is {delay} steps, so every action would go "
            f"stale; return more than {delay} actions a call",
        )
    call = duration_text(median(policy.seconds))
    yield Finding("ok", "policy", f"it runs; a call takes {call} and gives up to {longest} action(s)")
    if how := policy.leak():
        raise ContractError("policy", f"its episodes depend on earlier ones: {how}. Clear its state in reset")
    if records[0].chunks != records[2].chunks:
        yield Finding(
            "warning",
            "policy",
            f"it acts differently when {records[0].key} runs again, so its score will vary: its "
            "noise does not come from episode.rng",
        )
    if changed := sum(record.interventions for record in records):
        share = f"{changed} of its {sum(record.steps for record in records)} actions"
        yield Finding(
            "warning", "policy", f"the shield changed {share}, and each time the rest of the chunk is dropped"
        )
    if policy.privileged:
        yield Finding("warning", "policy", "it reads privileged state, so boards show it outside the ranking")
