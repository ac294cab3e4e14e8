"""LIBERO in 3D. Importing this imports the simulator."""

from typing import Any

from hylo.core.stage import Goal, Part, Stage
from hylo.envs.mujoco_stage import mujoco_parts, mujoco_stage

_CREDIT = (
    "Meshes and textures: LIBERO, © 2023 Lifelong Robot Learning, and robosuite, © 2022 Stanford Vision and "
    "Learning Lab and UT Robot Perception and Learning Lab. Both are under the MIT licence."
)
_SEEN = (1,)  # robosuite keeps the shapes that collide in group 0

_last: dict[str, list[Part]] = {}


def stage(env: Any, task: str) -> Stage:
    """A task's episodes share their parts, which differ only in their places."""
    model, data = env.sim.model._model, env.sim.data._data
    if task not in _last:
        _last.clear()
        _last[task] = mujoco_parts(model, _SEEN)
    top = model.camera("agentview").pos[2] - 0.6  # that camera looks down on the table or the floor
    eye, target = (1.15, 0.45, top + 0.75), (-0.15, 0.0, top + 0.05)
    return mujoco_stage(
        model, data, credit=_CREDIT, eye=eye, target=target, parts=_last[task], goal=_goal(env)
    )


def _goal(env: Any) -> Goal | None:
    """The first object that is not yet on or in its place. Contacts decide that, so there is no region."""
    placings = [condition for condition in env.parsed_problem["goal_state"] if len(condition) == 3]

    def points() -> list[Any]:
        _, *names = next((one for one in placings if not env._eval_predicate(one)), placings[-1])
        return [env.object_states_dict[name].get_geom_state()["pos"] for name in names]

    return Goal(points, thing="an object to place") if placings else None
