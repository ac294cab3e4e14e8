"""Trying a job's perturbations with random actions: each must change something, and leave nothing behind."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from hylo.core.environment import Task
from hylo.core.errors import BadInput, InfraFault, listed
from hylo.core.plugins import Spec, is_builtin
from hylo.core.refs import user_traceback
from hylo.engine.job import Job
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.takes import Take, departures, differences, random_take

_CLEAN_STEPS = 50

# By simulator and task: a clean episode, from before a perturbation spoiled it.
_spoiled: dict[str, Take] = {}


class Effect(NamedTuple):
    task: Task
    seed: int
    without: Take
    under: Take


class PerturbationTrials:
    def __init__(self, simulator: LoadedEnvironment) -> None:
        self._simulator = simulator
        self._tried: list[Sequence[Spec]] = []
        self._clean: Take | None = None  # from before the user's perturbations acted

    def before_run(self, job: Job) -> None:
        """Refuse a perturbation that changes nothing: its card would pass a clean score off as stressed."""
        if job.perturb in self._tried:
            return
        if job.own_perturbations and not self._clean:
            with suppress(Exception):  # the run will meet it too
                self._clean = clean_take(self._simulator, job)
        for place, steps in enumerate(self._simulator.trial_steps()):
            label = f"{job.label}: perturbation {job.perturb[place].type}"
            try:
                idle = steps is not None and not effect(self._simulator, job, place, steps)
            except Exception as error:
                cause = error if isinstance(error, BadInput | InfraFault) else user_traceback(error)
                raise BadInput(f"{label} failed when it was tried:\n{cause}") from None
            if idle:
                raise BadInput(f"{label}: {idle_text(job.perturb[place])}")
        if lasting := self.leftovers(job):
            raise BadInput(f"{job.label}: {lasting}")
        self._tried.append(job.perturb)

    def leftovers(self, job: Job) -> str | None:
        """What the user's perturbations changed for the whole process. A new simulator must be clean."""
        with suppress(Exception):
            if self._clean and departures(self._clean, clean_take(self._simulator, job)):
                with closing(LoadedEnvironment(replace(job, perturb=()))) as new:
                    first, second = clean_take(new, job), clean_take(new, job)
                # One that never repeats itself is another fault.
                if (lasting := departures(self._clean, first)) and not departures(first, second):
                    _spoiled[_world(job)] = self._clean
                    return (
                        "its perturbation outlasts its episodes: a clean one now differs in "
                        f"{listed(lasting, 3)}, even in a new simulator. Change each episode's own "
                        "environment, and never its class or a global"
                    )
        return None

    def check_process(self, job: Job) -> None:
        if (clean := _spoiled.get(_world(job))) and departures(clean, clean_take(self._simulator, job)):
            raise BadInput(
                f"{job.label}: a perturbation has changed this simulator for good; start Python again"
            )


def effect(simulator: LoadedEnvironment, job: Job, place: int, steps: int) -> Effect | None:
    """The first episode that one of the job's perturbations is seen to change, if there is any."""
    try:
        for task, seed, length, drawn in _attempts(job.tasks, job.seeds, steps):
            takes = []
            for count in (place, place + 1):
                simulator.perturb(job.perturb[:count], job.seed)
                takes.append(
                    random_take(simulator.env, task, simulator.descriptions[task.id], seed, length, drawn)
                )
            if differences(takes[0], takes[1]):
                return Effect(task, seed, *takes)
        return None
    finally:
        simulator.perturb(job.perturb, job.seed)


def clean_take(simulator: LoadedEnvironment, job: Job) -> Take:
    """The same on every split."""
    task = job.tasks[0]
    steps = min(task.max_steps, _CLEAN_STEPS)
    try:
        simulator.perturb((), job.seed)
        return random_take(simulator.env, task, simulator.descriptions[task.id], 0, steps, (0, 1, 5))
    finally:
        simulator.perturb(job.perturb, job.seed)


def idle_text(spec: Spec) -> str:
    if inputs := spec.params.get("inputs"):
        return (
            f"it changes nothing, since {listed(inputs)} is that way already in every episode that was tried"
        )
    advice = ". If it acts only on something rare, such as a grasp, give its class `always_acts = True`"
    return "it changes nothing in episodes of random actions" + advice * (
        not is_builtin("perturbation", spec.type)
    )


def _world(job: Job) -> str:
    return repr((job.env, job.tasks[0]))


def _attempts(
    tasks: Sequence[Task], seeds: Sequence[int], most: int
) -> Iterator[tuple[Task, int, int, tuple[int, ...]]]:
    """Where to look for an effect, the cheapest first: a task, a seed, steps, and frames to draw."""
    few = min(3, most, tasks[0].max_steps)
    yield tasks[0], seeds[0], few, ()
    if few:
        yield tasks[0], seeds[0], few, (0, few)
    # Neighbouring seeds meet different levels.
    for turn in range(min(len(tasks) * len(seeds), 12)):
        task = tasks[turn % len(tasks)]
        seed = seeds[(turn + turn // (len(tasks) * 3)) % len(seeds)]
        steps = min(task.max_steps, most)
        yield task, seed, steps, (0, 1, steps // 4, steps // 2, steps) if steps else ()
