"""The episode loop against bare physics, with traces on and every block saved. Medians of five rounds."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from timing import IK, OWN_IK, report, timed_run

from hylo.envs.arm.physics import SUBSTEPS
from hylo.envs.arm.reach import XML

ROUNDS = 5


def bare_physics(steps):
    """One call of mj_step for all these control steps."""
    import mujoco

    model = mujoco.MjModel.from_xml_string(XML)
    data, step = mujoco.MjData(model), mujoco.mj_step
    data.ctrl[:] = 0.3, 0.5
    start = time.perf_counter()
    step(model, data, SUBSTEPS * steps)
    return time.perf_counter() - start


def two_core_ceiling(steps=100_000):
    """What a second process gains bare physics on this machine. Shared or virtual cores give less than 2."""
    with ProcessPoolExecutor(2) as pool:
        return bare_physics(steps) * sum(1 / seconds for seconds in pool.map(bare_physics, [steps] * 2))


def process_seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def one_round():
    # Each baseline is timed right beside its run, since a shared machine's speed drifts.
    two, one = timed_run(IK, 10_000, workers=2), timed_run(IK, 10_000)
    bare, own = bare_physics(one.steps), timed_run(OWN_IK, 1000)
    own_ratio = own.seconds / bare_physics(5 * own.steps) * 5
    with tempfile.TemporaryDirectory() as out:
        run = ("bench", "run", "mujoco-reach", "--policy", "baseline.planar_ik", "--name", "ik", "--out", out)
        imports = ("-c", "import mujoco, pydantic, yaml, git")
        hylo = Path(sys.executable).with_name("hylo")
        start_up = median(
            process_seconds(hylo, *run) / process_seconds(sys.executable, *imports) for _ in range(5)
        )
    print(
        f"one worker {one.seconds:.2f} s, two {two.seconds:.2f} s; "
        f"bare physics {bare:.2f} s, and {two_core_ceiling():.2f} times as fast on two cores",
        file=sys.stderr,
    )
    return one.seconds / bare, one.peak_mb, one.seconds / two.seconds, own_ratio, start_up


if __name__ == "__main__":
    block, memory, speed_up, own, start_up = map(
        median, zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    )
    report(
        ("10,000 IK episodes / bare physics", block, "<=", 1.6),
        ("their peak memory, MB", memory, "<=", 400),
        ("speed-up with two workers", speed_up, ">=", 1.6),
        ("a one-at-a-time policy / bare physics", own, "<=", 10),
        ("whole `run mujoco-reach` / importing its libraries", start_up, "<=", 1.75),
    )
