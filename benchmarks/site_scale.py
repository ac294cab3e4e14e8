"""`hylo bench site` on 10,000 made-up cards of 100 episodes on 10 boards, against 1,000 on 10 boards.

The cards lie in a temporary git repository with a remote, and have a verification report.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import IK, fresh, report

from hylo.bench import Protocol, load_protocol, run_protocol
from hylo.store.cards import summarise
from hylo.store.report import Trust, content_hash, write_report

BOARDS = 10


def write_cards(root, count):
    """Variations on one real card. The boards are five pairs of a sync and a realtime protocol."""
    with tempfile.TemporaryDirectory() as out:
        real, _ = run_protocol("mujoco-reach", IK, "real", out)
    rng, keys, levels = np.random.default_rng(0), list(real.episodes), {}
    for board in range(BOARDS):
        fields = load_protocol("mujoco-reach-realtime" if board % 2 else "mujoco-reach").model_dump()
        protocol = Protocol.model_validate(fields | {"name": f"made-up-{board}", "seed": board // 2})
        difficulty = rng.normal(size=len(keys))
        for i in range(count // BOARDS):
            outcomes = (rng.normal() + rng.normal(size=len(keys)) > difficulty).astype(float).tolist()
            episodes = dict(zip(keys, outcomes, strict=True)) | ({keys[i % 100]: None} if i % 10 == 0 else {})
            steps = dict(zip(keys, rng.integers(20, 151, len(keys)).tolist(), strict=True))
            evidence = real.code["evidence"] | {"protocol": protocol.measured(), "steps": steps}
            changes = {
                "protocol": protocol.name,
                "protocol_digest": protocol.digest,
                "policy": f"made-up-policy-{i:04}",
                "episodes": episodes,
                "code": real.code | {"git_sha": rng.bytes(20).hex(), "evidence": evidence},
            }
            path = root / "scorecards" / protocol.name / f"{changes['policy']}.json"
            real.model_copy(update=changes | summarise(episodes)).save(path)
            levels[content_hash(path)] = Trust(level=("re-run", "replayed", "self-reported")[i % 3])
    write_report(root / "verified", levels, {})
    author = "-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "gc.auto=0"
    remote = "remote", "add", "origin", "https://example.org/some-lab/its-leaderboard.git"
    for command in (("init", "-q"), remote, ("add", "scorecards"), ("commit", "-qm", "Add cards")):
        subprocess.run(["git", *author, *command], cwd=root, check=True)


def build(count):
    """Seconds, peak megabytes, and the megabytes of the largest board page."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        fresh(write_cards, root, count)
        command = [Path(sys.executable).with_name("hylo"), "bench", "site", "--verified", "verified"]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
        if status or len(list(root.glob("_site/cards/*/*.html"))) != count:
            sys.exit("The build failed, or left cards out.")
        page = max(path.stat().st_size for path in root.glob("_site/boards/*/index.html"))
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{count:,} cards: {seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
    return seconds, peak / 1e6, page / 1e6


if __name__ == "__main__":
    baseline, _, _ = build(1_000)
    seconds, peak, page = build(10_000)
    report(
        ("`site` on 10,000 cards, seconds", seconds, "<=", 30),
        ("that / the time for 1,000 cards", seconds / baseline, "<=", 12),
        ("its peak memory, MB", peak, "<=", 1000),
        ("the page of a board of 1,000 rows, MB", page, "<=", 1),
    )
