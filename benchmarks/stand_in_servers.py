"""A model of 100 ms a call, in chunks of 5, behind vla-eval's batching server and behind one like openpi's.

`served_speed.py` runs it where vla-eval is installed. It prints both ports, and then the time of each call.
"""

import json
import sys
import time

import anyio
import msgpack
import numpy as np
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async
from vla_eval.specs import GRIPPER_CLOSE_POS, IMAGE_RGB
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

SECONDS, CHUNK, BATCH = 0.1, 5, 16
ACTIONS = np.tile([0.05] * (int(sys.argv[1]) - 1) + [-1.0], (CHUNK, 1))  # which solve nothing


def infer():
    print(time.time(), flush=True)
    time.sleep(SECONDS)


class Batching(PredictModelServer):
    def get_observation_params(self):
        return {"send_wrist_image": True, "send_state": True, "quat_no_antipodal": True}

    def get_observation_spec(self):
        return {"image": IMAGE_RGB}

    def get_action_spec(self):
        return {"gripper": GRIPPER_CLOSE_POS}

    def predict_batch(self, observations, contexts):
        infer()
        return [{"actions": ACTIONS} for _ in observations]


async def one_at_a_time(socket):
    """openpi's server takes no batches, and inference blocks its event loop."""
    try:
        await socket.send(msgpack.packb({}))
        async for _ in socket:
            infer()
            await socket.send(msgpack.packb({"actions": ACTIONS.tolist()}))
    except ConnectionClosed:
        pass


async def main():
    async with (
        serve(one_at_a_time, "127.0.0.1", 0, compression=None, max_size=None) as openpi,
        anyio.create_task_group() as group,
    ):
        port = await group.start(
            serve_async, Batching(chunk_size=CHUNK, max_batch_size=BATCH), "127.0.0.1", 0
        )
        print(json.dumps({"openpi": openpi.sockets[0].getsockname()[1], "vla_eval": port}), flush=True)


if __name__ == "__main__":
    anyio.run(main)
