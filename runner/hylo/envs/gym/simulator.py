"""Registered Gymnasium environments as a simulator. It may run in a runtime: import only NumPy here."""

import random
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import Any, Literal

import numpy as np

from hylo.core.environment import RUNNING, ActionSpace, Description, Floats, Frame, Ints, Measure, Task
from hylo.core.errors import BadInput, InfraFault, listed, unknown
from hylo.core.generators import GeneratorStates
from hylo.core.refs import import_place, module_file, user_traceback
from hylo.core.sources import is_installed, source_hashes
from hylo.core.stage import Stage
from hylo.envs.any_mujoco import VariedEpisode
from hylo.envs.gym import scene
from hylo.envs.gym.physics import is_stock, quiet_if_stock, versions
from hylo.envs.gym.planar import PlanarBlock, is_planar
from hylo.envs.gym.rollout import (
    NO_RENDERING,
    TERMINATED,
    EpisodeRules,
    Rollout,
    is_number,
    stacked,
    step_stock,
)
from hylo.envs.gym.time_limit import LongestEpisodes
from hylo.envs.variation import TakesVariations, Variation

MAX_BLOCK_SIZE = 1000

_TRIAL_STEPS = 10


class Gym(TakesVariations):
    """Makes an environment afresh for each episode, since `reset(seed=...)` does not always fix a start.

    `seed_kwarg` names the argument of `gymnasium.make` that also takes the seed. `camera` adds what the
    environment renders as the image `camera`. `reuse` only resets the environments of the last block.
    `measures` is the protocol's own key of that name, which its digest leaves out.
    """

    def __init__(
        self,
        module: str | None = None,
        success_key: str | None = "success",
        seed_kwarg: str | None = None,
        hz: float | None = None,
        gripper: tuple[int, ...] = (),
        camera: bool = False,
        success_at: Literal["any", "end"] = "any",
        score: Any = None,
        absolute: bool = False,
        position: str | None = None,
        reuse: bool = False,
        block_size: int = 16,
        measures: dict[str, dict[str, Any]] | None = None,
    ) -> None:
        if hz is not None and hz <= 0:
            raise BadInput(f"params.hz must be above 0, not {hz}")
        if not 1 <= block_size <= MAX_BLOCK_SIZE:
            raise BadInput(f"params.block_size must lie between 1 and {MAX_BLOCK_SIZE:,}, not {block_size}")
        if position is not None and not absolute:
            raise BadInput("params.position is for absolute actions; add `absolute: true`, or leave it out")
        if reuse and seed_kwarg is not None:
            raise BadInput("params.seed_kwarg needs a new environment for each seed; leave it or `reuse` out")
        named = {
            name: (given["info"], Measure(**{key: value for key, value in given.items() if key != "info"}))
            for name, given in (measures or {}).items()
        }
        self._rules = EpisodeRules(success_key, success_at, score, named)
        try:
            import gymnasium
        except ImportError:
            raise BadInput(
                "Gymnasium is not installed in this interpreter: run `pip install gymnasium`, or name the "
                "runtime that has it in env.remote"
            ) from None
        self._gymnasium, self._module, self._seed_kwarg = gymnasium, module, seed_kwarg
        self._registered: dict[str, Any] = {}
        with warnings.catch_warnings(), self._own_registry():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            self._registering = None if module is None else import_place(module)
        self._hz, self._gripper, self._camera = hz, tuple(gripper), camera
        self._absolute, self._position, self._reuse, self._block_size = absolute, position, reuse, block_size
        self._envs: list[Any] = []
        self._planar: PlanarBlock | None = None
        self._lent = False
        self._reusable_for: Task | None = None
        self._rollouts: list[Rollout] = []
        self._noises: list[GeneratorStates] = []
        self._independent: set[str] = set()  # the ids whose copies were seen not to disturb each other
        self._descriptions: dict[str, Description] = {}  # by task, as are the rest
        self._without_mujoco: set[str] = set()
        self._drawing: set[str] = set()  # those whose steps draw from the global generators
        self._longest: dict[tuple[str, int], LongestEpisodes] = {}  # and by step limit

    @property
    def envs(self) -> list[Any]:
        """Of the block, by row, for a user's perturbation. It may change anything, so their own step runs."""
        self._lent = True
        return self._envs

    def describe(self, task: Task) -> Description:
        """Only a built environment can tell, so this builds one that no episode uses."""
        if "id" not in task.params:
            raise BadInput(f"the env gymnasium cannot run {task.id!r}: use it with the benchmark gymnasium")
        if task.id in self._descriptions:
            return self._descriptions[task.id]
        try:
            with ExitStack() as undo:
                undo.callback(self.close)
                self.close()
                described = self._described(task)
                if self._reuse:
                    self._check_reuse(task)
                return self._descriptions.setdefault(task.id, described)
        except (BadInput, self._gymnasium.error.Error) as error:
            unregistered = isinstance(error, self._gymnasium.error.UnregisteredEnv)
            hint = " If a package registers it, name that in env.params.module." if unregistered else ""
            raise BadInput(f"task {task.id}: {error}{hint}") from None
        except Exception as error:
            raise BadInput(f"task {task.id} raised when it was tried:\n{user_traceback(error)}") from None

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        variations = self.take_variations(len(seeds))
        if len(seeds) > 1 and task.params["id"] not in self._independent:
            self._check_independence(task)
            self._independent.add(task.params["id"])
        return self._start(task, seeds, render, variations), [task.params["instruction"]] * len(seeds)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        # An environment that raises is never used again.
        reusable_for, self._reusable_for = self._reusable_for, None
        if self._planar and not self._lent:
            frame = self._planar.step(rows, actions)
        elif self._is_stock and not (render and self._camera):
            frame = step_stock([self._rollouts[row] for row in rows.tolist()], actions)
        elif not self._noises:
            self._rollouts[0].step(actions[0])
            frame = self._rollouts[0].frame(render, self._camera)
        else:
            frame = self._step_apart(rows, actions, render)
        self._reusable_for = reusable_for
        for row in rows[frame.outcome != RUNNING].tolist() if frame.outcome.any() else ():
            self._ends.add(self._rollouts[row])
        return frame

    def check_step_limit(self) -> str | None:
        """Whether a limit of the environment's own has cut the episodes so far short."""

        def start(task: Task, seed: int) -> Rollout:
            self._start(task, [seed], render=False)
            return self._rollouts[0]

        suspects, self._longest = self._longest.values(), {}
        with suppress(Exception):  # an environment that raises has not answered
            return next(filter(None, (one.inner_limit(start) for one in suspects)), None)
        return None

    def stage(self, row: int) -> Stage | None:
        return scene.stage(self._rollouts[row])

    def close(self) -> None:
        envs, self._envs, self._reusable_for = self._envs, [], None
        with ExitStack() as closing:
            for env in envs:
                closing.callback(env.close)

    def _start(
        self, task: Task, seeds: Sequence[int], render: bool, variations: Sequence[Variation | None] = ()
    ) -> Frame:
        if task != self._reusable_for:
            self.close()
        self._reusable_for, self._rollouts, self._noises, frames = None, [], [], []
        policy_generators = GeneratorStates() if len(seeds) > 1 or task.id in self._drawing else None
        for row, seed in enumerate(map(int, seeds)):
            random.seed(seed)
            np.random.seed(seed)
            if row == len(self._envs):
                self._envs.append(self._make(task, seed))
            mujoco = task.id not in self._without_mujoco
            variation = variations[row] if variations else None
            env = VariedEpisode(self._envs[row], variation) if variation else self._envs[row]
            self._rollouts.append(Rollout(env, seed, task.max_steps, self._rules, mujoco))
            frames.append(self._rollouts[row].frame(render, self._camera))
            if policy_generators:
                self._noises.append(GeneratorStates())
        if policy_generators:  # else the policy would draw the very numbers that the next step does
            policy_generators.restore()
            random.seed(f"policy {seeds[0]}")
            np.random.seed([seeds[0], 1])
        self._reusable_for = task if self._reuse else None
        self._is_stock = is_stock(self._envs[0].spec)
        planar = self._is_stock and not self._camera and is_planar(task, self._rules, self._rollouts)
        self._planar = PlanarBlock(self._rollouts, task.max_steps) if planar else None
        self._ends = self._longest.setdefault((task.id, task.max_steps), LongestEpisodes(task))
        return stacked(frames)

    def _step_apart(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        """Each episode has the global generators to itself, whatever its neighbours and its policy draw."""
        policy_generators, frames = GeneratorStates(), []
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._noises[row].restore()
            self._rollouts[row].step(action)
            frames.append(self._rollouts[row].frame(render, self._camera))
            self._noises[row] = GeneratorStates()
        policy_generators.restore()
        return stacked(frames)

    @contextmanager
    def _own_registry(self) -> Iterator[None]:
        """A lab's file is run again for each simulator. That must not replace what the caller registered."""
        registry = self._gymnasium.registry
        theirs = dict(registry)
        registry.update(self._registered)
        try:
            yield
        finally:
            if str(self._module).endswith(".py"):
                self._registered = {
                    key: spec for key, spec in registry.items() if theirs.get(key) is not spec
                }
                registry.update(theirs)

    def _make(self, task: Task, seed: int) -> Any:
        kwargs = {"max_episode_steps": task.max_steps, "disable_env_checker": True, **task.params["kwargs"]}
        if self._seed_kwarg is not None:
            kwargs[self._seed_kwarg] = seed
        if self._camera:
            kwargs["render_mode"] = "rgb_array"
        try:
            with self._own_registry(), quiet_if_stock(self._gymnasium.registry.get(task.params["id"])):
                env = self._gymnasium.make(task.params["id"], **kwargs)
        except (TypeError, self._gymnasium.error.Error) as error:
            if self._camera and "render_mode" in str(error).partition(" was raised from")[0]:
                raise BadInput(NO_RENDERING) from None
            raise
        box = env.action_space
        if not isinstance(box, self._gymnasium.spaces.Box) or box.dtype.kind != "f":
            env.close()
            raise BadInput(f"its actions are {box}, but only a Box of floats can be scored; wrap it in one")
        return env

    def _described(self, task: Task) -> Description:
        frame = self._start(task, [0], render=True)
        state, cameras = ({k: v.shape[1:] for k, v in part.items()} for part in (frame.state, frame.images))
        env = self._envs[0]
        low, high = (tuple(bound.ravel().tolist()) for bound in (env.action_space.low, env.action_space.high))
        space = ActionSpace(low, high, self._gripper, self._absolute, self._position)
        if not all(0 <= index < space.dim for index in self._gripper):
            raise BadInput(f"env.params.gripper must hold action dimensions, from 0 to {space.dim - 1}")
        if self._position is not None and self._position not in state:
            raise BadInput(f"env.params.position: {unknown('state', self._position, state)}")
        rollout, noise, still = self._rollouts[0], GeneratorStates(), np.clip(np.zeros(space.dim), low, high)
        self._check_keys(rollout, still)
        while not rollout.over and rollout.steps < _TRIAL_STEPS:
            rollout.step(still)
        if GeneratorStates() != noise:
            self._drawing.add(task.id)
        if rollout.diverged is None:
            self._without_mujoco.add(task.id)
        period = getattr(env.unwrapped, "dt", None)
        hz = self._hz or (1 / period if period else env.metadata.get("render_fps"))
        if not hz:
            raise BadInput("it does not tell its control rate; set env.params.hz")
        packages = versions(env, self._module)
        own_files = _own_files(self._registering, sys.modules.get(type(env.unwrapped).__module__))
        measures = {name: measure for name, (_, measure) in self._rules.measures.items()}
        return Description(
            space,
            float(hz),
            state,
            cameras,
            self._block_size,
            packages,
            own_files,
            clips_chunks=True,
            measures=measures,
        )

    def _check_keys(self, rollout: Rollout, still: Floats) -> None:
        """A wrong key would score every policy 0. Some environments give theirs only on the last step."""
        keys: dict[str, None] = {}
        judged, score_key = self._rules.success_key is None, self._rules.score_key
        unseen = dict(self._rules.measures)
        while not rollout.over:
            rollout.step(still)
            keys |= dict.fromkeys(rollout.info)
            judged |= rollout.verdict is not None
            unseen = {name: one for name, one in unseen.items() if not is_number(rollout.info.get(one[0]))}
            if judged and (score_key is None or score_key in keys) and not unseen:
                return
        for name, (key, _) in unseen.items():
            raise BadInput(
                f"measures.{name}: no step's info has a single number under {key!r}; "
                f"it has {listed(keys, 20) or 'no key'}"
            )
        missing, advice = score_key, "env.params.score.info to one of them"
        if not judged:
            missing = self._rules.success_key
            advice = (
                f"env.params.success_key to one of them, or to `{TERMINATED}` if only success ends an episode"
                ", or to null if the task has only a score. If the key comes only with success, have the "
                "environment give it as false until then"
            )
        raise BadInput(
            f"no step's info has the key {missing!r}; it has {listed(keys, 20) or 'none'}. Set {advice}"
        )

    def _check_reuse(self, task: Task) -> None:
        """Seed 1 on the environment that was made for seed 0 and has played it, against a new one."""
        used = self._trial(task, [1])
        self.close()
        if used != self._trial(task, [1]):
            raise BadInput("an episode differs when the environment is reused; leave env.params.reuse out")

    def _check_independence(self, task: Task) -> None:
        """Copies that share a physics server, say, would give other episodes in a block than alone."""
        alone = self._trial(task, [0])
        # One that never repeats itself has another fault, which the run's audit reports.
        if self._trial(task, [0, 1]) != alone and self._trial(task, [0]) == alone:
            raise InfraFault(
                f"two copies of {task.params['id']} disturb each other, so they cannot share a block. Give "
                "the policy `block_size = 1`, or set env.params.block_size to 1"
            )

    def _trial(self, task: Task, seeds: list[int]) -> list[bytes]:
        """What the first seed's episode gives in a few steps of random actions."""
        frames = [self._start(task, seeds, render=False)]
        box, rows = self._envs[0].action_space, np.arange(len(seeds))
        for step in range(_TRIAL_STEPS):
            actions = np.random.default_rng(step).normal(size=(len(seeds), box.low.size))
            frames.append(self.step(rows, actions[rows].clip(box.low.ravel(), box.high.ravel()), False))
            rows = rows[frames[-1].outcome == 0]
            if 0 not in rows:
                break
        return [array[0].tobytes() for frame in frames for array in (*frame.state.values(), frame.outcome)]


def _own_files(*modules: ModuleType | None) -> dict[str, str]:
    """The hashes of a lab's own environment. For an installed one, `versions` says enough."""
    hashes: dict[str, str] = {}
    for module in filter(None, modules):
        if (file := module_file(module)) and not is_installed(file):
            hashes |= source_hashes(module.__name__, file)
    return hashes
