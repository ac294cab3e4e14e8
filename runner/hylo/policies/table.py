"""Policies for the table scene: one without words or memory, and one with both."""

import re
from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Description, Floats, Ints
from hylo.core.policy import Batch, Episode
from hylo.policies.kinematics import check_arm, ik_action

# What the words commonly mean, not the scene's own shades: the policy takes the pad that comes closest.
_COLOURS = {
    "blue": (0.0, 0.2, 1.0),
    "green": (0.0, 0.7, 0.0),
    "orange": (1.0, 0.5, 0.0),
    "purple": (0.5, 0.0, 0.7),
    "red": (1.0, 0.0, 0.0),
    "yellow": (1.0, 1.0, 0.0),
}
_COLOUR_WORD = re.compile(rf"\b({'|'.join(_COLOURS)})\b")


class NearestObject:
    """Goes to the nearest pad while it sees one, and else holds."""

    needs_images = False

    def __init__(self, kp: float = 0.3) -> None:
        self._kp = kp

    def check(self, description: Description) -> None:
        check_arm(description, "qpos", "tip_pos", "obj_pos", "objects_visible")

    def act_batch(self, obs: Batch) -> Floats:
        pads = obs.state["obj_pos"]
        goal = pads[np.arange(len(pads)), _closest(pads, obs.state["tip_pos"])]
        return np.where(obs.state["objects_visible"] > 0, ik_action(obs.state["qpos"], goal, self._kp), 0.0)


class ObjectReach:
    """Remembers the pad of the instruction's colour word and goes there. With no such word, the nearest."""

    needs_images = False

    def __init__(self, kp: float = 0.3) -> None:
        self._kp = kp

    def check(self, description: Description) -> None:
        check_arm(description, "qpos", "tip_pos", "obj_pos", "obj_rgb", "objects_visible")

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        words = [_COLOUR_WORD.search(episode.instruction.lower()) for episode in episodes]
        self._named = np.array([word is not None for word in words])
        self._colours = np.array([_COLOURS[word[1]] if word else (0.0, 0.0, 0.0) for word in words])
        self._goals = np.zeros((len(episodes), 2))
        self._known = np.zeros(len(episodes), bool)

    def act_batch(self, obs: Batch) -> Floats:
        state, rows = obs.state, obs.rows
        first_sight = (~self._known[rows] & (state["objects_visible"][:, 0] > 0)).nonzero()[0]
        if len(first_sight):
            by_colour = _closest(state["obj_rgb"], self._colours[rows])
            chosen = np.where(self._named[rows], by_colour, _closest(state["obj_pos"], state["tip_pos"]))
            self._goals[rows[first_sight]] = state["obj_pos"][first_sight, chosen[first_sight]]
            self._known[rows[first_sight]] = True
        return np.where(self._known[rows, None], ik_action(state["qpos"], self._goals[rows], self._kp), 0.0)


def _closest(options: Floats, point: Floats) -> Ints:
    """For each row, which of its `options` lies closest to its `point`."""
    index: Ints = np.square(options - point[:, None]).sum(axis=2).argmin(axis=1)
    return index
