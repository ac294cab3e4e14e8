"""Our observations under the names that `lerobot-eval` gives them. Imports only NumPy."""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources

import numpy as np

from hylo.core.environment import Arrays, Description
from hylo.core.errors import listed
from hylo.envs.metaworld.tasks import INSTRUCTIONS

STATE, IMAGE = "observation.state", "observation.image"

Shapes = Mapping[str, tuple[int, ...]]

_LIBERO_STATE = ("eef_pos", "eef_axis_angle", "gripper_qpos")
_NAMES = {
    "agent_pos": STATE,
    "pixels": IMAGE,
    "agentview": "observation.images.image",
    "wrist": "observation.images.image2",
}


def is_libero(description: Description) -> bool:
    return all(name in description.state for name in _LIBERO_STATE)


def is_metaworld(description: Description) -> bool:
    return "metaworld" in description.packages and not {"observation", "hand"}.isdisjoint(description.state)


def worded(description: Description, instruction: str) -> str:
    """LeRobot's models learned Meta-World under its own wording. A blank or a paraphrase stays as it is."""
    return _metaworld_wording().get(instruction, instruction) if is_metaworld(description) else instruction


@cache
def _metaworld_wording() -> dict[str, str]:
    file = resources.files("lerobot") / "sim" / "integrations" / "metaworld_config.json"
    theirs = json.loads(file.read_bytes())["TASK_DESCRIPTIONS"]
    return {ours: theirs.get(task, ours) for task, ours in INSTRUCTIONS.items()}


def features(description: Description, state: Arrays, images: Arrays) -> Arrays:
    """Every array keeps its row for each episode."""
    if is_metaworld(description):
        state = dict(state)
        if "observation" in state:
            state["environment_state"] = whole = state.pop("observation")
            state.setdefault("hand", whole[:, :4])
        state = {"agent_pos": state.pop("hand"), **state}
        if len(images) == 1:
            images = {"pixels": next(iter(images.values()))}
    named = {_NAMES.get(name, f"observation.{name}"): array for name, array in state.items()}
    for name, image in images.items():
        named[_NAMES.get(name, f"observation.images.{name.removeprefix('pixels.')}")] = image
    if is_libero(description):
        named[STATE] = np.concatenate([state[name] for name in _LIBERO_STATE], axis=1)
    return named


def check_features(
    description: Description,
    wanted: Shapes,
    images: set[str],
    renamed: Mapping[str, str],
    renamed_in_training: Mapping[str, str],
) -> None:
    """Raise ValueError, naming the feature, unless the simulator gives all that is `wanted`."""

    def blank(shapes: Shapes) -> Arrays:
        return {name: np.zeros((0, *shape)) for name, shape in shapes.items()}

    given = features(description, blank(description.state), blank(description.cameras))
    for name, slot in renamed_in_training.items():
        if name in given and slot in wanted and (now := renamed.get(name, name)) != slot:
            raise ValueError(
                f"the checkpoint was trained with {name} as {slot}, but params.rename_map gives it as {now}. "
                "Leave it out, to use the map that was saved with the checkpoint"
            )
    shapes = {renamed.get(name, name): array.shape[1:] for name, array in given.items()}
    for name, shape in wanted.items():
        if name not in shapes:
            way_out = "If one of them is meant, give params.rename_map: {ITS_NAME: THE_CHECKPOINT'S}"
            if name in images and not description.cameras:
                way_out = "Use a protocol that has a camera"
            raise ValueError(
                f"the checkpoint takes the feature {name}, but this benchmark gives only "
                f"{listed(shapes, 20)}. {way_out}"
            )
        # Many models resize their images, so only the channels must agree.
        fits = (
            (len(shapes[name]), shapes[name][-1:]) == (3, shape[:1])
            if name in images
            else shapes[name] == shape
        )
        if not fits:
            raise ValueError(
                f"the checkpoint takes the feature {name} in the shape {shape}, not {shapes[name]}"
            )
