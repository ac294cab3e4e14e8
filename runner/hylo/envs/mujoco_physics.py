"""Carries out a `Variation`'s physics in any MuJoCo model. Importing this imports the simulator."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from hylo.core.environment import Floats
from hylo.envs.mujoco_bodies import disturbed_trees, has_friction, mocap_followers, translations
from hylo.envs.variation import CannotVary, Variation

_Edits = Iterator[tuple[str, Any, Floats]]  # a model's array by name, the array, and its new values

# MuJoCo works these out from the masses when it compiles. `actuator_acc0` stays, or muscles would grow too.
_FROM_MASSES = ("body_subtreemass", "body_invweight0", "dof_invweight0", "dof_M0", "tendon_invweight0")
_FORCE_LIMITS = ("actuator_forcerange", "jnt_actfrcrange", "tendon_actfrcrange")


class VariedPhysics:
    """The physics of an episode that has just been reset, and so starts as the clean one does.

    Take each step within `with`. Only there is the model varied, so other episodes may share it, and
    nothing can last.
    """

    def __init__(self, model: Any, datas: Sequence[Any], variation: Variation) -> None:
        self._model, self._datas, self._pushes, self._steps = model, datas, variation.pushes, 0
        edits = [*_mass(model, variation.mass), *_friction(model, variation)]
        edits += _strength(model, variation.strength)
        self._edits = [
            (name, memoryview(array).cast("B"), array.tobytes(), varied.tobytes())
            for name, array, varied in edits
            if (array != varied).any()
        ]
        if self._pushes and not _ground_dofs(model):
            raise CannotVary("it has no loose object, and its robot cannot move along the ground")

    def __enter__(self) -> None:
        for _, memory, _, varied in self._edits:
            memory[:] = varied
        if self._edits and not self._steps:  # dm_control, for one, works out half a step in advance
            for data in self._datas:
                mujoco.mj_fwdPosition(self._model, data)
                mujoco.mj_fwdVelocity(self._model, data)
        for step, speed, heading in self._pushes:
            if step == self._steps:
                for data in self._datas:
                    _push(self._model, data, speed, heading)
        self._steps += 1

    def __exit__(self, *_: object) -> None:
        overwritten = None
        for name, memory, clean, varied in self._edits:
            if memory.tobytes() != varied:
                overwritten = name
            memory[:] = clean
        if overwritten:
            raise CannotVary(f"the simulator itself sets {overwritten} in the middle of an episode")


def _mass(model: Any, factor: float) -> _Edits:
    if factor == 1:
        return
    trees, loose = disturbed_trees(model)
    if not trees:
        raise CannotVary("nothing in its MuJoCo model can move")
    bodies = np.where(np.isin(model.body_treeid, trees), factor, 1.0)
    dofs = bodies[model.dof_bodyid]
    varied = {"body_mass": model.body_mass * bodies, "body_inertia": model.body_inertia * bodies[:, None]}
    if loose:  # a robot's armature is its motors', but an object's is part of its own inertia
        varied["dof_armature"] = model.dof_armature * dofs
    if loose and not model.ntendon:  # all then scales alike, which spares the copy of a large model
        gained = varied["body_mass"] - model.body_mass
        for body in range(model.nbody - 1, 0, -1):
            gained[model.body_parentid[body]] += gained[body]
        varied |= {
            "body_subtreemass": model.body_subtreemass + gained,
            "body_invweight0": model.body_invweight0 / bodies[:, None],
            "dof_invweight0": model.dof_invweight0 / dofs,
            "dof_M0": model.dof_M0 * dofs,
        }
    else:
        heavy = copy.copy(model)  # since mj_setConst also resets welds, cameras and the scene's extent
        for name, values in varied.items():
            getattr(heavy, name)[:] = values
        mujoco.mj_setConst(heavy, mujoco.MjData(heavy))
        varied |= {name: getattr(heavy, name).copy() for name in _FROM_MASSES}
    for name, values in varied.items():
        yield name, getattr(model, name), values


def _friction(model: Any, variation: Variation) -> _Edits:
    """A contact takes its friction from one of its geoms, from an explicit pair, or from an override."""
    sliding, other = variation.friction, variation.rolling_friction
    if sliding == other == 1:
        return
    if not has_friction(model):
        raise CannotVary("nothing in its MuJoCo model can touch with friction")
    for name in ("geom_friction", "flex_friction"):
        yield name, (array := getattr(model, name)), array * (sliding, other, other)
    for name, array in (("pair_friction", model.pair_friction), ("o_friction", model.opt.o_friction)):
        yield name, array, array * (sliding, sliding, other, other, other)


def _strength(model: Any, factor: float) -> _Edits:
    """A force is gain times control plus bias, within limits. Scaling them all leaves a servo its target."""
    if factor == 1:
        return
    if mocap_followers(model):
        raise CannotVary("its robot is pulled along by a mocap body, so no actuator's force moves the arm")
    if not model.nu:
        raise CannotVary("its MuJoCo model has no actuator")
    for part, kinds in (("gain", mujoco.mjtGain), ("bias", mujoco.mjtBias)):
        varied = (array := getattr(model, f"actuator_{part}prm")).copy()
        for number, kind in enumerate(getattr(model, f"actuator_{part}type").tolist()):
            kind = kinds(kind).name.partition("_")[2]
            if kind not in ("NONE", "FIXED", "AFFINE", "MUSCLE") or model.actuator_plugin[number] >= 0:
                raise CannotVary(f"its actuator {number} is no motor, servo or muscle that we can scale")
            varied[number, slice(2, 4) if kind == "MUSCLE" else slice(3)] *= factor
        yield f"actuator_{part}prm", array, varied
    for name in _FORCE_LIMITS:
        if hasattr(model, name):  # tendons have had limits since MuJoCo 3.3.1
            yield name, (array := getattr(model, name)), array * factor


def _ground_dofs(model: Any) -> list[dict[int, Floats]]:
    """For each body that a push can move, the level direction of each degree of freedom that carries it."""
    found, upright, turn = [], np.empty(4), np.empty((3, 3))
    mujoco.mju_quatZ2Vec(upright, -model.opt.gravity)  # without gravity, z is up
    mujoco.mju_quat2Mat(turn.ravel(), upright)
    turn = turn.T
    for tree in disturbed_trees(model)[0]:
        axes = translations(model, tree)
        found.append({dof: along[:2] for dof, axis in axes.items() if abs((along := turn @ axis)[2]) < 1e-3})
    return list(filter(None, found))


def _push(model: Any, data: Any, speed: float, heading: float) -> None:
    """A body on a rail, or in a plane, gets the whole speed in the nearer of its two directions."""
    for dofs in _ground_dofs(model):
        axes = np.array(list(dofs.values())).T
        rates = np.linalg.lstsq(axes, [math.cos(heading), math.sin(heading)], rcond=None)[0]
        data.qvel[list(dofs)] += rates * (speed / np.linalg.norm(axes @ rates))
    mujoco.mj_fwdVelocity(model, data)
