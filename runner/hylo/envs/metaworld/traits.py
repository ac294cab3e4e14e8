"""What the Meta-World benchmark and environment declare."""

from collections.abc import Mapping
from typing import Any

from hylo.core.traits import Traits
from hylo.core.variant import IMAGE_NOISE, Variant, axis, rungs, without
from hylo.envs.metaworld.inputs import can_orbit, names_in

# The hand and the first object, now and a step ago, and the goal. Most tasks fill the second
# object's place with zeros, which no sensor gave.
_MEASURED = {
    "observation": ["observation[0:11]", "observation[18:29]", "observation[36:39]"],
    "hand": ["hand"],
    "objects": ["objects[0:7]"],
    "goal": ["goal"],
}
_PROBED = {
    "no-goal": {"observation": ["observation[36:39]"], "goal": ["goal"]},
    "no-objects": {"observation": ["observation[4:18]", "observation[22:36]"], "objects": ["objects"]},
}


def _variants(params: Mapping[str, Any]) -> list[Variant]:
    states, cameras = names_in(params.get("states", "observation")), names_in(params.get("camera"))

    def given(parts: Mapping[str, list[str]]) -> list[str]:
        return [part for state in states for part in parts.get(state, ())]

    found = [
        axis("delay", (2, 4, 8)),
        axis("action-noise", (0.25, 0.5, 1.0)),
        axis("state-noise", (0.005, 0.01, 0.03), rungs(0.128), inputs=given(_MEASURED)),
        axis("friction", (0.5, 0.2, 0.05)),
        axis("start", (0.1, 0.3, 0.45), rungs(0.45, 11)),
        axis("nudge", (0.02, 0.05, 0.15), rungs(0.2, 11)),
    ]
    found += [without(name, *given(parts)) for name, parts in _PROBED.items() if given(parts)]
    if cameras:
        found += [axis("camera", (2, 5, 15))] if can_orbit(cameras) else []
        found += [axis("light", (0.9, 0.7, 0.4)), axis("colours", (0.1, 0.3, 0.6)), IMAGE_NOISE]
    return found


METAWORLD = Traits(
    runtime="metaworld-sim",
    camera_params={"camera": "corner4", "image_size": 240},
    variants=_variants,
    self_contained=True,
)
