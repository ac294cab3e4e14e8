"""Tells a MuJoCo model's robot from its loose objects. Importing this imports the simulator.

A tree is MuJoCo's own: a body that moves against the world, with all that hangs on it.
"""

from typing import Any

import mujoco
import numpy as np

from hylo.core.environment import Floats

_FREE, _SLIDE = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_SLIDE)
_TIES = int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)


def disturbed_trees(model: Any) -> tuple[list[int], bool]:
    """The loose objects and true, or else the robot and false.

    A loose object is driven by nothing, can be touched, and can shift in two directions. So a drawer is none,
    and nor is a goal's marker.
    """
    driven = (_actuated(model) | mocap_followers(model)) - {-1}
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    touchable = set(model.body_treeid[model.geom_bodyid[solid]].tolist()) - driven - {-1}
    loose = sorted(tree for tree in touchable if len(_carrying_dofs(model, tree)) > 1)
    return loose or sorted(driven) or list(range(model.ntree)), bool(loose)


def translations(model: Any, tree: int) -> dict[int, Floats]:
    """The direction in the world of each degree of freedom that shifts the whole tree."""
    found = {}
    for dof in _carrying_dofs(model, tree):
        joint = model.dof_jntid[dof]
        if model.jnt_type[joint] == _FREE:
            found[dof] = np.eye(3)[dof - model.jnt_dofadr[joint]]
        else:  # from the model alone, since a reset need not have worked out where things are
            found[dof], body = model.jnt_axis[joint].copy(), model.jnt_bodyid[joint]
            while body:
                mujoco.mju_rotVecQuat(found[dof], found[dof].copy(), model.body_quat[body])
                body = model.body_parentid[body]
    return found


def mocap_followers(model: Any) -> set[int]:
    """The trees that are tied to a mocap body."""
    found = set()
    for number in np.flatnonzero(np.isin(model.eq_type, _TIES) & (model.eq_active0 != 0)):
        ends = np.array([model.eq_obj1id[number], model.eq_obj2id[number]])
        if hasattr(model, "eq_objtype") and model.eq_objtype[number] == int(mujoco.mjtObj.mjOBJ_SITE):
            ends = model.site_bodyid[ends]
        if (model.body_mocapid[model.body_rootid[ends]] >= 0).any():
            found |= set(model.body_treeid[ends].tolist())
    return found - {-1}


def has_friction(model: Any) -> bool:
    """Whether any contact that the model allows has friction."""
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CONTACT):
        return False
    rough = (model.geom_condim > 1) & ((model.geom_contype | model.geom_conaffinity) != 0)
    bodies = model.body_weldid[model.geom_bodyid]
    for geom in np.flatnonzero(rough):
        meets = model.geom_contype[geom] & model.geom_conaffinity
        meets |= model.geom_conaffinity[geom] & model.geom_contype
        if meets[bodies != bodies[geom]].any():
            return True
    return bool((model.pair_dim > 1).any() or (model.flex_condim > 1).any())


def _actuated(model: Any) -> set[int]:
    bodies = []
    for kind, number in zip(model.actuator_trntype.tolist(), model.actuator_trnid[:, 0], strict=True):
        parts = [(mujoco.mjtTrn(kind).name, number)]
        if kind == int(mujoco.mjtTrn.mjTRN_TENDON):
            path = range(first := model.tendon_adr[number], first + model.tendon_num[number])
            parts = [(mujoco.mjtWrap(int(model.wrap_type[i])).name, model.wrap_objid[i]) for i in path]
        for name, part in parts:
            if "JOINT" in name:
                bodies.append(model.jnt_bodyid[part])
            elif name.endswith(("SITE", "SLIDERCRANK")):
                bodies.append(model.site_bodyid[part])
            elif name.endswith("BODY"):
                bodies.append(part)
    return set(model.body_treeid[bodies].tolist())


def _carrying_dofs(model: Any, tree: int) -> list[int]:
    """Those that come before any hinge. One whose damping stops it within a step is a lock, as on Fetch."""
    dofs: list[int] = []
    for dof in np.flatnonzero(model.dof_treeid == tree).tolist():
        joint = model.dof_jntid[dof]
        shifts = model.jnt_type[joint] in (_FREE, _SLIDE) and dof - model.jnt_dofadr[joint] < 3
        if not shifts or (dofs and model.dof_parentid[dof] != dofs[-1]):
            break
        dofs.append(dof)
    return [dof for dof in dofs if model.dof_damping[dof] * model.opt.timestep < model.dof_M0[dof]]
