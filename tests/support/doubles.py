"""Policies as users write them, and a tiny environment. None of these ships."""

import multiprocessing
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from traceback import walk_stack

import numpy as np

from hylo.core.environment import DIVERGED, SUCCESS, ActionSpace, Description, Frame, Task
from hylo.core.errors import InfraFault


def ik_action(state, kp):
    x, y = state["target_pos"]
    elbow = np.arccos(np.clip((x * x + y * y - 0.3**2 - 0.25**2) / (2 * 0.3 * 0.25), -1, 1))
    shoulder = np.arctan2(y, x) - np.arctan2(0.25 * np.sin(elbow), 0.3 + 0.25 * np.cos(elbow))
    error = (np.array([shoulder, elbow]) - state["qpos"] + np.pi) % (2 * np.pi) - np.pi
    return np.clip(kp * error / 0.05, -1, 1)


def is_audited():
    """Whether a policy is being asked again, outside any episode."""
    return any(
        frame.f_code.co_name == "_ask" and "witness" in frame.f_code.co_filename
        for frame, _ in walk_stack(None)
    )


class RepeatedIK:
    def __init__(self, kp=0.05, chunk=1):
        self.kp, self.chunk = kp, chunk

    def act(self, obs):
        return np.tile(ik_action(obs.state, self.kp), (self.chunk, 1))


class FirstPad:
    """On the table, goes to the first pad whatever it is told."""

    def act(self, obs):
        if obs.step == 0:
            self.pad = obs.state["obj_pos"][0]
        return ik_action(obs.state | {"target_pos": self.pad}, 0.1)


class Noisy:
    """Noisy, stateful and chunking, with chunks of changing length: any mix-up changes its steps."""

    def __init__(self, pause=0.0, log=None):
        self.pause, self.log = pause, log

    def reset(self, episode):
        self.rng, self.drift = episode.rng, np.zeros(2)
        if is_audited():
            return
        if self.log:
            with Path(self.log).open("a") as log:
                log.write(f"{os.getpid()} {episode.noise_seed}\n")
        time.sleep(self.pause)

    def act(self, obs):
        self.drift = 0.7 * self.drift + self.rng.normal(0, 0.25, 2)
        return np.tile(np.clip(ik_action(obs.state, 0.1) + self.drift, -1, 1), (self.rng.integers(1, 5), 1))


class Faulty(Noisy):
    """Goes wrong at its second call in about a quarter of the episodes, always the same ones."""

    def __init__(self, how="raise", log=None):
        super().__init__(log=log)
        self.how = how

    def reset(self, episode):
        super().reset(episode)
        self.doomed = episode.noise_seed % 4 == 0

    def act(self, obs):
        if self.doomed and obs.step:
            if self.how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.how == "hang":
                time.sleep(600)
            raise SystemExit(3) if self.how == "exit" else KeyError("my own bug")
        return super().act(obs)


class Awkward(Noisy):
    """Does what real policies do, none of which may cost an episode."""

    def __init__(self, habit):
        super().__init__()
        self.habit, self.weights = habit, None

    def act(self, obs):
        if self.habit == "grow" and obs.step == 0:
            if self.weights is None:
                self.weights = []
            elif not self.weights:
                self.weights.append(np.ones(45_000_000))
                time.sleep(1.2)
        if self.habit == "fork" and obs.step == 0:
            helper = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
            helper.start()
            time.sleep(0.2)
            helper.terminate()
            helper.join()
        return super().act(obs)


class Deaf(Noisy):
    def act(self, obs):
        try:
            if obs.step == 3:
                os.kill(os.getpid(), signal.SIGINT)
            return super().act(obs)
        except BaseException:
            return [0, 0]


class NoisyBlock:
    """Batched, for the point. Now and then it returns NaN."""

    def __init__(self, weights=None):
        self.artifacts = {weights: Path(weights).read_text()} if weights else {}

    def reset_batch(self, episodes):
        self.rngs = [episode.rng for episode in episodes]

    def act_batch(self, obs):
        chunks = np.array([self.rngs[row].normal(0.4, 0.4, (7, 3)) for row in obs.rows])
        return np.where(chunks > 1.5, np.nan, chunks)


class DiesInSmallBlocks:
    block_size = 3

    def reset_batch(self, episodes):
        if len(episodes) < 3:
            os._exit(1)

    def act_batch(self, obs):
        return np.zeros((len(obs.rows), 3))


class Returns:
    def __init__(self, action):
        self.action = list(map(float, action)) if isinstance(action, list) else action  # a spec holds no NaN

    def act(self, obs):
        return self.action


class Script:
    """Returns the given chunks in turn, and then the last one again and again."""

    def __init__(self, chunks):
        self.chunks = chunks

    def reset(self, episode):
        self.seen = []

    def act(self, obs):
        self.seen.append(obs)
        return self.chunks[min(len(self.seen), len(self.chunks)) - 1]


class PointBenchmark:
    def __init__(self, seeds=1, steps=6):
        self._seeds, self._steps = seeds, steps

    def tasks(self):
        return [Task("point", self._steps)]

    def seeds(self, split):
        return range(self._seeds)


class Point:
    """A point that moves by its first two actions, with a gripper and a camera. It succeeds at x ≥ `goal`.

    Seeds in `faulty` raise for as long as the file `outage` exists, and those in `diverging` diverge.
    """

    def __init__(self, goal=100.0, block_size=1, faulty=(), outage="outage", diverging=(), renders=None):
        self.goal, self.block_size, self.renders = goal, block_size, renders
        self.faulty, self.outage, self.diverging = faulty, Path(outage), diverging

    def describe(self, task):
        space = ActionSpace((-1.0,) * 3, (1.0,) * 3, gripper=(2,))
        return Description(space, 10.0, {"position": (2,)}, {"eye": (1, 1, 3)}, self.block_size)

    def reset(self, task, seeds, render):
        self.seeds, self.position, self.steps = np.array(seeds), np.zeros((len(seeds), 2)), 0
        return self._frame(np.arange(len(seeds)), render), ["go right"] * len(seeds)

    def step(self, rows, actions, render):
        if np.isin(self.seeds[rows], self.faulty).any() and self.outage.exists():
            if self.outage.name == "fatal":
                os.kill(os.getpid(), signal.SIGKILL)
            raise InfraFault("the simulator is down")
        self.position[rows] += actions[:, :2]
        self.steps += 1
        return self._frame(rows, render)

    def _frame(self, rows, render):
        outcome = np.where(self.position[rows, 0] >= self.goal, SUCCESS, 0).astype(np.int8)
        outcome[np.isin(self.seeds[rows], self.diverging)] = DIVERGED
        if render and self.renders:
            with Path(self.renders).open("a") as log:
                log.write(f"{self.steps} ")
        images = {"eye": np.full((len(rows), 1, 1, 3), self.steps, np.uint8)} if render else {}
        return Frame({"position": self.position[rows]}, outcome, {"seed": self.seeds[rows]}, images)

    def close(self):
        pass


class PausingPoint(Point):
    """With `shared_clock` its claim is false: each `step` also moves the episodes that it leaves out."""

    def __init__(self, shared_clock=False, **params):
        super().__init__(block_size=4, **params)
        self.shared_clock = shared_clock

    def describe(self, task):
        return replace(super().describe(task), cameras={}, pauses=True)

    def step(self, rows, actions, render):
        self.position += self.shared_clock
        return super().step(rows, actions, render)
