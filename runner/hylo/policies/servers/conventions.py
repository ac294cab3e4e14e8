"""What a model behind a vla-eval server expects on LIBERO. Its server does not ask for all of it."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from hylo.core.environment import Floats

Gripper = Literal["close_positive", "close_negative", "close_01", "open_01"]

SWITCHES = ("send_wrist_image", "send_state", "quat_no_antipodal")

# These were trained on LIBERO's own axis-angle, with no sign flip, and their servers never say so.
_UNFLIPPED = re.compile(r"(?i)lerobot|gr(00|oo)t|pi0")
_GROOT = re.compile(r"(?i)gr(00|oo)t")
_GRIPPERS: dict[str, Gripper] = {
    "binary_close_positive": "close_positive",
    "binary_close_negative": "close_negative",
    "binary_close_01": "close_01",
}


class ServedModel(NamedTuple):
    """What a server's `hello` says of its model."""

    name: str
    asked: dict[str, Any]
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    version: str


class Conventions(NamedTuple):
    send_wrist_image: bool
    send_state: bool
    quat_no_antipodal: bool
    gripper: Gripper
    doubts: list[str]  # what would have to be guessed

    def grip(self, given: Floats) -> Floats:
        """LIBERO's −1 to open and 1 to close. What is not finite stays, for the shield to see."""
        high = given >= (0.5 if self.gripper.endswith("01") else 0.0)
        closed = high if self.gripper in ("close_positive", "close_01") else ~high
        return np.where(np.isfinite(given), np.where(closed, 1.0, -1.0), given)


def conventions(served: ServedModel, given: dict[str, bool | None], gripper: Gripper | None) -> Conventions:
    """The spec's params decide, then what the server asks for, then what is known of its family."""
    groot, known = bool(_GROOT.search(served.name)), bool(_UNFLIPPED.search(served.name))
    family = {
        "send_wrist_image": groot or any("wrist" in str(name) for name in served.inputs),
        "quat_no_antipodal": known or None,
    }
    wrist, state, unflipped = (
        next((one[name] for one in (given, served.asked, family) if one.get(name) is not None), None)
        for name in SWITCHES
    )
    doubts = []
    if state and unflipped is None:
        doubts.append(
            "which sign of the hand's rotation its model was trained on. If it learned from LIBERO's "
            "own states, as most do, set the param quat_no_antipodal to true. With false, a quaternion with "
            "w < 0 is negated, as vla-eval does"
        )
    if gripper is None:
        gripper, assumed = _declared_gripper(served.outputs.get("gripper"), groot, known)
        if assumed:
            doubts.append(
                "which gripper value closes the hand. Set the param gripper to close_positive, which is "
                "LIBERO's own, or to close_negative, close_01 or open_01"
            )
    return Conventions(bool(wrist), bool(state), bool(unflipped), gripper, doubts)


def garbles_state(served: ServedModel) -> bool:
    """vla-eval 0.8's GR00T server reorders any 8 numbers as if they held a quaternion."""
    return served.name == "GR00TModelServer" and served.version.startswith("0.8.")


def _declared_gripper(spec: Any, groot: bool, known: bool) -> tuple[Gripper, bool]:
    """The convention, and whether it is a guess."""
    spec = spec if isinstance(spec, dict) else {}
    if declared := _GRIPPERS.get(str(spec.get("format"))):
        return declared, False
    if spec.get("format") == "continuous_01" or spec.get("range") == [0, 1]:
        return "open_01", not groot  # the format does not say which end is open; for GR00T it is 1
    return "close_positive", not known
