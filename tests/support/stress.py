"""Plays given actions on one loaded simulator, under one perturbation after another."""

from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np

from hylo.bench import load_protocol
from hylo.catalogue.variants import standard_variant
from hylo.engine.simulator import LoadedEnvironment
from support import changed
from support.peers import gym_protocol


def under(protocol, *perturb, **fields):
    """A variant. Each perturbation is a type with its params."""
    name = f"{load_protocol(protocol).name}+own"
    return changed(protocol, name=name, perturb=[{"type": t, "params": p} for t, p in perturb], **fields)


def scene(**kwargs):
    """A protocol on mujoco_doubles.Scene."""
    env = {"module": "support.mujoco_doubles", "success_key": "success", "seed_kwarg": None, "reuse": True}
    return gym_protocol(env, tasks=[{"id": "Scene-v0", "kwargs": kwargs}], max_steps=200)


def at(base, **levels):
    return under(base, *((axis, {"levels": [level]}) for axis, level in levels.items()))


@contextmanager
def rig(base):
    """Gives `play(axis, seed, actions)`. The axis is a standard one's name, a protocol, or None."""
    with closing(LoadedEnvironment(base.job())) as simulator:

        def play(axis, seed, actions, drawn=(), task=0):
            job = (standard_variant(base, axis) if isinstance(axis, str) else axis or base).job()
            simulator.switch(job)
            frame, (told,) = simulator.env.reset(job.tasks[task], [seed], 0 in drawn)
            frames = [frame]
            for step, action in enumerate(np.array(actions, float), 1):
                frames.append(simulator.env.step(np.zeros(1, np.intp), action[None], step in drawn))
                if frames[-1].outcome[0]:
                    break
            return SimpleNamespace(
                told=told,
                state=_joined([one.state for one in frames]),
                shown=_joined([one.shown or one.state for one in frames]),
                hidden=_joined([one.privileged for one in frames]),
                images=_joined([one.images for one in frames if one.images] or [{}]),
                outcomes=[int(one.outcome[0]) for one in frames],
            )

        play.simulator = simulator
        yield play


def staggered(play, protocol, seeds, actions):
    """The last hidden states of one block's episodes, of which the first finishes before the others begin."""
    play.simulator.switch(job := protocol.job())
    play.simulator.env.reset(job.tasks[0], seeds, False)
    ends = []
    for row in range(len(seeds)):
        frames = [
            play.simulator.env.step(np.array([row]), action[None], False)
            for action in np.array(actions, float)
        ]
        ends.append({name: array[0] for name, array in frames[-1].privileged.items()})
    return ends


def _joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def changes(first, second):
    """The parts in which two episodes differ."""

    def same(ours, theirs):
        if isinstance(ours, dict):
            return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)
        return ours == theirs

    return {part for part, ours in vars(first).items() if not same(ours, getattr(second, part))}


def level(base, axis, seed):
    levels = standard_variant(base, axis).perturb[-1].params["levels"]
    return levels[seed % len(levels)]
