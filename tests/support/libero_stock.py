"""Runs in LIBERO's venv: plays one episode in our simulator and in LIBERO's own loop, to compare them."""

import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

import mujoco
import numpy as np
from libero.libero.envs import OffScreenRenderEnv
from robosuite.environments import base

from hylo.core.environment import RUNNING, SUCCESS, Task
from hylo.envs.libero import simulator
from hylo.envs.libero.episode import hidden_state, move_hand
from hylo.envs.libero.measures import Progress
from hylo.envs.libero.starts import read_starts
from hylo.envs.mujoco_variation import looking
from hylo.envs.variation import Variation

STEPS = 80
_GRIP, _LIFT, _SHORTCUT = 46, 56, 70  # the steps at which they begin
_SENSORS = ("eef_pos", "eef_quat", "gripper_qpos", "joint_pos")
_CAMERAS = {"agentview": "agentview", "wrist": "robot0_eye_in_hand"}


@dataclass
class Case:
    task: Task
    seed: int
    varied: bool = False  # by +camera, +light and +start at once
    drawn: tuple[int, ...] = ()  # the steps that have images

    def variation(self):
        return _variation(self.seed) if self.varied else None


def _variation(seed):
    return Variation(orbit=15 + seed % 7, light=0.5, starts=[(0.03, np.random.default_rng(seed))])


class Stock:
    """LIBERO's hard reset and robosuite's step, in a new environment."""

    def __init__(self, case):
        self._case, (problem, starts) = case, simulator._files(case.task)
        self._start = read_starts(starts, 50)[case.seed % 50]
        with self._context():
            self._wrapper = OffScreenRenderEnv(
                bddl_file_name=str(problem),
                camera_heights=256,
                camera_widths=256,
                use_camera_obs=bool(case.drawn),
            )
        self.env = self._wrapper.env

    def reset(self):
        self.env.object_property_initializers.clear()
        self._wrapper.seed(self._case.seed)
        with self._context():
            self._wrapper.reset()
        self._step, self._variation = -10, self._case.variation()
        self._render, self.env.sim.render = self.env.sim.render, self._draw
        self._wrapper.set_init_state(self._start)
        for distance, rng in self._variation.starts if self._variation else ():
            move_hand(self.env, distance, rng)
        while self._step < 0:
            self._step += 1
            sensed, *_ = self._wrapper.step([0, 0, 0, 0, 0, 0, -1])
        self._progress = Progress(self.env)
        return self._arrays(sensed, solved=False)

    def step(self, action):
        self._step += 1
        sensed, _, solved, _ = self._wrapper.step(action.copy())
        return self._arrays(sensed, solved)

    def close(self):
        if self._case.drawn:  # it frees its textures in whichever context is current
            self.env.sim._render_context_offscreen.gl_ctx.make_current()
        del self._render, self.env.sim.render
        self._wrapper.close()

    def _context(self):
        """Without images, nothing is uploaded. All that a render context does to the physics is one pass."""

        def blind(sim, device_id):
            sim.forward()
            sim.add_render_context(SimpleNamespace(offscreen=True, vopt=mujoco.MjvOption()))

        return (
            nullcontext() if self._case.drawn else mock.patch.object(base, "MjRenderContextOffscreen", blind)
        )

    def _draw(self, **view):
        if self._step not in self._case.drawn:
            return np.zeros((256, 256, 3), np.uint8)
        sim = self.env.sim
        sim._render_context_offscreen.gl_ctx.make_current()
        with looking(sim.model._model, sim.data._data, self._variation, "agentview", (0, 0)):
            return self._render(**view)

    def _arrays(self, sensed, solved):
        arrays = {name: sensed[f"robot0_{name}"] for name in _SENSORS}
        if self._step in self._case.drawn:
            arrays |= {name: np.rot90(sensed[f"{camera}_image"], 2) for name, camera in _CAMERAS.items()}
        arrays |= hidden_state(self.env) | self._progress.measures()
        return _with_physics(arrays | {"outcome": np.int8(SUCCESS if solved else RUNNING)}, self.env)


