"""A cart as a Gymnasium environment, and policies for it, with the flaws and the habits of real ones."""

import os
import signal
from collections import deque
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import FrameStackObservation, TimeLimit

from hylo.bench import Perturbation, Protocol


def carts(task="Cart-v0", env=None, episodes=12, steps=30, perturb=(), **kwargs):
    tasks = [{"id": task, "kwargs": kwargs, "instruction": "park"}]
    sizes = dict.fromkeys(
        ("train", "validation", "heldout") if isinstance(episodes, int) else ["heldout"], episodes
    )
    return Protocol(
        name="cart+own" if perturb else "cart",
        version="1",
        benchmark={
            "type": "gymnasium",
            "split": "heldout",
            "params": {"tasks": tasks, "max_steps": steps} | sizes,
        },
        env={"type": "gymnasium", "params": {"module": "support.carts"} | (env or {})},
        perturb=[{"type": f"support.carts:{name}", "params": {"levels": [level]}} for name, level in perturb],
    )


def driver(name, **params):
    return {"type": f"support.carts:{name}", "params": params}


class Cart(gymnasium.Env):
    """It starts 1 to 2 to the right of its goal, and moves 0.1 a step at most."""

    dt, mass, resets, wins = 0.1, 1.0, 0, 0
    action_space, observation_space = Box(-1, 1, (1,)), Box(-9, 9, (1,), float)

    def __init__(self, flaw=None, arena=np.inf):
        self.flaw, self.arena = flaw, arena
        if Path("mass").exists():
            self.mass = float(Path("mass").read_text())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Cart.resets += 1
        self.x = (np.random.default_rng() if self.flaw == "unseeded" else self.np_random).uniform(1, 2)
        self.x += 1e-3 * Cart.resets * (self.flaw == "curriculum")
        return self.observe(), {}

    def step(self, action):
        gust = {"gusts": np.random.default_rng().normal, "global gusts": np.random.normal}.get(
            self.flaw, float
        )
        self.x += self.dt * float(action[0]) / self.mass + 1e-3 * gust()
        solved = abs(self.x) < 0.1 and not (self.flaw == "harder after wins" and Cart.wins >= 3)
        Cart.wins += solved and self.flaw == "harder after wins"
        return self.observe(), 1.0, False, self.x > self.arena, {"success": solved}

    def observe(self):
        return np.array([self.x])


class Seen(Cart):
    def __init__(self, shape, dtype="uint8"):
        super().__init__()
        self.observation_space = Box(0, 255, shape, np.dtype(dtype))

    def observe(self):
        space = self.observation_space
        return np.full(space.shape, np.clip(100 * self.x, 0, 255), space.dtype)


class Slider(gymnasium.Env):
    """Its goal is the home pose, where MuJoCo restarts a simulation that has diverged."""

    dt = 0.02
    action_space, observation_space = Box(-np.inf, np.inf, (1,)), Box(-np.inf, np.inf, (2,), float)

    def __init__(self):
        import mujoco

        model = mujoco.MjModel.from_xml_string(
            '<mujoco><option timestep="0.02"/><worldbody><body><joint name="x" type="slide" axis="1 0 0"/>'
            '<geom size=".1" mass=".001"/></body></worldbody><actuator><motor joint="x"/></actuator></mujoco>'
        )
        self.sim = {"physics": (mujoco, model, mujoco.MjData(model))}  # as deep as a wrapped suite has it

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        data = self.sim["physics"][2]
        data.qpos[0] = self.np_random.uniform(1, 2)
        return np.r_[data.qpos, data.qvel], {}

    def step(self, action):
        mujoco, model, data = self.sim["physics"]
        data.ctrl[:] = action
        mujoco.mj_step(model, data)
        return (
            np.r_[data.qpos, data.qvel],
            0.0,
            False,
            False,
            {"success": abs(data.qpos[0]) + abs(data.qvel[0]) < 0.1},
        )


