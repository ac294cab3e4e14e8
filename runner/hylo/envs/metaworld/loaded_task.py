"""One Meta-World task, and a block of its episodes. They share a model, and each has its own data."""

import math
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from hylo.core.environment import DIVERGED, SUCCESS, Arrays, Bools, Floats, Frame, Ints
from hylo.core.stage import Stage
from hylo.envs.metaworld.goal import goal
from hylo.envs.metaworld.inputs import HAND_CAMERAS, STATES
from hylo.envs.metaworld.lean import lean_task
from hylo.envs.metaworld.measures import Progress, measures_of, touching_pairs
from hylo.envs.metaworld.nudge import Nudger
from hylo.envs.metaworld.tasks import N_GOALS
from hylo.envs.mujoco_physics import VariedPhysics
from hylo.envs.mujoco_variation import Hand, looking
from hylo.envs.variation import Variation

if TYPE_CHECKING:
    from hylo.envs.metaworld.camera import Cameras

_GOALS = Path(__file__).with_name("goals.npz")  # scripts/metaworld_goals.py drew them
_NOW = 18  # an observation is the scene now, the scene a step ago, and the goal
_HAND_DOWN = np.array([1.0, 0.0, 1.0, 0.0])
_SETTLING_STEPS = 50
_WORKSPACE = (0.0, 0.6)  # its middle, about which a camera orbits
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_BAD_NUMBERS = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)


