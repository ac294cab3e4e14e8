"""The CPU time that filming adds to `verify`, on the first blocks of committed cards.

Name cards as arguments, or none for the Meta-World expert's, which needs `hylo bench setup metaworld`.
"""

import sys
import time

import psutil
from timing import fresh, report

from hylo.bench import Scorecard
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.roots import find_root
from hylo.review.verify.replayer_child import _Child
from hylo.store import motion
from hylo.store.replay import load_replay, replay_path

BLOCKS = 6


def cpu_seconds(path, filmed):
    """Of a replayer and its runtime, from their start to the end of the blocks."""
    motion.MAX_EPISODES *= filmed
    card, replay, child = Scorecard.load(path), load_replay(replay_path(path)), _Child()
    protocol = Catalogue(find_root()).boards[card.board].protocol
    blocks = child.open(protocol.model_dump(), list(card.episodes))[0]
    child.load_policy(None)
    for number, keys in enumerate(blocks[:BLOCKS]):
        played = child.replay(number, {key: replay[key] for key in keys}, {})
        assert all(bool(episode[1]) == filmed for episode in played)
    runtimes = sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children(recursive=True))
    child.close()
    return time.process_time() + runtimes


if __name__ == "__main__":
    rows = []
    for path in map(find_root().joinpath, sys.argv[1:] or ["scorecards/metaworld-10/expert.json"]):
        filmed, plain = (fresh(cpu_seconds, path, flag) for flag in (True, False))
        rows.append(
            (f"{path.parent.name}/{path.stem}: CPU time filmed / not filmed", filmed / plain, "<=", 1.1)
        )
    report(*rows)
