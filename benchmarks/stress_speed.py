"""What a perturbation adds to a step, and what `stress` saves by starting its workers once."""

import os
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

from hylo.bench import Protocol, load_protocol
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

class SeeingSway(Sway):
    needs_images = True
"""


def cpu_seconds():
    """Of this process and its runtimes. Unlike the clock, it is little moved by other work on the machine."""
    others = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return time.process_time() + sum(times.user + times.system for times in others)


def gymnasium_protocol(task, steps, **params):
    benchmark = {"type": "gymnasium", "params": {"tasks": [task], "max_steps": steps}}
    env = {"type": "gymnasium", "params": {"success_key": None, "score": "return", "reuse": True, **params}}
    return Protocol(name=task["id"], version="1", benchmark=benchmark, env=env, rank_by="score")


def at_one_level(base, axis):
    """As a search plays it."""
    variant = standard_variant(base, axis)
    level = Spec(type=axis, params={"levels": variant.perturb[-1].params["levels"][:1]})
    return variant.model_copy(update={"perturb": [level]})


def step_costs(base, task, episodes, steps, policy, further):
    """The cost of a step against a clean one's, with resets and the trace, for the `further` axes, and
    for a built-in protocol's own."""
    own = standard_variants(base).values() if base.name in ("metaworld-10", "mujoco-reach") else []
    variants = {one.name: standard_variant(base, one.name) for one in own if not one.optional}
    variants |= {axis: at_one_level(base, axis) for axis in further}
    jobs = {axis: protocol.job() for axis, protocol in {"": base, **variants}.items()}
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
    return {axis: median(np.divide(costs[axis], costs[""])) for axis in variants}


def command_seconds(*commands):
    with tempfile.TemporaryDirectory() as out:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for command in commands:
            words = [Path(sys.executable).with_name("hylo"), "bench", *command, "--policy", "policy.bc"]
            subprocess.run([*words, "--name", "bc", "--out", out], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "sway.py")).write_text(SWAY)
        here = Spec(type=f"{file}:Sway")
        beside = Spec(type="remote", params={"ref": here.type, "runtime": "metaworld-sim"})
        seeing = Spec(type=f"{file}:SeeingSway")
        hopper = {"id": "Hopper-v5", "kwargs": {"terminate_when_unhealthy": False}}
        filmed = {"id": "Ant-v5", "kwargs": {"width": 64, "height": 64}}
        pushing = load_protocol("metaworld-10").model_dump()
        pushing["benchmark"]["params"]["tasks"] = ["push-v3"]
        settings = (
            (load_protocol("metaworld-10"), 1, 25, 100, beside, ()),
            (Protocol(**pushing | {"name": "push-v3"}), 0, 25, 100, beside, ("mass", "push")),
            (load_protocol("mujoco-reach"), 1, 250, 150, here, ("mass", "strength")),
            (gymnasium_protocol(hopper, 250), 0, 4, 250, here, ("mass", "friction", "strength", "push")),
            (gymnasium_protocol(filmed, 10, camera=True), 0, 1, 10, seeing, ("light", "camera", "colours")),
        )
        rows = [
            (f"a step of {base.name}+{axis} / a clean one", cost, "<=", 1.15)
            for base, *setting in settings
            for axis, cost in step_costs(base, *setting).items()
        ]
    parts = ("", "+delay", "+action-noise", "+state-noise", "+no-goal", "+no-instruction")
    whole = command_seconds(["stress", "mujoco-reach"])
    apart = command_seconds(*(["run", f"mujoco-reach{part}"] for part in parts))
    report(*rows, ("`stress mujoco-reach` / a `run` of each of its parts", whole / apart, "<=", 1))
