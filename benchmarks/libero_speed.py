"""Our LIBERO's CPU time without images, compared with the stock loop's, and its memory for eight episodes.

Needs the runtime libero-sim. The two take turns at each step, with the same actions, in which the hand grabs
at an object. The stock loop is spared its cameras.
"""

import resource
import sys
import time
from collections import Counter

import numpy as np
from libero_identity import enter_runtime

# Two tasks of each suite. The lean step was not profiled on any of them.
TASKS = {"spatial": (4, 9), "object": (2, 7), "goal": (0, 5), "10": (1, 8), "90": (20, 75)}
EPISODE_STEPS = 150  # a good policy's, in a short suite
SIDE_BY_SIDE = 8


def tasks():
    from hylo.envs.libero.tasks import LiberoBenchmark

    return [
        task for suite in TASKS for task in LiberoBenchmark(f"libero_{suite}", list(TASKS[suite])).tasks()
    ]


def peak_gb():
    """Of this process, once it has drawn a block of each suite."""
    from hylo.envs.libero.simulator import Libero

    libero = Libero()
    for task in tasks()[::2]:
        libero.reset(task, range(SIDE_BY_SIDE), True)
        libero.step(np.arange(SIDE_BY_SIDE), np.zeros((SIDE_BY_SIDE, 7)), False)
    libero.close()
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def seconds_of(task):
    """The mean CPU time of each side's resets and steps."""
    from libero_stock import STEPS, Case, Grabber, Stock

    from hylo.envs.libero.simulator import Libero

    seconds = Counter()

    def timed(name, share, call, *args):
        start = time.process_time()
        result = call(*args)
        seconds[name] += share * (time.process_time() - start)
        return result

    case, libero = Case(task, seed=3), Libero()
    libero.reset(task, [0], False)
    stock, grabber = Stock(case), Grabber(case.seed)
    for _ in range(2):
        timed("our reset", 1 / 2, libero.reset, task, [case.seed], False)
        arrays = timed("stock reset", 1 / 2, stock.reset)
    for step in range(STEPS):
        action = grabber(step, stock.env, arrays)
        frame = timed("our step", 1 / STEPS, libero.step, np.array([0]), action[np.newaxis], False)
        arrays = timed("stock step", 1 / STEPS, stock.step, action)
    if frame.state["joint_pos"].tobytes() != arrays["joint_pos"].tobytes():
        sys.exit(f"{task.id}: the two played different episodes")
    stock.close()
    libero.close()
    for side in ("our", "stock"):
        seconds[f"{side} episode"] = seconds[f"{side} reset"] + EPISODE_STEPS * seconds[f"{side} step"]
    return seconds


def main():
    gigabytes = peak_gb()
    met = gigabytes <= 3
    print(f"peak memory, {SIDE_BY_SIDE} side by side with images: {gigabytes:.2f} GB (target 3)", flush=True)
    timings = [seconds_of(task) for task in tasks()]
    for part, target in (("step", 0.4), ("reset", 0.2), ("episode", 0.4)):
        ours, stock = (np.array([one[f"{side} {part}"] for one in timings]) for side in ("our", "stock"))
        ratio = ours.sum() / stock.sum()
        met &= ratio <= target
        times = f"{1000 * ours.mean():.1f} ms and {1000 * stock.mean():.1f} ms"
        print(f"{part}: {ratio:.2f} (target {target}), {times}; by task {np.round(ours / stock, 2)}")
    return 0 if met else 1


if __name__ == "__main__":
    enter_runtime()
    sys.exit(main())
