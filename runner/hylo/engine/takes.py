"""Takes: episodes of given actions, with no policy, for comparing what a simulator makes of them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hylo.core import digest
from hylo.core.environment import RUNNING, SCORE, Arrays, Description, Environment, Floats, Task
from hylo.engine.job import Job

_equal = partial(np.array_equal, equal_nan=True)
_STRIDE = 10  # steps for which an action is kept, so that the robot gets somewhere
_PROBED_TASKS = 10


class Take(NamedTuple):
    """One episode. Each frame has `outcome`, and arrays such as `state.x`, `shown.x` and `images.x`."""

    instruction: str
    frames: list[Arrays]


def random_take(
    env: Environment, task: Task, description: Description, seed: int, steps: int, drawn: Collection[int] = ()
) -> Take:
    """Up to `steps` steps of actions that follow from the seed. The frames in `drawn` have images."""
    rng, (low, high) = np.random.default_rng([abs(seed), 2]), description.action_space.finite_bounds()
    actions = rng.uniform(low, high, (-(-steps // _STRIDE), len(low))).repeat(_STRIDE, 0)[:steps]
    return take(env, task, seed, actions, drawn if description.cameras else ())


def take(env: Environment, task: Task, seed: int, actions: Floats, drawn: Collection[int] = ()) -> Take:
    """An episode of these actions, or as many as it lasts."""
    frame, (instruction,) = env.reset(task, [seed], 0 in drawn)
    frames = []
    for step in range(len(actions) + 1):
        parts = {"state": frame.state, "privileged": frame.privileged, "images": frame.images}
        parts["shown"] = frame.shown or frame.state
        arrays = {f"{part}.{name}": array.copy() for part in parts for name, array in parts[part].items()}
        scores = {name: array.copy() for name, array in frame.measured.items() if name == SCORE}
        frames.append(arrays | scores | {"outcome": frame.outcome.copy()})
        if step == len(actions) or (step and frame.outcome[0] != RUNNING):
            break
        frame = env.step(np.zeros(1, np.intp), actions[step : step + 1].copy(), step + 1 in drawn)
    return Take(instruction, frames)


def behaviour(env: Environment, job: Job) -> str | None:
    """A hash of where a few random actions lead. It shows changes that no file's hash does."""
    ends = {}
    with suppress(Exception):  # the run will meet it too
        for task in job.tasks[:: -(-len(job.tasks) // _PROBED_TASKS)]:
            steps = min(_STRIDE, task.max_steps)
            last = random_take(env, task, env.describe(task), job.seeds[0], steps).frames[-1]
            ends[task.id] = digest.start_hashes({name: array.round(4) for name, array in last.items()}, 1)[0]
        return digest.combined(ends)
    return None


def differences(first: Take, second: Take, same: Callable[[Any, Any], Any] = _equal) -> dict[str, int]:
    """Each array that differs, and `instruction` if that does, with the first step at which it does."""
    found = {} if first.instruction == second.instruction else {"instruction": 0}
    for step, (one, other) in enumerate(zip(first.frames, second.frames, strict=False)):
        for name in sorted(one.keys() & other.keys() - found.keys()):
            if not same(one[name], other[name]):
                found[name] = step
    return found


def departures(first: Take, second: Take) -> dict[str, int]:
    """`differences`, less those of rounding and of a GPU's stray pixels."""

    def alike(ours: Any, theirs: Any) -> Any:
        if ours.shape != theirs.shape or ours.dtype != np.uint8 or ours.ndim < 3:
            return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-6, 1e-6, equal_nan=True)
        gap = np.abs(ours.astype(np.int16) - theirs)
        return gap.mean() <= 0.5 and (gap > 8).mean() <= 5e-4

    return differences(first, second, alike)
