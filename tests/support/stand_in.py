"""A policy server in this process that speaks openpi's format, and serves each connection on a thread."""

import threading
import time
from contextlib import contextmanager

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


def _array(fields):
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])


class StandIn:
    """`model(obs, memory)` gives a chunk. Each connection has its own `memory`, unless that is `shared`."""

    def __init__(self, model, shared=False, seconds=0.0):
        self.model, self.shared, self.seconds = model, {} if shared else None, seconds
        self.calls, self.in_flight, self.most_in_flight, self._lock = 0, 0, 0, threading.Lock()

    def spec(self, **params):
        return {"type": "openpi", "params": {"url": self.url, "preset": "plain", **params}}

    def handle(self, socket):
        memory = {} if self.shared is None else self.shared
        memory.clear()
        try:
            socket.send(msgpack.packb({}))
            for message in socket:
                socket.send(self._answer(msgpack.unpackb(message, object_hook=_array), memory))
        except ConnectionClosed:
            pass

    def _answer(self, obs, memory):
        with self._lock:
            self.calls, self.in_flight = self.calls + 1, self.in_flight + 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            time.sleep(self.seconds)
            return msgpack.packb({"actions": np.asarray(self.model(obs, memory)).tolist()})
        except Exception as error:
            return repr(error)
        finally:
            with self._lock:
                self.in_flight -= 1


@contextmanager
def serving(model, **options):
    stand_in = StandIn(model, **options)
    with serve(
        lambda socket: stand_in.handle(socket), "127.0.0.1", 0, compression=None, max_size=None
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stand_in.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        yield stand_in
        server.shutdown()