class LoadedTask:
    def __init__(self, suite: str, name: str, states: Sequence[str], cameras: "Cameras | None") -> None:
        self._name, self._states, self._cameras = name, states, cameras
        self._unused = lean_task(name, looks=cameras is not None)
        self._model = self._unused.model
        with np.load(_GOALS) as stored:
            self._goals = stored[f"{suite}/{name}"]
        self._space = self._unused.sawyer_observation_space
        # A goal moves bodies and sites in the model itself.
        self._places = {"body": self._model.body_pos, "site": self._model.site_pos}
        self._first_places = self._copy_places()
        self._data: list[Any] = []
        self._settled: tuple[bytes, Floats] = b"", np.empty(mujoco.mj_stateSize(self._model, _STATE))
        self._measures = list(measures_of(name))
        self._pairs: Bools | None = None

    def reset(self, seeds: Sequence[int], variations: Sequence[Variation | None], render: bool) -> Frame:
        self._data += [mujoco.MjData(self._model) for _ in range(len(seeds) - len(self._data))]
        self._episodes = [self._start(seed, data) for seed, data in zip(seeds, self._data, strict=False)]
        self._moved: Arrays = {}
        self._moved_rows: list[tuple[str, str, int]] = []
        for kind, first in self._first_places.items():
            places = np.array([episode.places[kind] for episode in self._episodes])
            for index in (places != first).any(axis=(0, 2)).nonzero()[0].tolist():
                name = f"{kind}_pos.{getattr(self._model, kind)(index).name}"
                self._moved[name] = places[:, index]
                self._moved_rows.append((name, kind, index))
        for episode, variation in zip(self._episodes, variations, strict=True):
            if variation:
                self._vary(episode, variation)
            self._follow(episode)
        observations = np.array([episode.seen for episode in self._episodes])
        return self._frame(np.arange(len(seeds)), observations, np.zeros(len(seeds), np.int8), render)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        single = actions.astype(np.float32)  # Meta-World's action space, and so the precision of its scaling
        moves = (single[:, :3] * self._unused.action_scale).astype(np.float64)
        observations, outcome = np.empty((len(rows), 39)), np.zeros(len(rows), np.int8)
        for i, row in enumerate(rows.tolist()):
            episode = self._episodes[row]
            self._place(episode.places)
            if episode.env.curr_path_length in episode.nudges:
                self._nudge(row)
            with episode.physics:
                episode.advance(moves[i], float(single[i, 3]))
            seen = observations[i]
            np.minimum(np.maximum(episode.seen, episode.low), episode.high, out=seen)
            if np.count_nonzero(episode.warnings):
                outcome[i] = DIVERGED
                continue
            if solved := episode.progress.judge(seen, single[i]):
                outcome[i] = SUCCESS
            episode.progress.follow(episode.seen[4:7].tolist(), solved)
        return self._frame(rows, observations, outcome, render)

    def drop_episodes(self) -> None:
        """Their data is most of a scene's memory, and quick to make again."""
        self._data, self._episodes = [], []

    def stage(self, row: int) -> Stage:
        from hylo.envs.metaworld.scene import stage

        episode = self._episodes[row]
        self._place(episode.places)
        with self._nudger.tried(episode.env):
            aim = goal(self._name, episode.env)
        return stage(episode.env, aim, bool(episode.nudges))

    def _start(self, seed: int, data: Any) -> "_Episode":
        """What `set_task` and `reset` do to a new environment."""
        env: Any = object.__new__(type(self._unused))
        vars(env).update(vars(self._unused), data=data)
        self._place(self._first_places)
        if seed < N_GOALS:
            env._last_rand_vec = self._goals[seed].copy()
        else:  # the task draws its goal, and draws again until that keeps its rules
            env._freeze_rand_vec, env.seeded_rand_vec = False, True
            env.np_random = np.random.default_rng([zlib.crc32(self._name.encode()), seed])
        # Meta-World resets twice. All that lasts of the first time is where it puts things in the model.
        mujoco.mj_resetData(self._model, data)
        mujoco.mj_kinematics(self._model, data)
        env._reset_hand = lambda: type(env)._reset_hand(env, 0)
        env.reset_model()
        mujoco.mj_resetData(self._model, data)
        env._freeze_rand_vec, env._reset_hand = True, lambda: self._settle_hand(env)
        seen = env.reset_model()
        del env._reset_hand
        seen[_NOW : 2 * _NOW] = seen[:_NOW]
        return _Episode(env, seen, self._copy_places(), self._space.low, self._space.high)

    def _vary(self, episode: "_Episode", variation: Variation) -> None:
        """The episode has started as it always does, so its goal and its objects are the clean ones."""
        self._place(episode.places)
        episode.variation, episode.physics = variation, VariedPhysics(self._model, [episode.data], variation)
        for distance, rng in variation.starts:
            # Sideways or up: the goals lie ahead, and to start at one would make the task easier.
            turns = rng.uniform(0, math.pi, 100)
            shifts = distance * np.column_stack([np.cos(turns), np.zeros_like(turns), np.sin(turns)])
            aims, env = episode.mocap_pos + shifts, episode.env
            allowed = ((aims >= env.mocap_low) & (aims <= env.mocap_high)).all(axis=1)
            episode.mocap_pos += self._hand.shift(episode.data, shifts[allowed])
            episode.seen[:3] = episode.seen[_NOW : _NOW + 3] = episode.data.body("hand").xpos
        for step, distance, side in variation.nudges:
            shift = self._nudger.plan(episode.env, side * distance)
            episode.nudges[step] = episode.nudges.get(step, 0) + shift

    def _follow(self, episode: "_Episode") -> None:
        self._place(episode.places)
        if self._pairs is None and "reached" in self._measures:
            self._pairs = touching_pairs(self._model, self._nudger.body(episode.env))
        episode.progress = Progress(self._name, episode.env, self._pairs)
        with self._nudger.tried(
            episode.env
        ):  # some tasks' first observation has the object where it was before
            episode.progress.start(episode.seen)

    def _nudge(self, row: int) -> None:
        episode = self._episodes[row]
        before = episode.env._target_pos.copy()
        self._nudger.move(episode.env, nudge := episode.nudges[episode.env.curr_path_length])
        episode.progress.nudged(nudge)
        shift = np.concatenate([np.zeros(2 * _NOW), episode.env._target_pos - before])
        episode.low, episode.high = episode.low + shift, episode.high + shift  # or it is told another goal
        episode.places = self._copy_places()
        for name, kind, index in self._moved_rows:
            self._moved[name][row] = episode.places[kind][index]

    @cached_property
    def _hand(self) -> Hand:
        return Hand(self._model, "hand", [f"right_j{number}" for number in range(7)])

    @cached_property
    def _nudger(self) -> Nudger:
        return Nudger(self._model)

    def _settle_hand(self, env: Any) -> None:
        """The hand moves to its start in the same way for all goals that leave the bodies in one place."""
        bodies, state = self._settled
        if bodies == self._places["body"].tobytes():
            mujoco.mj_setState(self._model, env.data, state, _STATE)
        else:
            type(env)._reset_hand(env, _SETTLING_STEPS - 1)
            mujoco.mj_getState(self._model, env.data, state, _STATE)
            self._settled = self._places["body"].tobytes(), state
        type(env)._reset_hand(env, 1)  # a real step, for all that MuJoCo derives from the state

    def _copy_places(self) -> Arrays:
        return {kind: places.copy() for kind, places in self._places.items()}

    def _place(self, places: Arrays) -> None:
        for kind, array in places.items():
            self._places[kind][:] = array

    def _frame(self, rows: Ints, observations: Floats, outcome: Any, render: bool) -> Frame:
        episodes = [self._episodes[row] for row in rows.tolist()]
        hidden = {name: places.take(rows, 0) for name, places in self._moved.items()}
        hidden["qpos"] = np.array([episode.qpos for episode in episodes])
        hidden["mocap_pos"] = np.array([episode.mocap_pos for episode in episodes])
        state = {name: observations[:, STATES[name]].copy() for name in self._states}
        if "observation" not in state:
            hidden["observation"] = observations
        images = {}
        if render and (cameras := self._cameras):
            for name in cameras.names:
                images[name] = np.array([self._draw(cameras, name, episode) for episode in episodes])
        measures = {
            name: np.array([getattr(episode.progress, name) for episode in episodes], np.float64)
            for name in self._measures
        }
        return Frame(state, outcome, hidden, images, measures=measures)

    def _draw(self, cameras: "Cameras", name: str, episode: "_Episode") -> NDArray[np.uint8]:
        variation = episode.variation
        if variation and name in HAND_CAMERAS:
            variation = replace(variation, orbit=0)
        with looking(self._model, episode.data, variation, name, _WORKSPACE):
            return cameras.draw(name, self._model, episode.data)


