"""The whole command on `metaworld-10` with the experts, against Meta-World's own plain loop."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from timing import report

import hylo.envs.metaworld
from hylo.runtimes.profile import read_profile

GOALS = Path(hylo.envs.metaworld.__file__).with_name("goals.npz")

# Its clock starts once Meta-World is imported and the goals are there. Ours includes all of start-up.
PLAIN_LOOP = """
import json, pickle, sys, time, warnings
import metaworld, numpy as np
from metaworld.env_dict import MT10_V3
from metaworld.policies import ENV_POLICY_MAP

warnings.simplefilter("ignore")
goals, steps = dict(np.load(sys.argv[1])), {}
start = time.perf_counter()
for name, kind in MT10_V3.items():
    env = kind()
    for i, goal in enumerate(goals[f"mt10/{name}"]):
        data = {"env_cls": kind, "rand_vec": goal, "partially_observable": False}
        env.set_task(metaworld.Task(name, pickle.dumps(data)))
        expert, (observation, _) = ENV_POLICY_MAP[name](), env.reset()
        for step in range(1, 501):
            observation, _, _, _, info = env.step(np.clip(expert.get_action(observation), -1, 1))
            if info["success"]:
                break
        steps[f"metaworld/{name}#{i}"] = step
print(json.dumps([time.perf_counter() - start, steps]))
"""


def plain_loop():
    """Its seconds, and each episode's steps."""
    python = read_profile()["runtimes"]["metaworld-sim"]["python"]
    return json.loads(subprocess.check_output([python, "-c", PLAIN_LOOP, GOALS]))


def command(workers):
    """Its seconds, each episode's steps, and the peak memory of all its processes together, in MB."""
    with tempfile.TemporaryDirectory() as out:
        run = ["bench", "run", "metaworld-10", "--policy", "baseline.metaworld_expert", "--name", "expert"]
        options = ["--out", out, "--set", f"workers={workers}"]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [Path(sys.executable).with_name("hylo"), *run, *options], stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
                process.wait(0.5)
        seconds = time.perf_counter() - start
        card = json.loads(Path(out, "scorecards/metaworld-10/expert.json").read_text())
    return seconds, card["code"]["evidence"]["steps"], peak / 2**20


if __name__ == "__main__":
    (one, steps, memory), (two, steps_of_two, _), (plain, plain_steps) = command(1), command(2), plain_loop()
    print(f"one worker {one:.1f} s, two {two:.1f} s; the plain loop {plain:.1f} s", file=sys.stderr)
    differing = sum(not steps[key] == steps_of_two[key] == count for key, count in plain_steps.items())
    report(
        ("`run metaworld-10` with the experts / the plain loop", one / plain, "<=", 1.2),
        ("speed-up with two workers", one / two, ">=", 1.7),
        ("peak memory with one worker, all processes, MB", memory, "<=", 1000),
        ("episodes whose steps differ from the plain loop's", differing, "<=", 0),
    )
