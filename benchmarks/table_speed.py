"""`hylo bench table` on 100 methods × 5 seeds × 4 boards of 500 episodes, against `leaderboard`."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import report

from hylo.bench import Scorecard, load_protocol
from hylo.store.cards import summarise

METHODS, SEEDS = 100, 5
BOARDS = ("libero-spatial", "libero-object", "libero-goal", "libero-10")


def write_cards(root):
    """Made-up outcomes on the real boards' episodes."""
    rng = np.random.default_rng(0)
    for protocol in map(load_protocol, BOARDS):
        keys = protocol.episode_keys()
        for method, seed in np.ndindex(METHODS, SEEDS):
            solved = rng.random(len(keys)) < 0.3 + 0.006 * method + rng.normal(0, 0.02)
            episodes = dict(zip(keys, solved.astype(float).tolist(), strict=True))
            Scorecard(
                schema_version="hylo.scorecard/v0.1",
                protocol=protocol.name,
                protocol_version=protocol.version,
                protocol_digest=protocol.digest,
                policy=f"m{method}-{seed}",
                agent={"type": "made-up", "params": {}},
                episodes=episodes,
                code={"method": {"id": f"m{method}", "training_seed": seed}},
                **summarise(episodes),
            ).save(Path(root, "scorecards", protocol.name, f"m{method}-{seed}.json"))


def cpu_seconds(root, *command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    hylo = Path(sys.executable).with_name("hylo")
    subprocess.run([hylo, "bench", *command], cwd=root, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        write_cards(root)
        boards = cpu_seconds(root, "leaderboard")
        print(f"`leaderboard` takes {boards:.1f} CPU seconds")
        options = [["--format", name] for name in ("markdown", "latex", "json")] + [["--by", "task"]]
        ratios = [
            (" ".join(o), cpu_seconds(root, "table", "--suite", "libero", *o) / boards) for o in options
        ]
    report(*((f"`table {words}` / `leaderboard`", ratio, "<=", 2) for words, ratio in ratios))
