"""What the audit adds to a run of a user's policy and simulator, and `stress` with nothing left to play."""

import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

from timing import report

from hylo.bench import Protocol, load_protocol, run_protocol, stress
from hylo.engine.runner import BlockRunner

ROUNDS = 5
EXAMPLES = Path(__file__).parents[1] / "examples"
POLICY = f"{EXAMPLES / 'reacher.py'}:Spring"


def reacher(episodes):
    fields = load_protocol(EXAMPLES / "reacher.yaml").model_dump()
    fields["benchmark"]["params"]["heldout"] = episodes
    return Protocol.model_validate(fields)


def seconds(call, *args, **options):
    start = time.process_time()
    call(*args, **options)
    return time.process_time() - start


def audit_share(protocol):
    """Its CPU time, as a share of the rest of the run."""
    audit, spent = BlockRunner.audit, []

    def timed(*args):
        spent.append(seconds(audit, *args))

    with tempfile.TemporaryDirectory() as out, patch.object(BlockRunner, "audit", timed):
        whole = seconds(run_protocol, protocol, POLICY, "p", out, workers=1)
    return sum(spent) / (whole - sum(spent))


def nothing_left(protocol):
    with tempfile.TemporaryDirectory() as out:
        clean = seconds(run_protocol, protocol, POLICY, "p", out, workers=1)
        stress(protocol, POLICY, "p", out, workers=1)
        return seconds(stress, protocol, POLICY, "p", out, workers=1) / clean


if __name__ == "__main__":
    small, large, kept = (
        median(measure(reacher(episodes)) for _ in range(ROUNDS))
        for measure, episodes in ((audit_share, 20), (audit_share, 1000), (nothing_left, 200))
    )
    report(
        ("the audit of 20 episodes, in episodes", 20 * small, "<=", 5),
        ("the audit of 1,000 episodes / the rest of the run", large, "<=", 0.05),
        ("`stress` with nothing left to play / a clean run of 200 episodes", kept, "<=", 0.5),
    )
