"""The client of a vla-eval model server."""

import io
import time
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hylo.core.environment import Description, Floats
from hylo.core.errors import InfraFault, PolicyFault, listed
from hylo.core.policy import Episode, Observation
from hylo.policies.servers.connection import Concurrency, Connection, Preset, Seconds, fitting_preset
from hylo.policies.servers.conventions import SWITCHES, Gripper, ServedModel, conventions, garbles_state

_WIRE_VERSION = 1


class VlaEval:
    """The last four params override what the server asks for, and what is known of its family."""

    opaque = True

    def __init__(
        self,
        url: str,
        preset: Preset | None = None,
        api_key_env: str | None = None,
        timeout_s: Seconds = 300.0,
        concurrency: Concurrency = 1,
        send_wrist_image: bool | None = None,
        send_state: bool | None = None,
        quat_no_antipodal: bool | None = None,
        gripper: Gripper | None = None,
    ) -> None:
        self._preset, self._seq, self._in_episode = preset, 0, False
        self._server = Connection(url, api_key_env, timeout_s)
        self.server: dict[str, Any] = {}
        self.guesses: list[str] = []
        self.concurrency, self.cautions = concurrency, list[str]()
        self._served: ServedModel = self._server.open(self._hello)
        asked = self._served.asked
        given = dict(zip(SWITCHES, (send_wrist_image, send_state, quat_no_antipodal), strict=True))
        self._wants = conventions(self._served, given, gripper)
        self._absolute = bool(asked.get("absolute_action"))
        if ignored := [name for name in asked if name not in (*given, "absolute_action")]:
            self.cautions.append(
                f"The server asks to set {listed(ignored)}, which is ignored: the protocol fixes the "
                "environment."
            )

    def check(self, description: Description) -> None:
        self._preset = fitting_preset(self._preset, description)
        if self._absolute:
            raise ValueError(
                "the server asks for absolute_action, but a protocol fixes what its actions mean; "
                "serve a model that gives this environment's own actions"
            )
        self._server.begin_run()
        if self._preset != "libero":
            return
        self.guesses = [f"The server does not say {doubt}" for doubt in self._wants.doubts]
        if self._wants.send_state and garbles_state(self._served):
            self.cautions.append(
                "This version of vla-eval's GR00T server reorders LIBERO's state as if it held a quaternion, "
                "which can lower the score. Check `predict_batch` in the server's groot.py."
            )

    def reset(self, episode: Episode) -> None:
        self._server.begin_episode()
        identity = None
        if self._server.is_open:
            # A connection that went stale between two episodes must cost neither.
            with suppress(PolicyFault):
                self._end_episode()
                identity = self._hello(None)
        if (identity or self._server.open(self._hello)) != self._served:
            raise InfraFault(f"the policy server at {self._server.address} no longer serves the same model")
        task = {"name": episode.instruction}
        if episode.task.startswith("libero/"):
            task["suite"] = episode.task.split("/")[1]
        self._server.send(self._message("episode_start", {"task": task}))
        self._in_episode = True

    def act(self, obs: Observation) -> NDArray[Any]:
        libero = self._preset == "libero"
        seen = self._for_libero(obs) if libero else _plain(obs)
        reply = self._ask("observation", seen | {"task_description": obs.instruction}, "action")
        actions = self._server.actions(reply, "actions", "action").astype(np.float64)
        if libero and actions.ndim and actions.size:
            actions[..., -1] = self._wants.grip(actions[..., -1])
        return actions

    def close(self) -> None:
        with suppress(PolicyFault):
            self._end_episode()
        self._server.close()

    def _end_episode(self) -> None:
        if self._in_episode:
            self._in_episode = False
            self._server.send(self._message("episode_end", {}))

    def _hello(self, seconds: float | None) -> ServedModel:
        ours = {"harness_version": "hylo-bench", "protocol_version": _WIRE_VERSION}
        theirs = self._ask("hello", ours, "hello", seconds)
        maps = [theirs.get(key) or {} for key in ("observation_params", "observation_spec", "action_spec")]
        if theirs.get("protocol_version", _WIRE_VERSION) != _WIRE_VERSION or {*map(type, maps)} != {dict}:
            raise self._server.fault(f"does not speak version {_WIRE_VERSION} of vla-eval's protocol")
        asked, inputs, outputs = maps
        self.server = self._server.about(theirs)
        return ServedModel(
            str(theirs.get("model_server")), asked, inputs, outputs, str(theirs.get("harness_version"))
        )

    def _ask(self, kind: str, payload: Any, answer: str, seconds: float | None = None) -> dict[str, Any]:
        reply = self._server.ask(self._message(kind, payload), seconds)
        body = reply.get("payload")
        if reply.get("type") == "error":
            detail = body.get("error", body) if isinstance(body, dict) else body
            raise self._server.fault(f"reported an error:\n{detail}")
        if reply.get("type") != answer or reply.get("seq") != self._seq or not isinstance(body, dict):
            raise self._server.fault(f"sent something other than the answer to our `{kind}`")
        return body

    def _message(self, kind: str, payload: Any) -> bytes:
        self._seq += 1
        envelope = {"type": kind, "payload": payload, "seq": self._seq, "timestamp": time.time()}
        message: bytes = msgpack.packb(envelope, default=_array)
        return message

    def _for_libero(self, obs: Observation) -> dict[str, Any]:
        cameras = ("agentview", "wrist") if self._wants.send_wrist_image else ("agentview",)
        seen: dict[str, Any] = {"images": {name: _png(obs.images[name]) for name in cameras}}
        if self._wants.send_state:
            turn = obs.state["eef_axis_angle"]
            if obs.state["eef_quat"][3] < 0 and not self._wants.quat_no_antipodal:
                turn = _short_way_round(turn)
            parts = obs.state["eef_pos"], turn.astype(np.float32), obs.state["gripper_qpos"]
            seen["states"] = np.concatenate(parts)
        return seen


def _short_way_round(turn: Floats) -> Floats:
    """The same rotation, as the axis-angle of the negated quaternion."""
    angle = float(np.linalg.norm(turn))
    return turn * (1 - 2 * np.pi / angle) if angle else turn


def _plain(obs: Observation) -> dict[str, Any]:
    states = np.concatenate([np.zeros(0), *map(np.ravel, obs.state.values())])
    return {**obs.state, "states": states, "images": {name: _png(im) for name, im in obs.images.items()}}


def _png(image: NDArray[Any]) -> Any:
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        return image
    data = io.BytesIO()
    Image.fromarray(image).save(data, "PNG", compress_level=1)
    return {"__image__": True, "format": "png", "shape": image.shape, "data": data.getvalue()}


def _array(value: NDArray[Any]) -> dict[str, Any]:
    return {"__ndarray__": True, "dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}
