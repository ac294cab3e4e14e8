"""Draw the goals of Meta-World's MT10 and MT50 into the package. Run it in the Meta-World runtime."""

import pickle
from pathlib import Path

import metaworld
import numpy as np

OUT = Path(__file__).resolve().parent.parent / "runner/hylo/envs/metaworld/goals.npz"


def draw():
    """`{suite/task: its 50 goals}`. A goal is the vector from which a task places its objects and target."""
    goals = {}
    for suite, benchmark in (("mt10", metaworld.MT10), ("mt50", metaworld.MT50)):
        for task in benchmark(seed=42).train_tasks:
            goals.setdefault(f"{suite}/{task.env_name}", []).append(pickle.loads(task.data)["rand_vec"])
    return goals


if __name__ == "__main__":
    np.savez_compressed(OUT, **draw())
