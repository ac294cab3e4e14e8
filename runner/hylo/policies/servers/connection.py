"""What the clients of policy servers share: a connection with deadlines, which keeps its secrets."""

import base64
import logging
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

import msgpack
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from hylo.core.environment import Description
from hylo.core.errors import BadInput, InfraFault, PolicyFault, listed
from hylo.core.served import about_server, served_model

CONNECT_SECONDS = 5.0
MAX_SILENCES = 3  # time-outs in a row, after which no episode is begun
MAX_REPLY_BYTES = 256 * 2**20

Seconds = Annotated[float, Field(gt=0, le=1e6)]
Concurrency = Annotated[int, Field(ge=1, le=256, strict=True)]
Preset = Literal["libero", "plain"]

_LIBERO_NEEDS = ("eef_pos", "eef_quat", "eef_axis_angle", "gripper_qpos", "agentview", "wrist")

# At debug level websockets would log the request's headers. A logger outside the tree stays silent.
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)
_PINGS = 4

_log = logging.getLogger(__name__)


class Connection:
    """A WebSocket to a policy server. Any fault closes it, so a late reply can answer no later request.

    Failing to open it is an InfraFault. Once it is open, whatever goes wrong is a PolicyFault: a server that
    dies of an observation must not get another try at that episode.
    """

    def __init__(self, url: str, api_key_env: str | None, timeout: float) -> None:
        self._url, self._timeout = url.strip(), timeout
        self._socket: ClientConnection | None = None
        self._opened = ExitStack()
        self._reached = False
        self._model: dict[str, Any] | None = None
        self._silences, self._fell_silent = 0, False
        try:
            parts = urlsplit(self._url)
            # An @ elsewhere is a password with a raw / or ? in it, which nothing could keep out of the card.
            if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
                raise ValueError
            if "@" in parts.path + parts.query or parts.fragment or re.search(r"\s", self._url):
                raise ValueError
        except ValueError:
            raise BadInput(
                "params.url must look like ws://HOST:PORT or wss://HOST; percent-encode any / ? # @ or space "
                "in a login"
            ) from None
        login, _, host = parts.netloc.rpartition("@")
        self.address = f"{parts.scheme}://{host}"
        self._local = parts.hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
        if login and api_key_env:
            raise BadInput("a login in params.url and params.api_key_env need the same header; give one")
        key = _read_key(api_key_env) if api_key_env else ""
        self._headers = {"Authorization": f"Api-Key {key}"} if key else {}
        query = [pair.partition("=")[2] for pair in parts.query.split("&")]
        secrets = {key, login, parts.password or "", base64.b64encode(unquote(login).encode()).decode()}
        secrets |= {value for value in query if len(value) > 5}
        self._secrets = sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True)

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    def begin_run(self) -> None:
        self._silences = 0

    def begin_episode(self) -> None:
        """Refuse at once if the server keeps falling silent. This episode is unseen, so a retry is fair."""
        if self._silences and not self._fell_silent:
            self._silences = 0
        if self._silences >= MAX_SILENCES:
            raise InfraFault(
                f"the policy server at {self.address} stayed silent {self._silences} times in a row. "
                "Restart it, or raise params.timeout_s in a new run. Episodes that timed out remain errors"
            )
        self._fell_silent = False

    def open(self, greet: Callable[[float], Any]) -> Any:
        """Connect afresh, and return what `greet` does within the seconds that it is given."""
        self.close()
        # A server that takes the connection but says nothing may be busy with another worker's call.
        patience = max(self._timeout, CONNECT_SECONDS)
        words = "The policy server at %s is busy or stuck. Waiting up to %g s (params.timeout_s)."
        notice = threading.Timer(CONNECT_SECONDS + 0.5, _log.warning, (words, self.address, patience))
        if not self._reached:
            notice.start()
        try:
            return self._open(greet, patience)
        finally:
            notice.cancel()

    def greeting(self, seconds: float) -> dict[Any, Any]:
        """The map that the server sends unasked. One that answers pings meanwhile is not busy, but mute."""
        with self._within(seconds) as connection:
            answered, pong = 0, None
            while answered < _PINGS:
                with suppress(TimeoutError):
                    return self._as_map(connection.recv(CONNECT_SECONDS / (_PINGS + 2)))
                if pong is None or pong.is_set():
                    answered, pong = answered + (pong is not None), connection.ping()
        raise self.fault("sent no greeting")

    def _open(self, greet: Callable[[float], Any], patience: float) -> Any:
        try:
            connection = connect(
                self._url,
                additional_headers=self._headers,
                compression=None,
                proxy=None if self._local else True,
                timeout=CONNECT_SECONDS,
                open_timeout=patience,
                close_timeout=1,
                ping_interval=None,  # inference blocks the server's event loop, so it could not answer
                max_size=MAX_REPLY_BYTES,
                logger=_SILENT,
            )
            self._socket = self._opened.enter_context(connection)
        except (OSError, ValueError, WebSocketException) as error:
            if isinstance(error, TimeoutError):
                self._count_silence()
            raise InfraFault(self._unreachable(error)) from None
        try:
            greeting = greet(patience)
        except PolicyFault as error:
            raise InfraFault(f"{error}. Check that the policy's type is that of the server") from None
        self._reached = True
        return greeting

    def send(self, message: bytes) -> None:
        with self._within(self._timeout) as connection:
            connection.send(message)

    def ask(self, message: bytes | None, seconds: float | None = None) -> dict[Any, Any]:
        """Send `message`, if there is one, and return the server's next map."""
        with self._within(seconds or self._timeout) as connection:
            if message is not None:
                connection.send(message)
            frame = connection.recv()
        return self._as_map(frame)

    def _as_map(self, frame: str | bytes) -> dict[Any, Any]:
        if isinstance(frame, str):
            raise self.fault(f"reported an error:\n{frame.rstrip()}")
        with suppress(ValueError, TypeError):
            if isinstance(reply := msgpack.unpackb(frame, strict_map_key=False), dict):
                return reply
        raise self.fault("sent something that is not a msgpack map")

    def actions(self, reply: Any, *names: str) -> NDArray[Any]:
        """The numbers under the first of `names` that `reply` has."""
        keys = list(reply) if isinstance(reply, dict) else []
        if (name := next((name for name in names if name in keys), None)) is None:
            raise self.fault(f"answered without `{names[0]}`; it sent {listed(keys) or 'no keys'}")
        value = reply[name]
        with suppress(ValueError, TypeError, KeyError):
            if isinstance(value, dict):
                fields = {key.decode() if isinstance(key, bytes) else key: v for key, v in value.items()}
                value = np.frombuffer(fields["data"], fields["dtype"]).reshape(fields["shape"])
            if (array := np.asarray(value)).dtype.kind in "fiub":
                return array
        raise self.fault(f"sent `{name}` that are not an array of numbers")

    def about(self, greeting: Mapping[Any, Any]) -> dict[str, Any]:
        """What the card keeps of a greeting. Raises InfraFault if the model has changed since the first."""
        found = about_server(greeting, self._redacted)
        self._model = served_model(found) if self._model is None else self._model
        if served_model(found) != self._model:
            raise InfraFault(f"the policy server at {self.address} no longer serves the same model")
        return found

    def fault(self, what: str) -> PolicyFault:
        """Close, and return the fault of a server that did `what`."""
        self.close()
        return PolicyFault(f"the policy server at {self.address} {self._redacted(what)}")

    def close(self) -> None:
        self._socket = None
        self._opened.close()

    @contextmanager
    def _within(self, seconds: float) -> Iterator[ClientConnection]:
        if (connection := self._socket) is None:
            raise self.fault("is not connected")
        late = threading.Event()

        def cut() -> None:
            late.set()
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

        # A timeout on `recv` is not enough: `send` blocks for ever once a stuck server's buffers are full.
        timer = threading.Timer(seconds, cut)
        timer.start()
        try:
            yield connection
        except (ConnectionClosed, OSError) as error:
            if late.is_set():
                self._count_silence()
            silent = f"gave no answer within {seconds:g} s"
            raise self.fault(silent if late.is_set() else f"closed the connection ({error})") from None
        finally:
            timer.cancel()

    def _count_silence(self) -> None:
        self._silences, self._fell_silent = self._silences + 1, True

    def _unreachable(self, error: Exception) -> str:
        cause = self._redacted(str(getattr(error, "strerror", None) or error))
        denied = isinstance(error, InvalidStatus) and error.response.status_code in (401, 403)
        way_out = "Check the key that params.api_key_env names" if denied else "Start it, or check params.url"
        return f"cannot reach the policy server at {self.address} ({cause}). {way_out}"

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "<redacted>")
        return text


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        # People paste the key itself here.
        name = variable if re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)+", variable) else "that it names"
        raise BadInput(f"params.api_key_env: the environment variable {name} is not set; put the key in it")
    if not (key.isascii() and key.isprintable()):
        raise BadInput("params.api_key_env: the key in that variable must be one line of ASCII")
    return key


def fitting_preset(preset: Preset | None, description: Description) -> Preset:
    """`preset`, or without one, `libero` wherever it fits. Raises ValueError if it does not."""
    missing = [name for name in _LIBERO_NEEDS if name not in {*description.state, *description.cameras}]
    if preset == "libero" and missing:
        raise ValueError(f"the preset libero needs {listed(missing, 6)}; here, use the preset plain")
    return preset or ("plain" if missing else "libero")
