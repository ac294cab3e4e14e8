"""What the run benchmarks share: a timed run in a fresh process, and the table of results."""

import math
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from hylo.bench import Execution, Protocol, load_protocol, run_protocol

IK = {"type": "baseline.planar_ik", "params": {"kp": 0.3}}
OWN_IK = {"type": f"{__file__}:OneAtATime", "params": {}}


class OneAtATime:
    """The IK controller as a user would write it."""

    def act(self, obs):
        x, y = obs.state["target_pos"]
        elbow = math.acos(max(-1.0, min(1.0, (x * x + y * y - 0.3**2 - 0.25**2) / (2 * 0.3 * 0.25))))
        shoulder = math.atan2(y, x) - math.atan2(0.25 * math.sin(elbow), 0.3 + 0.25 * math.cos(elbow))
        error = (np.array([shoulder, elbow]) - obs.state["qpos"] + np.pi) % (2 * np.pi) - np.pi
        return np.clip(0.3 * error / 0.05, -1, 1)


class Timed(NamedTuple):
    seconds: float  # from the first worker being ready to the card being written
    steps: int
    peak_mb: float
    playing_mb: float  # the peak before the card was put together


def reach(episodes):
    fields = load_protocol("mujoco-reach").model_dump()
    fields["benchmark"]["params"]["heldout"] = episodes // 2
    return Protocol.model_validate(fields)


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _run(policy, episodes, options):
    marks = {}

    def progress(done, total):
        marks.setdefault("start", time.perf_counter())
        if done == total:
            marks["mb"] = peak_mb()

    with tempfile.TemporaryDirectory() as out:
        card, _ = run_protocol(
            reach(episodes), policy, "bench", out, execution=Execution(**options), progress=progress
        )
        seconds = time.perf_counter() - marks["start"]
    return Timed(seconds, sum(card.evidence.steps.values()), peak_mb(), marks["mb"])


def fresh(function, *args):
    """Call `function` in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *args).result()


def timed_run(policy, episodes, **options):
    return fresh(_run, policy, episodes, options)


def report(*rows):
    """Print rows of (what, value, "<=" or ">=", target), and exit 1 if a target is missed."""
    met = [value <= target if sign == "<=" else value >= target for _, value, sign, target in rows]
    for (what, value, sign, target), ok in zip(rows, met, strict=True):
        print(f"{what:62} {value:8.2f}  (target {sign} {target}){'' if ok else '  MISSED'}")
    sys.exit(0 if all(met) else 1)
