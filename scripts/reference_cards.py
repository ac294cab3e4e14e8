"""Make the reference cards of the MuJoCo boards again, with a replay beside each learned one."""

import argparse
import sys
import time
from pathlib import Path

from hylo.bench import attach_replay, run_protocol


def spec(kind, **params):
    return {"type": kind, "params": params}


SHIPPED_SEED = 0  # the training seed of the weights in the package
CHUNKING = {family: spec(f"policy.{family}") for family in ("knn", "bc", "flow", "tokens")}
LEARNED = CHUNKING | {
    "mpc": spec("policy.mpc"),
    "bc-ensemble": spec("temporal_ensemble", policy=CHUNKING["bc"], m=0.01),
    "flow-steered": spec(
        "steered",
        sampler=CHUNKING["flow"],
        steering={"n_samples": 8, "selector": "medoid", "execution_steps": 8},
    ),
}
RANDOM = {"random": spec("baseline.random")}
BOARDS = {
    "mujoco-reach": {f"ik-{kp}": spec("baseline.planar_ik", kp=kp) for kp in (0.3, 0.05, 0.025)}
    | RANDOM
    | LEARNED,
    "mujoco-reach-realtime": CHUNKING,
    "mujoco-table": {
        "object-reach": spec("composable.object_reach"),
        "nearest-object": spec("baseline.nearest_object"),
    }
    | RANDOM,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).resolve().parent.parent,
        help="the folder for runs/ and scorecards/ (default: this repository)",
    )
    out = parser.parse_args().out
    for protocol, policies in BOARDS.items():
        for name, policy in policies.items():
            start = time.perf_counter()
            seed = SHIPPED_SEED if name in LEARNED else None
            card, path = run_protocol(protocol, policy, name, out, method=name, training_seed=seed)
            if name in LEARNED:
                attach_replay(path)
            seconds = time.perf_counter() - start
            print(f"{protocol:22} {name:15} {card.metrics['success_mean']:6.1%} {seconds:5.1f} s")
    if card.code["git_dirty"] is not False:
        print(
            "These cards name no clean commit. Commit your changes before you publish any.", file=sys.stderr
        )


if __name__ == "__main__":
    main()
