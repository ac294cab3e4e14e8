"""What each of Meta-World's tasks must bring where, as its own rule for success has it."""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from hylo.core.environment import Floats
from hylo.core.stage import Goal
from hylo.envs.metaworld.measures import by_task, measures_of

# How much each axis weighs in a task's distance. Most weigh all alike. None: its rule is no such distance.
_WEIGHTS = by_task(
    {
        (1, 0, 0): "door-open door-unlock window-close window-open",
        (0, 1, 0): "button-press button-press-wall coffee-button hammer",
        (0, 0, 1): "button-press-topdown button-press-topdown-wall door-lock handle-press handle-press-side "
        "handle-pull",
        (1, 1, 0): "sweep-into",
        (1, 1, 2): "basketball",
        (1, 2, 2): "peg-insert-side",
        None: "assembly disassemble lever-pull",
    }
)
_NAMES = by_task(
    {
        "the point between the fingertips": "reach reach-wall",
        "the ball": "basketball soccer",
        "the button": "button-press button-press-wall button-press-topdown button-press-topdown-wall "
        "coffee-button",
        "the flask": "stick-pull stick-push",
        "the handle": "door-close door-open drawer-close drawer-open faucet-close faucet-open handle-press "
        "handle-press-side handle-pull handle-pull-side lever-pull window-close window-open",
        "the nail": "hammer",
        "the peg's tip": "peg-insert-side",
    }
)


def _object(env: Any) -> Floats:
    place: Floats = env._get_pos_objects()[:3]
    return place


def _second_object(env: Any) -> Floats:
    place: Floats = env._get_pos_objects()[3:]
    return place


_THINGS: dict[str, Callable[[Any], Floats]] = by_task(
    {
        lambda env: env.tcp_center: "reach reach-wall",
        _second_object: "hammer stick-pull stick-push",
        lambda env: env._get_site_pos("RoundNut"): "assembly",
        lambda env: env._get_site_pos("pegHead"): "peg-insert-side",
        lambda env: _object(env) + np.array([-0.04, 0.0, 0.03]): "faucet-open",
    }
)
_CENTRES: dict[str, Callable[[Any], Floats]] = {
    "basketball-v3": lambda env: np.append(env._target_pos[:2], 0.3),
    "disassemble-v3": lambda env: np.append(_object(env)[:2], env._target_pos[2]),
    "hammer-v3": lambda env: (
        _second_object(env) + np.array([0, 0.1 - env.data.joint("NailSlideJoint").qpos[0], 0])
    ),
}


def goal(task: str, env: Any) -> Goal:
    """It reads `env.data` as it is, so call this where that is up to date. Later calls follow a step."""
    thing, centre = _THINGS.get(task, _object), _CENTRES.get(task, attrgetter("_target_pos"))
    weights, limit = _WEIGHTS.get(task, (1, 1, 1)), measures_of(task)["goal_distance"].threshold or 0.0
    first = [np.array([thing(env), centre(env)])]
    return Goal(
        lambda: first.pop() if first else (thing(env), centre(env)),
        weights and [limit / weight if weight else math.inf for weight in weights],
        _NAMES.get(task, "the object"),
    )
