"""Watching a `hylo bench run` from outside, to disturb it."""

import json
import subprocess
import time
from pathlib import Path

import psutil

from hylo.bench import run_protocol
from hylo.core.scorecard import Scorecard
from support import HYLO, double, small_reach, write_protocol

SEEDS = 10


def command(policy, *more):
    protocol = write_protocol(Path("protocol.yaml"), small_reach(SEEDS))
    return ["bench", "run", str(protocol), "--policy", json.dumps(policy), "--name", "n", *map(str, more)]


def start(words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([HYLO, *words], text=True, start_new_session=True, **pipes, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def saved_blocks():
    return sorted(Path().glob("runs/*/traces/*.npz"))


def all_gone(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, processes))


def result(card=None):
    """What must not depend on how a run was split or disturbed."""
    card = card or Scorecard.load("scorecards/small/n.json")
    return list(card.episodes.items()), card.metrics, card.code["evidence"]


def straight():
    return result(run_protocol(small_reach(SEEDS), double("Noisy"), "n", "straight")[0])
