"""A policy server on openpi-client's own codec and image tools. That package has no server of its own.

It runs in the peer's venv and prints its port. The URL's path picks how it behaves.
"""

import asyncio
import http
import time
import traceback
from collections import Counter

import numpy as np
from openpi_client import image_tools, msgpack_numpy
from served import ik, libero_state, picture
from websockets.asyncio.server import serve

KEY = "sesame-open-1234"
MUTE = {"/mute-thrice": (2, 3, 4), "/mute-now-and-then": (1, 2, 4, 5, 7)}
episodes = Counter()


def libero(obs):
    assert set(obs) == {"observation/image", "observation/wrist_image", "observation/state", "prompt"}
    for key, seed in (("observation/image", 0), ("observation/wrist_image", 1)):
        np.testing.assert_array_equal(
            obs[key], image_tools.resize_with_pad(picture(seed), 224, 224), strict=True
        )
    state = libero_state(-0.1)
    np.testing.assert_array_equal(
        obs["observation/state"], [0.1, 0.2, 0.3, *state["eef_axis_angle"], 0.04, -0.04]
    )
    assert obs["prompt"] == "stack the bowls"
    return np.arange(70, dtype=np.float32).reshape(10, 7)


async def handle(socket):
    path = socket.request.path
    await socket.send(msgpack_numpy.packb({"served": "ik", "pose": np.zeros(2)}))
    if path == "/stuck":
        socket.transport.pause_reading()
    episode = None
    async for message in socket:
        if episode is None:
            episode = episodes[path] = episodes[path] + 1
        try:
            obs = msgpack_numpy.unpackb(message)
            reply = {"actions": libero(obs) if path == "/libero" else np.tile(ik(obs), (3, 1))}
            if episode == 2 and path.startswith("/raise"):
                raise RuntimeError(f"out of memory for {path}, {socket.request.headers.get('Authorization')}")
            if episode == 2 and path == "/late":
                time.sleep(3)  # inference blocks the event loop, as in openpi
            if path.startswith("/mute") and episode in MUTE[path]:
                continue
            if episode == 1 and path == "/compiles":
                time.sleep(2)
            if episode == 2 and path == "/freezes":
                time.sleep(60)
            if episode == 2 and path == "/drop":
                socket.transport.abort()
                return
            if episode == 2 and path == "/nonsense":
                reply = {"actions": "left"}
        except Exception:
            await socket.send(traceback.format_exc())
            await socket.close(1011)
            return
        await socket.send(msgpack_numpy.packb(reply | {"server_timing": {"infer_ms": np.float32(1)}}))


def admit(connection, request):
    if "locked" in request.path and request.headers.get("Authorization") != f"Api-Key {KEY}":
        return connection.respond(http.HTTPStatus.UNAUTHORIZED, "no\n")
    return None


async def main():
    async with serve(
        handle, "127.0.0.1", 0, compression=None, max_size=None, process_request=admit
    ) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


asyncio.run(main())
