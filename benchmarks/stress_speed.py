"""What a perturbation adds to a step, and what `stress` saves by starting its workers once."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from timing import report

from hylo.bench import load_protocol
from hylo.catalogue.variants import standard_variant, standard_variants
from hylo.core.plugins import Spec
from hylo.engine.blocks import Block
from hylo.engine.runner import BlockRunner

ROUNDS = 7


# It ignores what it sees and solves next to nothing, so a variant's episodes are as long as clean ones.
SWAY = """
import numpy as np

class Sway:
    needs_images = False

    def reset_batch(self, episodes):
        self.dim = episodes[0].action_space.dim

    def act_batch(self, obs):
        return np.full((len(obs.rows), self.dim), 0.2 * np.sin(obs.step / 4))
"""


def cpu_seconds():
    """Of this process and its runtimes. Unlike the clock, it is little moved by other work on the machine."""
    others = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return time.process_time() + sum(times.user + times.system for times in others)


def step_costs(name, task, episodes, steps, policy):
    """For each variant of the states, the cost of a step against a clean one's, with resets and the trace."""
    base = load_protocol(name)
    names = [axis for axis, one in standard_variants(base).items() if not one.optional]
    jobs = {axis: (standard_variant(base, axis) if axis else base).job() for axis in ["", *names]}
    block = Block(0, replace(jobs[""].tasks[task], max_steps=steps), range(10_000, 10_000 + episodes))
    costs = {axis: [] for axis in jobs}
    with closing(BlockRunner()) as runner:
        runner.open(jobs[""], policy)
        for _ in range(ROUNDS):
            for axis, job in jobs.items():
                runner.switch(job)
                start = cpu_seconds()
                played = sum(record.steps for record in runner.play(block).records)
                costs[axis].append((cpu_seconds() - start) / played)
    return {axis: median(np.divide(costs[axis], costs[""])) for axis in names}


def command_seconds(*commands):
    with tempfile.TemporaryDirectory() as out:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for command in commands:
            words = [Path(sys.executable).with_name("hylo"), "bench", *command, "--policy", "policy.bc"]
            subprocess.run([*words, "--name", "bc", "--out", out], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "sway.py")).write_text(SWAY)
        here = Spec(type=f"{file}:Sway")
        beside = Spec(type="remote", params={"ref": here.type, "runtime": "metaworld-sim"})
        rows = [
            (f"a step of {name}+{axis} / a clean one", cost, "<=", 1.15)
            for name, *setting in (("metaworld-10", 1, 25, 100, beside), ("mujoco-reach", 1, 250, 150, here))
            for axis, cost in step_costs(name, *setting).items()
        ]
    parts = ("", "+delay", "+action-noise", "+state-noise", "+no-goal", "+no-instruction")
    whole = command_seconds(["stress", "mujoco-reach"])
    apart = command_seconds(*(["run", f"mujoco-reach{part}"] for part in parts))
    report(*rows, ("`stress mujoco-reach` / a `run` of each of its parts", whole / apart, "<=", 1))
