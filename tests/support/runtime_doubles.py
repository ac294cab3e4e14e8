"""Policies and simulators for the far side of a runtime, which has only NumPy and our contracts."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from doubles import Noisy, Point

from hylo.core.errors import InfraFault


class Chatty(Noisy):
    """Writes to every standard stream, and reads its input, at every call."""

    def act(self, obs):
        print("hello from the policy")
        os.write(1, b"\x00\xc2\x93 raw bytes\n")
        os.write(2, b"and a warning\n")
        assert sys.stdin.read() == ""
        return super().act(obs)


class Mortal(Noisy):
    """Goes wrong in its second episode of a run, and notes every episode that it starts."""

    def __init__(self, how):
        super().__init__(log="episodes.log")
        self.how = how

    def check(self, description):
        self.hz = description.hz

    def act(self, obs):
        assert self.hz == 10
        if len(Path("episodes.log").read_text().splitlines()) == 2 and obs.step:
            print("last words, with", os.environ.get("MY_TOKEN"), file=sys.stderr)
            if self.how == "segfault":
                ctypes.string_at(0)
            if self.how == "exit":
                os._exit(7)
            if self.how == "edit":
                Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
                os._exit(7)
            if self.how == "hang":
                time.sleep(600)
            raise KeyError("my own bug")
        return [1, 0, 0]


class Stuck(Noisy):
    """In its second episode, starts helpers and then hangs in C code that holds the interpreter's lock."""

    episodes = 0

    def reset(self, episode):
        super().reset(episode)
        self.episodes += 1
        if self.episodes == 2:
            try:
                Path("stuck").touch(exist_ok=False)  # of several workers, only the first gets stuck
            except FileExistsError:
                return
            helpers = [subprocess.Popen(["sleep", "600"], start_new_session=own) for own in (False, True)]
            Path("pids.tmp").write_text(
                " ".join(str(pid) for pid in (os.getpid(), *(h.pid for h in helpers)))
            )
            Path("pids.tmp").rename("pids")
            while True:
                ctypes.PyDLL(None).sleep(600)


class Reporter:
    privileged, needs_images = True, False
    artifacts = {"weights": "ab" * 32}

    def act(self, obs):
        assert not obs.images and "seed" in obs.privileged
        self.seen = [np.__version__, find_spec("pydantic") is None, os.environ["A"], os.environ["B"]]
        return [1, 0, 0]

    def close(self):
        Path("report").write_text(repr(self.seen))


class Unplugged:
    def act(self, obs):
        raise InfraFault("my server is down")


class FragilePoint(Point):
    """Dies or hangs once, in the episode of seed 1."""

    def __init__(self, how):
        super().__init__(goal=3)
        self.how = how

    def step(self, rows, actions, render):
        if self.seeds[0] == 1 and not Path("fell").exists():
            Path("fell").touch()
            print("the simulator's last words", file=sys.stderr)
            time.sleep(600) if self.how == "hang" else os.kill(os.getpid(), signal.SIGKILL)
        return super().step(rows, actions, render)


class FlawedPoint(Point):
    """Breaks the environment's contract in one way."""

    def __init__(self, flaw):
        super().__init__(block_size=4)
        self.born = time.monotonic()
        self.flaw, self.resets, self.buffer = flaw, 0, np.zeros((4, 2))

    def reset(self, task, seeds, render):
        self.resets += 1
        return super().reset(task, seeds, render)

    def step(self, rows, actions, render):
        drift = {
            "history": 1e-12 * self.resets,
            "process": 1e-9 * self.born,
            "instance": -self.born,
            "rendering": 1e-9 * render,
            "blocks": 1e-9 * len(rows),
            "chance": -time.monotonic(),
        }
        self.position[rows] += drift.get(self.flaw, 0)
        if self.flaw == "actions":
            actions *= 0.5
        if self.flaw == "raises":
            raise KeyError("my simulator's bug")
        return super().step(rows, actions, render)

    def _frame(self, rows, render):
        frame = super()._frame(rows, render or self.flaw == "eager")
        if self.flaw == "shape":
            frame.state["position"] = frame.state["position"][:, :1]
        if self.flaw == "buffer":
            self.buffer[: len(rows)] = frame.state["position"]
            frame.state["position"] = self.buffer[: len(rows)]
        if self.flaw == "hidden" and self.steps:
            frame.privileged["late"] = np.zeros(len(rows))
        if self.flaw == "seeds":
            frame.privileged.clear()
        return frame
