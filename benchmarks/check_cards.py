"""`hylo bench check` on 10,000 cards of 100 episodes, against only parsing their JSON."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import IK, report

from hylo.bench import load_protocol, run_protocol
from hylo.catalogue.policy_spec import config_digest
from hylo.store.cards import summarise

CARDS = 10_000


def write_cards(root):
    """Variations on one real card, each with outcomes of its own and the figures that follow from them."""
    protocol, rng = load_protocol("mujoco-reach"), np.random.default_rng(0)
    real, path = run_protocol(protocol, IK, "card-0", root)
    for i in range(1, CARDS):
        name, solved = f"card-{i}", rng.random(len(real.episodes)) < rng.random()
        episodes = dict(zip(real.episodes, solved.astype(float).tolist(), strict=True))
        figures = summarise(episodes)
        figures["metrics"] = real.metrics | figures["metrics"]
        fields = {"policy": name, "episodes": episodes, "config_digest": config_digest(protocol, name, IK)}
        real.model_copy(update=fields | figures).save(path.with_stem(name))
    return list(path.parent.iterdir())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        files = write_cards(root)
        start = time.perf_counter()
        for file in files:
            json.loads(file.read_bytes())
        parsing, start = time.perf_counter() - start, time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("hylo"), "bench", "check"], cwd=root, check=True)
        checking = time.perf_counter() - start
    report(
        (f"`check` on {len(files):,} cards, seconds", checking, "<=", 15),
        ("that / parsing their JSON", checking / parsing, "<=", 15),
    )
