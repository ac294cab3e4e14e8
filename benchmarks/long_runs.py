"""Memory from 10,000 to 100,000 episodes, and Ray against the local pool on a minute of work."""

import math
import sys
import tempfile

import psutil
from timing import IK, OWN_IK, fresh, reach, report, timed_run

from hylo.bench import run_protocol
from hylo.core.scorecard import Scorecard


def write_card(episodes, out):
    card, path = run_protocol(reach(2), IK, "bench", out)
    keys = reach(episodes).episode_keys()
    code = {"evidence": {"steps": dict.fromkeys(keys, 36)}}
    card.model_copy(update={"episodes": dict.fromkeys(keys, 1.0), "code": code}).save(path)
    return path


def mb_holding(path):
    card = Scorecard.load(path)
    return psutil.Process().memory_info().rss / 2**20 if card.episodes else math.nan


def card_mb(episodes):
    """The memory of a process that has only read a card of this size."""
    with tempfile.TemporaryDirectory() as out:
        return fresh(mb_holding, fresh(write_card, episodes, out))


def ray_over_local(policy, episodes):
    local, ray = (timed_run(policy, episodes, workers=2, executor=name).seconds for name in ("local", "ray"))
    print(f"{episodes:,} episodes: local pool {local:.1f} s, Ray {ray:.1f} s", file=sys.stderr)
    return ray / local


if __name__ == "__main__":
    few, many = timed_run(IK, 10_000), timed_run(IK, 100_000)
    entries = card_mb(100_000) - card_mb(10_000)
    print(f"10,000: {few}\n100,000: {many}\nthe card's entries add {entries:.0f} MB", file=sys.stderr)
    a_minute = ray_over_local(IK, 1000 * math.ceil(100 * 1.6 * 60 / many.seconds))
    print(f"Ray at its worst, one quick episode a block: {ray_over_local(OWN_IK, 2000):.2f} times as long")
    report(
        ("peak memory while playing, 100,000 / 10,000 episodes", many.playing_mb / few.playing_mb, "<=", 1.1),
        (
            "growth of the whole peak / growth of the card's entries",
            (many.peak_mb - few.peak_mb) / entries,
            "<=",
            2,
        ),
        ("Ray / local pool, a minute of IK on two workers", a_minute, "<=", 1.25),
    )
