"""A served model on LIBERO and on Meta-World's camera board, against vla-eval's own runner.

It needs both runtimes, two idle cores, and as its argument a folder with vla-eval for LIBERO's Python:

    uv pip install --python LIBERO_VENV/bin/python --target FOLDER vla-eval==0.8.0 torch numpy==1.26.4

A run's time counts from its first call of the model, which leaves out imports and the first scene.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from timing import report

from hylo.bench import load_protocol
from hylo.core.parsing import dump_yaml
from hylo.runtimes.profile import find_runtime

EPISODES, STEPS = 12, 80  # on one task of LIBERO-Spatial
HYLO = Path(sys.executable).with_name("hylo")


class Timed(NamedTuple):
    seconds: float
    busy: float  # the share of the middle half of the run in which the cores were, or else the model


@contextmanager
def stand_in(python, env, dimensions):
    """The servers' addresses, and a function that times commands that run together against them."""

    def timed(*commands):
        began, loads = time.time(), {}
        running = [
            subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) for command in commands
        ]
        while any(one.poll() is None for one in running):
            loads[time.time()] = psutil.cpu_percent(0.2) / 100
        if any(one.returncode for one in running):
            sys.exit(f"This failed: {commands[0]}")
        calls = [at for line in log.read_text().splitlines()[1:] if (at := float(line)) > began]
        seconds = time.time() - calls[0]
        start, end = calls[0] + seconds / 4, calls[0] + 3 * seconds / 4
        cores = [load for at, load in loads.items() if start < at < end]
        model = 0.1 * sum(start < at < end for at in calls) / (end - start)
        print(f"{seconds:.1f} s; cores {sum(cores) / len(cores):.0%} busy, model {model:.0%}", flush=True)
        return Timed(seconds, max(sum(cores) / len(cores), model))

    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        script = Path(__file__).with_name("stand_in_servers.py")
        server = subprocess.Popen([python, script, str(dimensions)], env=env, stdout=output)
        try:
            while not log.read_text().endswith("\n"):
                time.sleep(0.2 if server.poll() is None else sys.exit("The servers did not start."))
            urls = {kind: f"ws://127.0.0.1:{port}" for kind, port in json.loads(log.read_text()).items()}
            yield Path(folder), urls, timed
        finally:
            server.kill()


def ours(folder, protocol, kind, url, concurrency, workers, variant="", **benchmark):
    fields = load_protocol(protocol).model_dump() | {"name": "small"}
    fields["benchmark"]["params"] |= benchmark
    (folder / "small.yaml").write_text(dump_yaml(fields))
    spec = json.dumps({"type": kind, "params": {"url": url, "concurrency": concurrency}})
    print(f"{protocol}{variant}, {kind}, concurrency {concurrency}, {workers} worker(s)", flush=True)
    return [
        HYLO,
        "bench",
        "run",
        f"small.yaml{variant}",
        "--policy",
        spec,
        "--name",
        "p",
        f"--workers={workers}",
    ]


def theirs(folder, python, url, shards):
    benchmark = {
        "benchmark": "vla_eval.benchmarks.libero.benchmark:LIBEROBenchmark",
        "episodes_per_task": EPISODES,
        "max_tasks": 1,
        "max_steps": STEPS,
        "params": {"suite": "libero_spatial"},
    }
    (folder / "theirs.yaml").write_text(dump_yaml({"server": {"url": url}, "benchmarks": [benchmark]}))
    print(f"vla-eval's runner, {shards} shards", flush=True)
    run = [python, "-c", "from vla_eval.cli.main import main; main()", "run", "-c", "theirs.yaml"]
    options = ["--no-docker", "--no-save", "--render", "cpu", "--num-shards", str(shards), "--shard-id"]
    return [[*run, *options, str(shard)] for shard in range(shards)]


def on_libero(python, env):
    small = {"task_indices": [0], "n_heldout": EPISODES, "max_steps": STEPS}
    with stand_in(python, env, 7) as (folder, urls, timed):

        def run(kind, variant="", **more):
            return timed(ours(folder, "libero-spatial", kind, urls[kind], 6, 2, variant, **small | more))

        openpi, vla_eval, undrawn = (
            run("openpi"),
            run("vla_eval"),
            run("openpi", "+blind", n_heldout=4 * EPISODES),
        )
        best = min(timed(*theirs(folder, python, urls["vla_eval"], shards)).seconds for shards in (2, 4))
    return [
        ("LIBERO through openpi / vla-eval's runner, episodes an hour", best / openpi.seconds, ">=", 3),
        ("LIBERO through vla-eval's server / its own runner", best / vla_eval.seconds, ">=", 1),
        ("without drawing: the cores or the model are busy, %", 100 * undrawn.busy, ">=", 85),
    ]


def on_metaworld(python, env):
    small = {"tasks": ["push-v3", "door-open-v3"], "heldout": 18, "max_steps": 100}
    with stand_in(python, env, 4) as (folder, urls, timed):
        one, many = (
            timed(
                ours(folder, "metaworld-10-camera", "vla_eval", urls["vla_eval"], *settings, **small)
            ).seconds
            for settings in ((1, 1), (9, 2))
        )
    return [("metaworld-10-camera, in flight together / one at a time", one / many, ">=", 5)]


if __name__ == "__main__":
    if not sys.argv[1:]:
        print("Skipped: give the folder that has vla-eval. See the top of this file.")
        sys.exit()
    runtime = find_runtime("libero-sim", None, {})
    env = os.environ | dict(runtime.env)
    peer = Path(tempfile.mkdtemp(), "python")  # only vla-eval's own processes may see that folder
    peer.write_text(f'#!/bin/sh\nPYTHONPATH="{Path(sys.argv[1]).resolve()}" exec "{runtime.python}" "$@"\n')
    peer.chmod(0o755)
    try:
        report(*on_metaworld(peer, env), *on_libero(peer, env))
    finally:
        peer.unlink()
        peer.parent.rmdir()
