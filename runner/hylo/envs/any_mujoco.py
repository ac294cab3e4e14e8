"""Variations for a simulator that knows nothing of them. It may run in a runtime: import only NumPy here."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from hylo.core.environment import Description, Environment, Floats, Frame, Ints, Task
from hylo.core.reachable import reachable
from hylo.envs.variation import CannotVary, TakesVariations, Variation

HOOK = "hylo_physics"
_NO_MUJOCO = f"it needs MuJoCo, and this simulator holds no MjData. If it does use MuJoCo, give it `{HOOK}()`"


def physics_of(simulator: Any) -> list[tuple[Any, list[Any]]]:
    """Each MuJoCo model that a simulator, or a Gymnasium environment, steps, with its data."""
    inner = getattr(simulator, "unwrapped", simulator)
    if hasattr(inner, HOOK):
        pairs = list(getattr(inner, HOOK)())
    elif mujoco := sys.modules.get("mujoco"):
        own = getattr(inner, "__dict__", {}).get("data")
        held = [own] if isinstance(own, mujoco.MjData) else reachable(simulator)
        pairs = [(one.model, one) for one in held if issubclass(type(one), mujoco.MjData)]
    else:
        pairs = []
    models = {id(model): (model, [data for its, data in pairs if its is model]) for model, _ in pairs}
    if not models:
        raise CannotVary(_NO_MUJOCO)
    if len(models) > 1 and not hasattr(inner, HOOK):
        raise CannotVary(
            f"this simulator holds {len(models)} MuJoCo models. Give it `{HOOK}()`, to say which it steps"
        )
    return list(models.values())


class VariedEpisode:
    """Stands in for a Gymnasium environment, or a simulator, from one reset until the next."""

    def __init__(self, inner: Any, variation: Variation) -> None:
        self._inner, self._variation = inner, variation
        self._contexts: list[AbstractContextManager[None]] = []  # of a step
        self._clocks: list[tuple[Any, float]] = []  # each data, and its time before the next step
        self._is_first = True
        self._looks: AbstractContextManager[None] = nullcontext()
        if variation.starts or variation.nudges:
            raise CannotVary("only Meta-World and LIBERO can move a start or an object")
        if variation.changes_looks:
            if "mujoco" not in sys.modules:
                raise CannotVary("it needs MuJoCo, and this simulator draws its images without")
            from hylo.envs.mujoco_variation import VariedLooks

            self._looks = VariedLooks(variation)
            self._contexts.append(self._looks)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        with self._looks:
            started = self._inner.reset(*args, **kwargs)
        if self._variation.changes_physics:  # only now, since a reset may build or randomise the model
            found = physics_of(self._inner)
            from hylo.envs.mujoco_physics import VariedPhysics

            self._contexts += [VariedPhysics(model, datas, self._variation) for model, datas in found]
            self._clocks = [(data, data.time) for _, datas in found for data in datas]
        return started

    def step(self, *args: Any) -> Any:
        stepped = self._step_within(self._contexts, args)
        if self._clocks and all(data.time == time for data, time in self._clocks):
            self._check_stalled()
        self._clocks, self._is_first = [(data, data.time) for data, _ in self._clocks], False
        return stepped

    def _check_stalled(self) -> None:
        """A step may rightly leave the physics alone, but not for another model's."""
        known = {id(data) for data, _ in self._clocks}
        if any(id(data) not in known for _, datas in physics_of(self._inner) for data in datas):
            raise CannotVary("the simulator builds a new MuJoCo model or data in the middle of an episode")
        if self._is_first and not hasattr(self._inner, HOOK):
            raise CannotVary(f"a step did not advance the MjData that was found. Give it `{HOOK}()`")

    def render(self) -> Any:
        with self._looks:
            return self._inner.render()

    def _step_within(self, contexts: Sequence[Any], args: Sequence[Any]) -> Any:
        """An ExitStack would take a tenth of a small robot's step."""
        if not contexts:
            return self._inner.step(*args)
        with contexts[0]:
            return self._step_within(contexts[1:], args)


class VariedSimulator(TakesVariations):
    """Lets any simulator take variations. It cannot tell a block's episodes apart, so they must be alike."""

    def __init__(self, simulator: Environment) -> None:
        self._simulator = self._playing = simulator
        self.keeps_blocks = hasattr(simulator, HOOK)  # a search might miss some episode's model

    def describe(self, task: Task) -> Description:
        described = self._simulator.describe(task)
        return described if self.keeps_blocks else replace(described, block_size=1)

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        variation, *others = self.take_variations(len(seeds))
        if any(other != variation for other in others):
            raise RuntimeError("episodes with different variations cannot share a block")
        self._playing = VariedEpisode(self._simulator, variation) if variation else self._simulator
        return self._playing.reset(task, seeds, render)

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        return self._playing.step(rows, actions, render)

    def close(self) -> None:
        self._simulator.close()
