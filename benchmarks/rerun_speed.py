"""Re-running a model's card from a cold cache, against the run that made it. Whole commands, one worker.

It needs bubblewrap, and Meta-World's runtime in the profile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from timing import reach, report

from hylo.bench import attach_replay, export_policy, load_protocol, lock_protocols, show_protocol

HYLO = Path(sys.executable).with_name("hylo")


def hylo(*args):
    """Its output, and the seconds that it took."""
    start = time.perf_counter()
    done = subprocess.run([HYLO, "bench", *args], check=True, capture_output=True, text=True)
    return done.stdout, time.perf_counter() - start


def ratio(protocol, policy, rounds):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in ("protocols", "models"):
            Path(name).mkdir()
        Path("protocols/timed.yaml").write_text(show_protocol(protocol.model_copy(update={"name": "timed"})))
        lock_protocols(folder)
        exported = export_policy(policy, "model.onnx", protocol=protocol)
        Path(f"models/{exported['sha256']}.onnx").write_bytes(Path("model.onnx").read_bytes())
        ratios = []
        for number in range(rounds):
            printed, run = hylo("run", "timed", "--policy", "model.onnx", "--name", "model", "--workers", "1")
            attach_replay(json.loads(printed)["scorecard"])
            printed, verify = hylo("verify", "--cache", f"cache-{number}")
            assert printed.startswith("re-run"), printed
            print(f"{protocol.name}: run {run:.1f} s, verify {verify:.1f} s", file=sys.stderr)
            ratios.append(verify / run)
        os.chdir("/")
    return median(ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--goals", type=int, default=20, help="for each of Meta-World's 10 tasks")
    options = parser.parse_args()
    metaworld = load_protocol("metaworld-10")
    metaworld.benchmark.params["heldout"] = options.goals
    cloning = {"type": "policy.metaworld_bc", "params": {"tasks": 10}}
    cases = (
        (f"{10 * options.goals} Meta-World episodes", metaworld, cloning),
        ("10,000 episodes of the arm", reach(10_000), "policy.bc"),
    )
    report(
        *(
            (f"verify / run, {what}", ratio(protocol, policy, options.rounds), "<=", 1.5)
            for what, protocol, policy in cases
        )
    )