class _Episode:
    """Holds views into its data, since finding one by name takes longer than using it."""

    progress: Progress

    def __init__(self, env: Any, seen: Floats, places: Arrays, low: Floats, high: Floats) -> None:
        self.env, self.data, self.seen, self.places = env, env.data, seen, places
        self.low, self.high = low, high  # Meta-World clips an observation to these
        self.variation: Variation | None = None
        self.physics: AbstractContextManager[None] = nullcontext()
        self.nudges: dict[int, Floats] = {}  # by step
        self.qpos, self.mocap_pos = self.data.qpos, self.data.mocap_pos[0]
        self.warnings = self.data.warning.number[_BAD_NUMBERS]
        self._mocap_quat, self._control = self.data.mocap_quat[0], self.data.ctrl
        self._hand, self._right, self._left = (
            self.data.body(name).xpos for name in ("hand", "rightclaw", "leftclaw")
        )

    def advance(self, move: Floats, grip: float) -> None:
        """Meta-World's step, up to the observation before it is clipped."""
        env, seen = self.env, self.seen
        np.minimum(np.maximum(self.mocap_pos + move, env.mocap_low), env.mocap_high, out=self.mocap_pos)
        self._mocap_quat[:] = _HAND_DOWN
        self._control[0], self._control[1] = grip, -grip
        mujoco.mj_step(env.model, self.data, env.frame_skip)
        mujoco.mj_forward(env.model, self.data)  # kinematics would not do: this moves the solver's warm start
        env.curr_path_length += 1
        seen[_NOW : 2 * _NOW] = seen[:_NOW]
        gap = self._right - self._left
        seen[:3], seen[3] = self._hand, min(math.sqrt(gap.dot(gap)) / 0.1, 1.0)
        positions, turns = env._get_pos_objects(), env._get_quat_objects()
        seen[4:7], seen[7:11] = positions[:3], turns[:4]
        if len(positions) > 3:
            seen[11:14], seen[14:18] = positions[3:], turns[4:]
        seen[36:] = env._target_pos
