"""A policy that lives in its simulator's runtime, so that no step passes through our process."""

from typing import Any

from hylo.core.environment import Arrays, Description
from hylo.core.plugins import (
    PLACEMENT,
    Spec,
    checked_params,
    hosted,
    is_builtin,
    plugin_info,
    policy_traits,
    traits_of,
)
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.time_spent import TimeSpent
from hylo.runtimes.client import HostedPolicy, RuntimeClient
from hylo.runtimes.profile import find_runtime
from hylo.runtimes.pulse import Pulse


def placed(spec: Spec, job: Job) -> Spec:
    """A built-in policy that needs the simulator's packages goes wherever the simulator was told to run."""
    where = job.env.params if job.env.type == "remote" else {"ref": job.env.type}
    needed = policy_traits(spec.type).runtime
    if (
        needed is None
        or needed != traits_of("environment", where["ref"]).runtime
        or spec.params.keys() & PLACEMENT
    ):
        return hosted(spec)
    return Spec(type="remote", params=where | {"ref": spec.type, "params": spec.params})


class ResidentPolicy(HostedPolicy):
    """It shares the process of the simulator, whose client this is."""

    def __init__(self, client: RuntimeClient, params: dict[str, Any], job: Job) -> None:
        loaded = client.load("policy", params["ref"], params.get("params") or {}, params.get("timeout_s"))
        super().__init__(client, loaded)
        self.follow(job)

    def follow(self, job: Job) -> None:
        guards = [(plugin_info("guard", spec.type), spec.params) for spec in job.safety.specs]
        self._rules = {
            "guards": [
                [info.reference, checked_params(info.load(), given, info.name)] for info, given in guards
            ],
            "clip_tolerance": job.safety.clip_tolerance,
            "timing": job.timing.model_dump(),
            "tracing": job.tracing.model_dump(),
            "seed": job.seed,
        }
        self._places = {task.id: index for index, task in enumerate(job.numbered or job.tasks)}

    @classmethod
    def beside(cls, env: Any, spec: Spec, job: Job) -> "ResidentPolicy | None":
        """None unless `spec` names the runtime that `env` runs in. A user's guard stays with us."""
        if not job.env.type == spec.type == "remote":
            return None
        params = checked_params(plugin_info("policy", "remote").load(), spec.params, "policy remote")
        runtime = find_runtime(params.get("runtime"), params.get("python"), params.get("env") or {})
        ours = all(is_builtin("guard", guard.type) for guard in job.safety.specs)
        return cls(env.client, params, job) if ours and runtime == env.client.runtime else None

    def play(self, block: Block, description: Description, spent: TimeSpent) -> tuple[list[Record], Arrays]:
        """Raises PolicyFault or InfraFault if the process was lost, by who was at work."""
        self.client.revive()
        pulse, rules = Pulse(), self._rules | {"task_index": self._places[block.task.id]}
        try:
            call = "hylo.engine.resident:play", list(block), description, rules, pulse.path
            fields, table, seconds = self.client.call("apply", *call, pulse=pulse)
        finally:
            pulse.remove()
        spent.add(seconds)
        records = (Record(*record) for record in fields)
        return [r._replace(error=r.error and self.client.without_secrets(r.error)) for r in records], table
