"""LIBERO with chunks of 10: rendering on demand against rendering every step. Target: 3.5 times as fast.

Needs the runtime libero-sim. Both runs go through `run_protocol`, and differ only in `trace.image_every`. The
clock runs from the policy's first call to its last, so it leaves out the start-up, which the two share.
"""

import hashlib
import sys
import tempfile
import time

from hylo.bench import Protocol, load_protocol, run_protocol

CHUNK = 10
TARGET = 3.5


class Wanderer:
    """Moves at random, and notes when it was called and what it was shown."""

    def __init__(self):
        self.episodes = []

    def reset(self, episode):
        self.rng, self.calls, self.seen = episode.rng, [], []
        self.episodes.append((self.calls, self.seen))

    def act(self, obs):
        self.calls.append(time.perf_counter())
        shown = obs.state | obs.images
        assert len(obs.images) == 2
        self.seen.append({name: hashlib.sha256(array.tobytes()).digest() for name, array in shown.items()})
        return self.rng.uniform(-0.5, 0.5, (CHUNK, 7))


def play(image_every):
    fields = load_protocol("libero-10").model_dump()
    fields["benchmark"]["params"] |= {"task_indices": [0], "n_heldout": 1}
    fields["trace"]["image_every"] = image_every
    policy = Wanderer()
    with tempfile.TemporaryDirectory() as out:
        run_protocol(Protocol.model_validate(fields), policy, "wanderer", out, workers=1)
    calls, seen = policy.episodes[0]  # the later ones are the audit's, which simulates nothing
    steps = CHUNK * (len(calls) - 1)
    seconds = (calls[-1] - calls[0]) / steps
    print(
        f"images every {image_every:2} steps: {1000 * seconds:4.0f} ms a step, over {steps} steps", flush=True
    )
    return seconds, seen


def main():
    every_step, expected = play(image_every=1)
    on_demand, seen = play(image_every=CHUNK)
    ratio, same = every_step / on_demand, seen == expected
    print(f"{ratio:.1f} times as fast (target {TARGET})")
    print(f"states and images at {len(seen)} calls: {'identical' if same else 'DIFFERENT'}")
    return 0 if same and ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
