"""Training a reference policy from demonstrations that the engine records."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hylo.catalogue.catalogue import installed_catalogue
from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadArgument, BadInput, InfraFault, unknown
from hylo.core.files import write_atomic
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.plugins import is_builtin, load_policy, registered
from hylo.core.policy import Batch, Episode
from hylo.results.shapes import Trained
from hylo.scoring.execution import Execution
from hylo.scoring.session import PlayedBlock, Session, lean_job

MAX_TRAINING_STEPS = 10_000_000

_PREFIX = "policy."
_SPLITS = ("search", "search_val")

_log = logging.getLogger(__name__)


def train(
    family: str,
    out: str | os.PathLike[str],
    *,
    seed: int = 0,
    steps: int | None = None,
    protocol: str | None = None,
    episodes: int | None = None,
) -> Trained:
    """Train a reference policy on demonstrations from the training splits.

    Args:
        family: the kind of policy, such as `bc` or `flow`.
        out: the weights file to write.
        seed: the training seed.
        steps: the number of gradient steps; by default as many as the shipped weights had.
        protocol: the built-in protocol whose tasks it learns, for a family that can learn several.
        episodes: the demonstrations of each task; by default as many as the shipped weights had.

    Returns:
        What `hylo bench train` prints. Its `policy` is a spec that runs the new weights.
    """
    family, path = family.removeprefix(_PREFIX), Path(out)
    learner = _learner(family)
    protocol = next(iter(learner.lessons)) if protocol is None else protocol
    if protocol not in learner.lessons:
        raise BadArgument(f"protocol: {family} learns {' or '.join(learner.lessons)}, not {protocol!r}")
    lesson = learner.lessons[protocol]
    if seed < 0:
        raise BadArgument(f"seed cannot be negative, but is {seed}", "--training-seed")
    if steps is not None and not lesson.steps:
        raise BadArgument(f"steps: {family} only stores its demonstrations; leave it out")
    if steps is not None and not 1 <= steps <= MAX_TRAINING_STEPS:
        raise BadArgument(f"steps must lie between 1 and {MAX_TRAINING_STEPS:,}, not {steps}")
    _check_writable(path)
    steps = steps or lesson.steps
    recorded = list(_record(protocol, lesson if episodes is None else lesson._replace(episodes=episodes)))
    _log.info("Recorded %d episodes on the training splits. Training %s.", len(recorded), family)
    content = learner.train(recorded, seed, steps)
    write_atomic(path, content)
    return {
        "weights": str(path),
        "sha256": hashlib.sha256(content).hexdigest(),
        "protocol": protocol,
        "n_episodes": len(recorded),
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


def _record(name: str, lesson: Any) -> Iterator[tuple[str, Arrays, Floats]]:
    """The task, the states and the intended actions of each demonstration."""
    builtin = installed_catalogue().named(name)  # never a repository's own namesake
    assert builtin
    protocols = [builtin[1].on_rsi_split(split) for split in _SPLITS]
    jobs = list(map(lean_job, protocols))
    if not 1 <= lesson.episodes <= (most := sum(len(job.seeds) for job in jobs)):
        raise BadArgument(f"episodes must lie between 1 and {most}, not {lesson.episodes}")
    wanted = lesson.episodes
    for protocol, job in zip(protocols, jobs, strict=True):
        if not (seeds := job.seeds[:wanted]):
            return
        wanted -= len(seeds)
        tasks = [replace(task, max_steps=lesson.max_steps or task.max_steps) for task in job.tasks]
        for spec in lesson.demonstrators:
            with closing(load_policy(spec)) as policy:
                shaken = _Shaken(policy, lesson.noise)
                with Session(protocol, job, shaken, Execution(workers=1), name="demonstrator") as session:
                    for task in tasks:  # in order, since that decides the weights
                        yield from _demonstrations(session.play([task], seeds), shaken)


def _demonstrations(blocks: Iterator[PlayedBlock], shaken: "_Shaken") -> Iterator[tuple[str, Arrays, Floats]]:
    for played in blocks:
        for (record, trace), meant in zip(played.episodes(), shaken.meant, strict=True):
            if record.error is not None:
                raise InfraFault(f"the demonstration {record.key} failed: {record.error}")
            state = {name.removeprefix("state."): trace[name] for name in trace if name.startswith("state.")}
            yield played.block.task.id, state, np.array(meant)


class _Shaken:
    """Adds noise to a demonstrator, so that it also shows how to recover (DART; Laskey et al., 2017)."""

    needs_images = False

    def __init__(self, policy: LoadedPolicy, noise: float) -> None:
        self._policy, self._noise, self.block_size = policy, noise, policy.block_size

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._policy.reset_batch(episodes)
        self._space = episodes[0].action_space
        self._rngs = [np.random.default_rng([episode.noise_seed, 1]) for episode in episodes]
        self._sizes = [rng.uniform(0, self._noise) for rng in self._rngs]
        self.meant: list[list[Floats]] = [[] for _ in episodes]

    def act_batch(self, obs: Batch) -> Floats:
        actions = self._policy.act_batch(obs)[:, 0]
        for row, action in zip(obs.rows.tolist(), actions, strict=True):
            self.meant[row].append(action.copy())
            action += self._rngs[row].normal(0, self._sizes[row], len(action))
        return actions.clip(self._space.low, self._space.high)
