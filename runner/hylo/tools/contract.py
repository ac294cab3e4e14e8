"""The checks that every environment must pass, for `doctor` and for a simulator's own tests."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from hylo.core.environment import Environment, Task
from hylo.core.errors import BadInput, listed
from hylo.core.scene import Scene
from hylo.engine.caller import process_restored
from hylo.tools.probe import ContractError, Probe, check_description


class Finding(NamedTuple):
    """The result of one check: its `level`, the name of the `check`, and a `message` for people."""

    level: Literal["ok", "warning", "failed"]
    check: str
    message: str


def check_environment(
    make: Callable[[], Environment],
    tasks: Sequence[Task],
    seeds: Sequence[int] = (0, 1),
    *,
    scene: Scene | None = None,
    seconds: float = math.inf,
) -> list[Finding]:
    """Drive an environment with fixed random actions, and check it as `hylo bench doctor` does.

    Args:
        make: builds the environment; often its class. It is called twice, to compare a used one with a new.
        tasks: the tasks to check, such as a benchmark's `tasks()`.
        seeds: seeds that those tasks can run on. Most checks use the first and the last.
        scene: the `scene` of its traits, if it has one, which must be able to draw each task.
        seconds: the time for checking tasks. The first task is always checked.

    Returns:
        A finding for each check that passed or gave a warning.

    Raises:
        ContractError: at the first check that fails. What the environment itself raises is passed on.
    """
    if not len(tasks) or not len(seeds):
        raise BadInput("an environment is checked on at least one task and one seed")
    with process_restored():
        return list(environment_findings(make, tasks, seeds, scene, seconds))


def environment_findings(
    make: Callable[[], Environment],
    tasks: Sequence[Task],
    seeds: Sequence[int],
    scene: Scene | None,
    seconds: float,
) -> Iterator[Finding]:
    """The findings of `check_environment`, each as soon as it is made."""
    deadline = time.monotonic() + seconds
    with closing(make()) as env:
        last = yield from _check_tasks(env, tasks, seeds, scene, deadline)
    # The last task had the others before it, and workers must agree with each other.
    with closing(make()) as env:
        env.describe(last.task)
        last.check_fresh(env)
    yield Finding("ok", "history", "an episode repeats exactly after others, and in a new simulator")


def _check_tasks(
    env: Environment, tasks: Sequence[Task], seeds: Sequence[int], scene: Scene | None, deadline: float
) -> Generator[Finding, None, Probe]:
    descriptions = {task.id: env.describe(task) for task in tasks}
    for task in tasks:
        check_description(task, descriptions[task.id])
    packages = {name: v for described in descriptions.values() for name, v in described.packages.items()}
    versions = ", ".join(f"{name} {version}" for name, version in packages.items())
    yield Finding("ok", "simulator", f"it starts and takes every task{f' ({versions})' if versions else ''}")

    alike, started, passed = [], time.monotonic(), {}
    idle: dict[str, list[int | None]] = {}
    for done, task in enumerate(tasks, 1):
        description = descriptions[task.id]
        probe = Probe(env, task, description, seeds)
        if scene:
            probe.check_scene(scene)
        if not probe.check_history() and len(seeds) > 1:
            alike.append(task.id)
        if description.cameras:
            probe.check_rendering()
            passed["rendering"] = "states and images do not depend on which frames are rendered"
        if description.block_size > 1 and len(seeds) > 1:
            probe.check_company()
            passed["blocks"] = "an episode is the same alone and in a block"
        if any(solved_at := probe.idle(seeds)):
            idle[task.id] = solved_at
        if time.monotonic() + (time.monotonic() - started) / done > deadline:
            break
    if cut := getattr(env, "check_step_limit", lambda: None)():
        raise ContractError("limit", cut)
    more = "; allow more seconds to check the rest" if done < len(tasks) else ""
    speed = f"a reset takes {duration_text(probe.reset_seconds)}, a step {duration_text(probe.step_seconds)}"
    yield Finding("ok", "shapes", f"frames are as described on {done} of {len(tasks)} task(s){more}; {speed}")
    for check, message in passed.items():
        yield Finding("ok", check, message)
    if alike:
        yield Finding(
            "warning",
            "seeds",
            f"two seeds give the same start on {listed(alike)}; if all do, one episode is counted many times",
        )
    if idle:
        yield Finding("warning", "idle", _idle_text(idle))
    return probe


def _idle_text(idle: dict[str, list[int | None]]) -> str:
    steps = [step for solved_at in idle.values() for step in solved_at]
    solved = f"{sum(map(bool, steps))} of the {len(steps)} episode(s) tried on {listed(idle)}"
    at_once = f", {steps.count(1)} at the first step, so probably already at reset" if 1 in steps else ""
    return f"a motionless policy solves {solved}{at_once}; check the starts and the test for success"


def duration_text(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{0 if seconds >= 0.01 else 2}f} ms"