class Ours:
    """The episode in our simulator. With `company`, it is the second of three that take turns unevenly."""

    def __init__(self, case, libero, company=False):
        self._case, self._libero, self._row = case, libero, int(company)

    def reset(self):
        case, self._step = self._case, 0
        seeds, variations = [case.seed], [case.variation()]
        if self._row:
            seeds = [case.seed + 1, case.seed, case.seed + 52]
            variations = [None, case.variation(), _variation(case.seed + 52)]
        self._libero._variations = dict(enumerate(variations))
        frame, _ = self._libero.reset(case.task, seeds, 0 in case.drawn)
        self.env = self._libero._scene._episodes[self._row]._env
        if self._row:  # its stove is lit while ours is not
            take_shortcut(self._libero._scene._episodes[0]._env)
        return self._arrays(frame, self._row)

    def step(self, action):
        self._step += 1
        rows = [0, 1] if self._row and self._step % 10 == 1 else [self._row]
        if self._row and self._step % 10 == 0:
            self._libero.step(np.array([0, 2]), np.array([-action, action]), False)
        actions = np.array([action if row == self._row else -action for row in rows])
        return self._arrays(self._libero.step(np.array(rows), actions, self._step in self._case.drawn), -1)

    def _arrays(self, frame, place):
        arrays = frame.state | frame.images | frame.privileged | frame.measures | {"outcome": frame.outcome}
        del arrays["eef_axis_angle"]  # LIBERO has none
        return _with_physics({name: rows[place] for name, rows in arrays.items()}, self.env)


def _with_physics(arrays, env):
    physics = {name: getattr(env.sim.data, name) for name in ("qpos", "qvel", "qacc_warmstart", "ctrl")}
    return {name: np.array(array) for name, array in (arrays | physics).items()}


class Grabber:
    """Goes for the goal's first thing, grips it, and lifts and turns it. It notes what the hand meets."""

    def __init__(self, seed):
        self._rng, self.actions, self.touched, self.grasped = np.random.default_rng(seed), [], False, False

    def __call__(self, step, env, arrays):
        name, gripper = env.parsed_problem["goal_state"][0][1], env.robots[0].gripper
        self.touched |= bool(env.get_contacts(gripper))
        self.grasped |= any(env._check_grasp(gripper, thing) for thing in env.objects)
        rim = [0, 0.048, 0.03] if "bowl" in name else [0, 0.048, 0.07] if "mug" in name else [0, 0, 0.01]
        way = arrays[f"{name}_pos"] + rim - arrays["eef_pos"]
        way[2] += min(0.1, 2 * np.linalg.norm(way[:2]))
        action = np.concatenate([30 * way, np.zeros(3), [-1 if step < _GRIP else 1]])
        if step >= _LIFT:
            action[:6] = self._rng.uniform(-1, 1, 6) + np.array([0, 0, 1, 0, 0, 0])
            action[6] = self._rng.choice([0, 0.3, 1])
        self.actions.append(action.clip(-1, 1))
        return self.actions[-1]


def take_shortcut(env):
    """Moves drawers and knobs halfway, and objects to their places, so that goals are met in a few steps."""
    model, data = env.sim.model._model, env.sim.data._data
    for joint in (joint for fixture in env.fixtures for joint in fixture.joints):
        data.joint(joint).qpos = model.joint(joint).range.mean()
    for _, name, *places in env.parsed_problem["goal_state"]:
        if places and name in env.objects_dict:
            place = env.object_states_dict[places[0]].get_geom_state()["pos"]
            data.joint(env.objects_dict[name].joints[-1]).qpos[:3] = place + np.array([0, 0, 0.03])


def play(player, policy):
    """Every step's arrays. `policy` is a `Grabber`, or the actions of one."""
    steps = [player.reset()]
    for step in range(STEPS):
        if step == _SHORTCUT:
            take_shortcut(player.env)
        steps.append(player.step(policy(step, player.env, steps[-1]) if callable(policy) else policy[step]))
    return steps


def _model_sums(model):
    arrays = ((name, getattr(model, name)) for name in dir(model) if not name.startswith("_"))
    return {name: np.array(zlib.crc32(array)) for name, array in arrays if isinstance(array, np.ndarray)}


def _first_difference(ours, stock):
    def bits(array):
        return None if array is None else (array.dtype, array.shape, array.tobytes())

    for step, (one, other) in enumerate(zip(ours, stock, strict=True)):
        if names := sorted(name for name in one | other if bits(one.get(name)) != bits(other.get(name))):
            return f"{', '.join(names[:4])} at step {step}"
    return None


def compare(case):
    """What differs from the stock loop: in a fresh simulator, in a used one beside others, in the model."""
    libero, grabber = simulator.Libero(), Grabber(case.seed)
    ours = Ours(case, libero)
    fresh = play(ours, grabber)
    model = _model_sums(ours.env.sim.model._model)
    used = play(Ours(case, libero, company=True), grabber.actions)
    libero.close()
    stock = Stock(case)
    expected = play(stock, grabber.actions)
    differences = {
        "fresh": _first_difference(fresh, expected),
        "used": _first_difference(used, expected),
        "model": _first_difference([model], [_model_sums(stock.env.sim.model._model)]),
    }
    stock.close()
    return {
        "differences": {where: what for where, what in differences.items() if what},
        "touched": grabber.touched,
        "grasped": grabber.grasped,
        "solved": any(arrays["outcome"] == SUCCESS for arrays in expected),
        "drawn": any("wrist" in arrays and bool(arrays["wrist"].std() > 10) for arrays in expected),
    }
