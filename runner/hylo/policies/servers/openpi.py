"""The client of an openpi policy server."""

from typing import Annotated, Any

import msgpack
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from hylo.core.environment import Description
from hylo.core.policy import MAX_CHUNK_STEPS, Episode, Observation
from hylo.policies.servers.connection import Concurrency, Connection, Preset, Seconds, fitting_preset

_LIBERO_IMAGE = (224, 224)
_LIBERO_STEPS = 5


class OpenPi:
    """Each episode has a connection of its own, since the format has no other way to say that one began."""

    opaque = True

    def __init__(
        self,
        url: str,
        preset: Preset | None = None,
        execution_steps: Annotated[int, Field(ge=1, le=MAX_CHUNK_STEPS)] | None = None,
        api_key_env: str | None = None,
        timeout_s: Seconds = 300.0,
        concurrency: Concurrency = 1,
    ) -> None:
        self._preset, self._steps, self.concurrency = preset, execution_steps, concurrency
        self._server = Connection(url, api_key_env, timeout_s)
        self.server = self._connect()
        self.close()

    def check(self, description: Description) -> None:
        self._preset = fitting_preset(self._preset, description)
        self._server.begin_run()

    def reset(self, episode: Episode) -> None:
        self._server.begin_episode()
        self._connect()

    def act(self, obs: Observation) -> NDArray[Any]:
        libero = self._preset == "libero"
        request = (_for_libero(obs) if libero else {**obs.state, **obs.images}) | {"prompt": obs.instruction}
        actions = self._server.actions(self._server.ask(msgpack.packb(request, default=_array)), "actions")
        steps = self._steps or (_LIBERO_STEPS if libero else None)
        return actions[:steps] if actions.ndim == 2 else actions

    def close(self) -> None:
        self._server.close()

    def _connect(self) -> dict[str, Any]:
        """The server speaks first, with its metadata."""
        return self._server.about(self._server.open(self._server.greeting))


def _for_libero(obs: Observation) -> dict[str, Any]:
    state = [obs.state[name] for name in ("eef_pos", "eef_axis_angle", "gripper_qpos")]
    return {
        "observation/image": _resized(obs.images["agentview"]),
        "observation/wrist_image": _resized(obs.images["wrist"]),
        "observation/state": np.concatenate(state),
    }


def _resized(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(Image.fromarray(image).resize(_LIBERO_IMAGE, Image.Resampling.BILINEAR))


def _array(value: NDArray[Any]) -> dict[bytes, Any]:
    return {b"__ndarray__": True, b"dtype": value.dtype.str, b"shape": value.shape, b"data": value.tobytes()}