gymnasium.register("Cart-v0", Cart)
gymnasium.register("ShortCart-v0", lambda limit: TimeLimit(Cart(), limit))
gymnasium.register("SeenCart-v0", Seen)
gymnasium.register("StackedCart-v0", lambda shape: FrameStackObservation(Seen(shape), 2))
gymnasium.register("HomeSlider-v0", Slider)


class Heavier(Perturbation):
    def after_reset(self, frame):
        for row, env in enumerate(self.simulator.envs):
            env.unwrapped.mass *= self.level[row]


class AllHeavier(Perturbation):
    def after_reset(self, frame):
        type(self.simulator.envs[0].unwrapped).mass = self.level[0]


def towards(obs):
    return np.clip(-10 * obs.state["observation"], -1, 1)


class Driver:
    """Its gain is in a file that no param names."""

    def __init__(self, noise=0.0):
        self.gain = float(Path("gain").read_text()) if Path("gain").exists() else 1.0
        self.noise, self.rng = noise, np.random.default_rng()

    def act(self, obs):
        if obs.step == 3 and Path("kills").exists() and not obs.instruction:
            left = int(Path("kills").read_text()) - 1
            Path("kills").write_text(str(left)) if left else Path("kills").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.gain * towards(obs) + self.noise * self.rng.normal()


class Keeps:
    """Keeps one `kind` of state, and clears it between episodes only if it `clears`."""

    def __init__(self, kind, clears=False):
        self.kind, self.clears, self.rng = kind, clears, np.random.default_rng(0)
        self.clear()

    def clear(self):
        self.queue, self.last, self.calls, self.start = deque(), np.zeros(1), 0, None

    def reset(self, episode):
        if self.clears:
            self.clear()

    def act(self, obs):
        self.calls, x = self.calls + 1, obs.state["observation"]
        if self.kind == "queue":
            self.queue += [] if self.queue else [-x / 2, -x / 3, -x / 4] * 2 + [-x / 5]
            return self.queue.popleft()
        if self.kind.startswith("latch"):
            self.start = x if self.start is None else self.start
            noise = {"latch": float, "latch, own noise": self.rng.normal}.get(self.kind, np.random.normal)
            return -self.start / 2 + 0.1 * noise()
        if self.kind == "warm-up":
            return towards(obs) * min(self.calls / 20, 1)
        self.last = 0.7 * self.last - 0.3 * x + 0.05 * self.rng.normal() * (self.kind == "noisy filter")
        return self.last


class Samples:
    """Honest, though it never draws from `episode.rng`, and counts and logs its calls."""

    def __init__(self, how, seed):
        self.how, self.rng, self.log = how, np.random.default_rng(seed), []

    def reset(self, episode):
        self.side, self.drift = self.rng.choice([0.5, 1.0]), 0.0

    def act(self, obs):
        self.log.append(obs.step)
        self.drift = 0.9 * self.drift + 0.1 * self.rng.normal()
        return {
            "normal": towards(obs) + 0.3 * self.rng.normal(),
            "two modes": towards(obs) * self.side,
            "rarely": towards(obs) * (1 if self.rng.random() > 0.1 else -1),
            "hardly ever": towards(obs) * (1 if self.rng.random() > 0.003 else -1),
            "correlated": towards(obs) + self.drift,
            "rounding": towards(obs) + 1e-3 * self.rng.normal(),
        }[self.how]


class Batched:
    def act_batch(self, obs):
        return towards(obs)


class Constant:
    def __init__(self, action):
        self.action = action

    def act(self, obs):
        return [self.action]


class Spring:
    def __init__(self, gain):
        self.gain = gain

    def act(self, obs):
        position, velocity = obs.state["observation"]
        return [-(self.gain * position + 2 * self.gain**0.5 * velocity) / 1000]


class Looks:
    def act(self, obs):
        return [-1.0 if (obs.images | obs.state)["observation"].max() > 0 else 0.0]
