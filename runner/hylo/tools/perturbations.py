"""`doctor`'s checks of a protocol's perturbations: each changes something, and nothing that it must not."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from hylo.catalogue.variants import split_name, variant_name
from hylo.core.errors import listed
from hylo.engine.job import Job
from hylo.engine.perturbation_trials import Effect, effect, idle_text
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.takes import differences, random_take
from hylo.tools.contract import Finding
from hylo.tools.probe import ContractError, Probe

_CHECK = "perturb"
_STEPS = 1000
_DRAWN = (0, 1, 5)


def perturbation_findings(job: Job, name: str) -> Iterator[Finding]:
    """`name` is the protocol's. Raises ContractError."""
    task, seed = job.tasks[0], job.seeds[0]
    with closing(LoadedEnvironment(replace(job, perturb=()))) as simulator:
        described, steps = simulator.descriptions[task.id], min(task.max_steps, 50)
        before = random_take(simulator.env, task, described, seed, steps, _DRAWN)
        simulator.switch(job)
        for place, (spec, doubt) in enumerate(zip(job.perturb, simulator.trial_steps(), strict=True)):
            if found := effect(simulator, job, place, _STEPS if doubt is None else doubt):
                yield Finding("ok", _CHECK, f"{spec.type} changes {_changes(found, spec.type, name)}")
            elif doubt is None:
                yield Finding("warning", _CHECK, f"{spec.type} changed nothing in episodes of random actions")
            else:
                raise ContractError(_CHECK, f"{spec.type}: {idle_text(spec)}")
        _check_repeats(simulator, job)
        simulator.perturb((), job.seed)
        if lasting := differences(before, random_take(simulator.env, task, described, seed, steps, _DRAWN)):
            raise ContractError(
                _CHECK,
                f"a clean episode differs after the perturbed ones, in {listed(lasting)}. "
                "Set what you change from its clean value in each episode, and put it back",
            )
    yield Finding("ok", _CHECK, "perturbed episodes repeat exactly, and leave the next one as it was")


def _check_repeats(simulator: LoadedEnvironment, job: Job) -> None:
    description = simulator.descriptions[job.tasks[0].id]
    try:
        probe = Probe(simulator.env, job.tasks[0], description, job.seeds)
        probe.check_history()
        if description.cameras:
            probe.check_rendering(keep_first=True)
        if description.block_size > 1 and len(job.seeds) > 1:
            probe.check_company()
    except ContractError as broken:
        advice = "Draw from self.rngs[row], or for images self.frame_rng(row). Keep nothing between blocks"
        raise ContractError(_CHECK, f"{broken}. {advice}") from None


def _changes(effect: Effect, kind: str, name: str) -> str:
    changed = differences(effect.without, effect.under)
    world = {array: step for array, step in changed.items() if array.startswith(("state.", "privileged."))}
    # Once the world differs, so does all that shows it.
    since = min(world.values(), default=_STEPS + 1)
    if changed.get("outcome", since) < since:
        raise ContractError(_CHECK, f"{kind} changes the success rule: the same states end in another way")
    told, clean = effect.under.instruction, effect.without.instruction
    base, axis = split_name(name)
    for word in (name, variant_name("", axis) if base else name):
        if word in told and word not in clean:
            raise ContractError(_CHECK, f"{kind} tells the policy the variant's name: {told!r:.200}")
    found = [f"the world from step {since} on ({listed(_names(world))})"] if world else []
    for prefix, what in (("shown.", "the states"), ("images.", "the images")):
        if seen := [array for array, step in changed.items() if array.startswith(prefix) and step < since]:
            found.append(f"{what} that the policy is shown ({listed(_names(seen))})")
    if "instruction" in changed:
        found.append(f"the instruction, to {told!r:.200}")
    return " and ".join(found) + ("" if world else ", and not the world")


def _names(arrays: list[str] | dict[str, int]) -> list[str]:
    return [array.partition(".")[2] for array in arrays]
