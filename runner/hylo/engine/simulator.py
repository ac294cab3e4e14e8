"""A job's simulator under its perturbations, with the rules of its episodes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import cast

from hylo.core.environment import SCORE, Arrays, Description, Environment, Task
from hylo.core.errors import BadInput, InfraFault, kind_of
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.perturbation import Perturbed
from hylo.core.plugins import Spec, build
from hylo.core.policy import Acting
from hylo.core.record import Record
from hylo.engine.blocks import Block
from hylo.engine.job import Job
from hylo.engine.loop import Rules, run_block
from hylo.engine.shield import Shield
from hylo.engine.takes import behaviour
from hylo.runtimes.client import RuntimeClient

# For each part of a protocol that is not built in, `{file name: sha256}` of its code.
Sources = dict[str, dict[str, str]]


class LoadedEnvironment:
    """A job's simulator and rules, ready for any policy."""

    env: Environment

    def __init__(self, job: Job, probed: bool = False) -> None:
        with _explained(job):
            self.simulator, self._own_files, _ = build("environment", job.env)
        self.env, self._is_perturbed = self.simulator, False
        with ExitStack() as undo:
            undo.callback(self.close)
            self.behaviour = behaviour(self.simulator, job) if probed and job.own_simulator else None
            # Clean, since a perturbation need not fit the tasks that a trial leaves out.
            with _explained(job):
                self._numbered = self._described(job.numbered)
            self.switch(job)
            if job.needs_score:
                self._check_score(job)
            undo.pop_all()

    def _check_score(self, job: Job) -> None:
        with _explained(job):
            first, _ = self.simulator.reset(job.tasks[0], job.seeds[:1], False)
        if SCORE not in first.measured:
            raise BadInput(
                f"{job.label}: rank_by is score, but its simulator gives none. Ask it for one, as with "
                "`score: return` in env.params, or leave rank_by out"
            )

    def switch(self, job: Job) -> None:
        """Take on a job that has the same simulator, such as a variant's."""
        with _explained(replace(job, needs="")):
            perturbations = self.perturb(job.perturb, job.seed)
        with _explained(job):
            self.descriptions = self._numbered | self._described(job.tasks)
        try:
            shields = {task: _shield(job, described) for task, described in self.descriptions.items()}
        except BadInput as error:
            raise BadInput(f"{job.label}: safety: {error}") from None
        self.rules = {
            task: Rules(described, shields[task][0], job.timing, job.tracing, job.seed, index)
            for index, (task, described) in enumerate(self.descriptions.items())
        }
        own_files = dict(self._own_files)
        for description in self.descriptions.values():
            own_files |= description.artifacts
        parts = {"benchmark": job.benchmark_sources, "environment": own_files}
        for kind, built in (("guard", shields[job.tasks[0].id][1]), ("perturbation", perturbations)):
            parts |= {f"{kind} {number}": files for number, files in enumerate(built, 1)}
        self.sources: Sources = {part: files for part, files in parts.items() if files}

    def _described(self, tasks: Sequence[Task]) -> dict[str, Description]:
        return {task.id: replace(self.env.describe(task), task=task.id) for task in tasks}

    def perturb(self, specs: Sequence[Spec], seed: int) -> list[dict[str, str]]:
        """Make `env` the simulator under these perturbations, and return each one's source hashes."""
        was_perturbed, self._is_perturbed, self.env = self._is_perturbed, bool(specs), self.simulator
        if not (specs or was_perturbed):
            return []
        if isinstance(getattr(self.simulator, "client", None), RuntimeClient):  # they go where it runs
            return list(self.simulator.perturb(specs, seed))
        built = [build("perturbation", spec) for spec in specs]
        if built:
            self.env = perturbed = Perturbed(self.simulator, seed)
            for spec, one in zip(specs, built, strict=True):
                perturbed.add(one.instance, f"perturbation {spec.type}")
        return [one.sources for one in built]

    def trial_steps(self) -> list[int | None]:
        return cast(Perturbed, self.env).trial_steps() if self._is_perturbed else []

    @property
    def packages(self) -> dict[str, str]:
        return {name: version for d in self.descriptions.values() for name, version in d.packages.items()}

    def admit(self, policy: LoadedPolicy) -> int:
        """Refuse a policy that does not fit, and give the size of the blocks for one that does."""
        for description in self.descriptions.values():
            policy.check(description)
        return self.block_size(policy)

    def block_size(self, policy: LoadedPolicy) -> int:
        size = min(description.block_size for description in self.descriptions.values())
        return min(size, policy.concurrency or policy.block_size or size)

    def run(self, policy: Acting, block: Block) -> tuple[list[Record], Arrays]:
        return run_block(self.env, policy, block, self.rules[block.task.id])

    def close(self) -> None:
        self.simulator.close()


@contextmanager
def _explained(job: Job) -> Iterator[None]:
    try:
        yield
    except (ValueError, InfraFault) as error:
        # What there is to install has no bearing on a perturbation's params.
        needs = "" if kind_of(error) == "perturbation" else job.needs
        raise BadInput(f"{job.label}: {error}{needs}") from None


def _shield(job: Job, description: Description) -> tuple[Shield, list[dict[str, str]]]:
    """One task's shield, and each of its guards' sources."""
    built = [build("guard", spec) for spec in job.safety.specs]
    for spec, guard in zip(job.safety.specs, built, strict=True):
        try:
            guard.instance.check(description)
        except ValueError as error:
            raise BadInput(f"guard {spec.type}: {error}") from None
    shield = Shield([guard.instance for guard in built], job.safety.clip_tolerance, description)
    return shield, [guard.sources for guard in built]
