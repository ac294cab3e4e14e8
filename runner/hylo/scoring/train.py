"""Training a reference policy from demonstrations that the engine records."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import installed_catalogue
from hylo.core.environment import Arrays
from hylo.core.errors import BadArgument, BadInput, InfraFault, unknown
from hylo.core.files import write_atomic
from hylo.core.plugins import is_builtin, load_policy, registered
from hylo.engine.blocks import BlockPlan
from hylo.engine.runner import LoadedEnvironment
from hylo.engine.trace import episode_trace

MAX_TRAINING_STEPS = 10_000_000

_PREFIX = "policy."
_SPLITS = ("search", "search_val")

_log = logging.getLogger(__name__)


def train(
    family: str, out: str | os.PathLike[str], *, seed: int = 0, steps: int | None = None
) -> dict[str, Any]:
    """Train a reference policy on demonstrations from the training splits.

    Args:
        family: the kind of policy, such as `bc` or `flow`.
        out: the weights file to write.
        seed: the training seed.
        steps: the number of gradient steps; by default as many as the shipped weights had.

    Returns:
        What `hylo bench train` prints. Its `policy` is a spec that runs the new weights.
    """
    family, path = family.removeprefix(_PREFIX), Path(out)
    learner = _learner(family)
    if seed < 0:
        raise BadArgument(f"seed cannot be negative, but is {seed}")
    if steps is not None and not learner.training_steps:
        raise BadArgument(f"steps: {family} only stores its demonstrations; leave it out")
    if steps is not None and not 1 <= steps <= MAX_TRAINING_STEPS:
        raise BadArgument(f"steps must lie between 1 and {MAX_TRAINING_STEPS:,}, not {steps}")
    _check_writable(path)
    steps = steps or learner.training_steps
    traces = list(_record(learner.protocol, learner.demonstrators))
    _log.info("Recorded %d episodes on %s. Training %s.", len(traces), " and ".join(_SPLITS), family)
    content = learner.train(traces, seed, steps)
    write_atomic(path, content)
    return {
        "weights": str(path),
        "sha256": hashlib.sha256(content).hexdigest(),
        "n_episodes": len(traces),
        "seed": seed,
        "steps": steps,
        "policy": {"type": _PREFIX + family, "params": {"path": str(path)}},
    }


def _learner(family: str) -> Any:
    ours = (name for name in registered("policy") if name.startswith(_PREFIX) and is_builtin("policy", name))
    if family not in (families := [name.removeprefix(_PREFIX) for name in ours]):
        raise BadInput(unknown("family", family, families))
    return registered("policy")[_PREFIX + family].load()


def _check_writable(path: Path) -> None:
    """Refuse now what would otherwise fail once the training is done."""
    if path.is_dir():
        raise BadArgument(f"out {path}: this is a folder; name a file, such as {path / 'weights.npz'}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadArgument(f"out {path}: cannot write into {folder}; choose another place")


def _record(name: str, demonstrators: Sequence[Any]) -> Iterator[Arrays]:
    """The trace of each demonstrator's every episode on the training splits."""
    builtin = installed_catalogue().named(name)  # never a repository's own namesake
    assert builtin
    for split in _SPLITS:
        job = builtin[1].on_rsi_split(split).job()
        plan = BlockPlan(job.tasks, job.seeds, len(job.seeds))
        with closing(LoadedEnvironment(job)) as simulator:
            for policy in map(load_policy, demonstrators):
                for number in plan.shard(1, 1):
                    records, table = simulator.run(policy, plan[number])
                    for position, record in enumerate(records):
                        if record.error is not None:
                            raise InfraFault(f"the demonstration {record.key} failed: {record.error}")
                        yield episode_trace(table, position)
