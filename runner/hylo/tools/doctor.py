"""Finds in about a minute what would spoil a long run."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from statistics import median
from typing import Any, Literal, NamedTuple

from hylo.catalogue.policy_spec import names_home_folder, public_agent, read_policy
from hylo.catalogue.protocol import ProtocolLike, load_protocol
from hylo.core.environment import Description, Floats, Task
from hylo.core.errors import BadInput, InfraFault, listed
from hylo.core.plugins import Spec, load_policy
from hylo.core.policy import Batch, LoadedPolicy
from hylo.core.refs import user_traceback
from hylo.engine.blocks import Block
from hylo.engine.queue import ActionQueue
from hylo.engine.runner import Job, LoadedEnvironment
from hylo.tools.contract import Breach, Probe, check_description

_POLICY_STEPS = 20


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    check: str
    message: str


def diagnose(protocol: ProtocolLike, policy: Any = None, *, seconds: float = 30.0) -> Iterator[Finding]:
    """Check a protocol's simulator and, if one is given, a policy on it. Nothing is written.

    Findings come as they are made, and a failure is the last. The first task is always checked, and further
    ones for as long as they fit into `seconds`.
    """
    if not seconds >= 0:
        raise BadInput(f"--seconds cannot be {seconds}; give 0 or more")
    protocol, policy = load_protocol(protocol), None if policy is None else read_policy(policy)
    job, seeds = protocol.job(), protocol.episodes()[1]
    size = f"{len(job.tasks)} task(s) on {len(seeds)} seed(s)"
    yield Finding("ok", "protocol", f"{protocol.name} v{protocol.version}, digest {protocol.digest}: {size}")
    try:
        yield from _examine(job, seeds, policy, time.monotonic() + seconds)
    except Breach as breach:
        yield Finding("failed", breach.check, str(breach))
    except (BadInput, InfraFault) as error:
        yield Finding("failed", "simulator", str(error))
    except Exception as error:  # people come here with simulators that do not work yet
        yield Finding("failed", "simulator", user_traceback(error))


def _examine(job: Job, seeds: Sequence[int], policy: Any, deadline: float) -> Iterator[Finding]:
    with closing(LoadedEnvironment(job)) as simulator:
        descriptions = [simulator.descriptions[task.id] for task in job.tasks]
        for task, description in zip(job.tasks, descriptions, strict=True):
            check_description(task, description)
        packages = {name: v for described in descriptions for name, v in described.packages.items()}
        versions = ", ".join(f"{name} {version}" for name, version in packages.items())
        yield Finding(
            "ok", "simulator", f"it starts and takes every task{f' ({versions})' if versions else ''}"
        )
        last = yield from _check_tasks(simulator, job.tasks, seeds, deadline)
    # The last task had the others before it, and workers must agree with each other.
    with closing(LoadedEnvironment(replace(job, tasks=[last.task]))) as simulator:
        last.check_fresh(simulator.env)
        yield Finding("ok", "history", "an episode repeats exactly after others, and in a new simulator")
        if policy is not None:
            with closing(_loaded(policy, descriptions)) as loaded:
                yield from _check_policy(job, simulator, last.task, seeds, loaded)
            if names_home_folder(public_agent(policy)):
                yield Finding(
                    "warning", "policy", "its spec names a home folder, which `check` refuses in a card"
                )


def _check_tasks(
    simulator: LoadedEnvironment, tasks: Sequence[Task], seeds: Sequence[int], deadline: float
) -> Generator[Finding, None, Probe]:
    alike, started, passed = [], time.monotonic(), {}
    for done, task in enumerate(tasks, 1):
        description = simulator.descriptions[task.id]
        probe = Probe(simulator.env, task, description, seeds)
        if not probe.check_history() and len(seeds) > 1:
            alike.append(task.id)
        if description.cameras:
            probe.check_rendering()
            passed["rendering"] = "states and images do not depend on which frames are rendered"
        if description.block_size > 1 and len(seeds) > 1:
            probe.check_company()
            passed["blocks"] = "an episode is the same alone and in a block"
        if time.monotonic() + (time.monotonic() - started) / done > deadline:
            break
    more = "; --seconds buys more" if done < len(tasks) else ""
    speed = f"a reset takes {_duration(probe.reset_seconds)}, a step {_duration(probe.step_seconds)}"
    yield Finding("ok", "shapes", f"frames are as described on {done} of {len(tasks)} task(s){more}; {speed}")
    for check, message in passed.items():
        yield Finding("ok", check, message)
    if alike:
        yield Finding(
            "warning",
            "seeds",
            f"two seeds give the same start on {listed(alike)}; if all do, one episode is counted many times",
        )
    return probe


class _Timed(LoadedPolicy):
    """Notes each call's duration and the length of its chunk."""

    def __init__(self, loaded: LoadedPolicy) -> None:
        super().__init__(loaded.policy, loaded.artifacts)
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
            raise Breach("policy", str(error)) from None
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
            raise Breach(
                "policy", f"{record.key} ended as {record.status} after {record.steps} step(s): {cause}"
            )
        records.append(record)
    if (longest := max(policy.lengths)) <= delay:
        raise Breach(
            "policy",
            f"its chunks hold {longest} action(s) and the latency is {delay} steps, so every action would go "
            f"stale; return more than {delay} actions a call",
        )
    call = _duration(median(policy.seconds))
    yield Finding(
        "ok", "policy", f"it fits every task; a call takes {call} and gives up to {longest} action(s)"
    )
    if records[0].chunks != records[2].chunks:
        yield Finding(
            "warning",
            "policy",
            f"it acts differently when {records[0].key} runs again, so its card will not repeat: it keeps "
            "state between episodes, or its noise does not come from episode.rng",
        )
    if changed := sum(record.interventions for record in records):
        share = f"{changed} of its {sum(record.steps for record in records)} actions"
        yield Finding("warning", "policy", f"the shield changed {share}; each drops the rest of its chunk")
    if policy.privileged:
        yield Finding("warning", "policy", "it reads privileged state, so boards show it outside the ranking")


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{0 if seconds >= 0.01 else 2}f} ms"
