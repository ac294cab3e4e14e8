"""Memory from 10,000 to 100,000 episodes, and Ray against the local pool on a minute of work."""

import math
import sys
import tempfile
from pathlib import Path

from timing import IK, OWN_IK, fresh, peak_mb, reach, report, timed_run

from hylo.bench.run import run_protocol
from hylo.core.scorecard import Scorecard


def loaded_card_mb(episodes):
    """The memory that just reading a card of this size takes: what its own entries cost."""
    with tempfile.TemporaryDirectory() as out:
        card, path = run_protocol(reach(2), IK, "bench", out)
        keys = reach(episodes).episode_keys()
        code = {"evidence": {"steps": dict.fromkeys(keys, 36)}}
        card.model_copy(update={"episodes": dict.fromkeys(keys, 1.0), "code": code}).save(path)
        return fresh(_load, path)


def _load(path: Path):
    Scorecard.load(path)
    return peak_mb()


if __name__ == "__main__":
    few, many = timed_run(IK, 10_000), timed_run(IK, 100_000)
    entries = loaded_card_mb(100_000) - loaded_card_mb(10_000)
    print(
        f"10,000 episodes: {few}\n100,000 episodes: {many}\ncard entries: {entries:.0f} MB", file=sys.stderr
    )

    # An ordinary policy sends a block for every episode, which is the hardest case for Ray.
    episodes = 2000 * math.ceil(60 / timed_run(OWN_IK, 2000, workers=2).seconds)
    local, ray = (timed_run(OWN_IK, episodes, workers=2, executor=name).seconds for name in ("local", "ray"))
    print(f"{episodes} episodes: local pool {local:.1f} s, Ray {ray:.1f} s", file=sys.stderr)
    report(
        ("peak memory while playing, 100,000 / 10,000 episodes", many.playing_mb / few.playing_mb, "<=", 1.1),
        (
            "growth of the whole peak / growth of reading the card",
            (many.peak_mb - few.peak_mb) / entries,
            "<=",
            1.5,
        ),
        ("Ray / local pool, two workers", ray / local, "<=", 1.25),
    )
