"""What a run says at its end: where its time went, and which setting would help."""

import os

from hylo.engine.runner import LoadReport
from hylo.engine.time_spent import TimeSpent

_WORTH_ADVICE = 10.0  # seconds, over all workers
_SUGGESTED_CONCURRENCY = 8


def time_report(spent: TimeSpent, loaded: LoadReport, workers: int) -> str:
    """Empty if nothing was played."""
    if not (shares := spent.shares()):
        return ""
    text = "Time: " + ", ".join(f"{part} {share:.0%}" for part, share in shares.items()) + "."
    if spent.policy + spent.resets + spent.plain + spent.drawn < _WORTH_ADVICE:
        return text
    return " ".join([text, *_advice(shares, loaded, workers)])


def _advice(shares: dict[str, float], loaded: LoadReport, workers: int) -> list[str]:
    side_by_side = min(description.block_size for description in loaded.descriptions.values())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    waiting, advice = shares.get("policy", 0.0), []
    if loaded.concurrency and waiting > 0.15 and loaded.concurrency < side_by_side:
        more = min(max(2 * loaded.concurrency, _SUGGESTED_CONCURRENCY), side_by_side)
        advice.append(
            f'With "concurrency": {more} in its params, more episodes would wait for the server at once.'
        )
    elif not loaded.concurrency and waiting > 0.5 and loaded.block_size == 1 < side_by_side:
        advice.append("A policy with act_batch would answer for several episodes at once.")
    if workers < cores and (waiting < 0.5 or not advice):
        advice.append(f"--workers {cores} would use every core here.")
    if max(shares, key=shares.__getitem__).endswith("drawing"):
        advice.append(
            "Drawing is many times faster on a GPU: set the runtime to use EGL, if it does not yet."
        )
    return advice
