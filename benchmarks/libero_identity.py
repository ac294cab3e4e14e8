"""Whether our LIBERO gives the bits of the stock loop on all 130 tasks, or on the suites that are named.

Needs the runtime libero-sim, and about 20 minutes. Each task has one episode, in which the hand grabs at an
object. We play it in a fresh simulator, and in a used one between two others. Every third task is perturbed,
and every tenth has images.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def enter_runtime():
    """Run this script again in LIBERO's interpreter, unless that is where it is."""
    if os.environ.get("IN_LIBERO_RUNTIME"):
        return
    from hylo.runtimes.profile import find_runtime

    runtime = find_runtime("libero-sim", None, {})
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("runner", "tests/support"))
    variables = os.environ | runtime.env | {"PYTHONPATH": paths, "IN_LIBERO_RUNTIME": "1"}
    sys.exit(subprocess.call([runtime.python, *sys.argv], env=variables, stdin=subprocess.DEVNULL))


def main(chosen):
    from libero_stock import STEPS, Case, compare

    from hylo.envs.libero.tasks import LiberoBenchmark, suites

    tasks = [task for suite in chosen or suites() for task in LiberoBenchmark(suite).tasks()]
    counts = Counter()
    for number, task in enumerate(tasks):
        drawn = (0, 60, STEPS) if number % 10 == number // 10 % 10 else ()
        found = compare(Case(task, seed=7 * number, varied=number % 3 == 0, drawn=drawn))
        counts.update(name for name, value in found.items() if value)
        print(task.id, found["differences"] or "identical", flush=True)
    print(f"{len(tasks) - counts['differences']} of {len(tasks)} tasks are identical")
    print(", ".join(f"{name}: {counts[name]}" for name in ("touched", "grasped", "solved", "drawn")))
    return 1 if counts["differences"] else 0


if __name__ == "__main__":
    enter_runtime()
    sys.exit(main(sys.argv[1:]))
