"""Model servers on vla-eval's own server. It runs in the peer's venv and prints `{name: port}`."""

import json
import time

import anyio
import numpy as np
from served import ik, libero_state, picture
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async
from vla_eval.rotation import quat_to_axisangle


class IK(PredictModelServer):
    """With `fault`, it goes wrong in its second episode."""

    def __init__(self, chunk=1, fault=None):
        super().__init__(chunk_size=chunk)
        self.fault, self.episodes = fault, 0

    async def on_episode_start(self, config, ctx):
        self.episodes += 1
        if (self.fault, self.episodes) == ("start", 2):
            raise RuntimeError("cannot start")
        await super().on_episode_start(config, ctx)

    def predict(self, obs, ctx):
        assert obs["task_description"] == "touch the red target" and obs["states"].shape == (8,)
        if (self.fault, self.episodes) == ("raise", 2):
            raise RuntimeError("out of memory")
        if (self.fault, self.episodes) == ("late", 2):
            time.sleep(2.5)
        return {"actions": np.tile(ik(obs), (self.chunk_size, 1))}


class Libero(PredictModelServer):
    """Answers with the hand's rotation as it was sent, then as vla-eval would send it, then a grip."""

    def __init__(self, **asked):
        super().__init__()
        self.asked = asked

    def get_observation_params(self):
        return self.asked

    async def on_episode_start(self, config, ctx):
        assert config["task"] == {"name": "stack the bowls", "suite": "libero_10"}

    def predict(self, obs, ctx):
        np.testing.assert_array_equal(obs["images"]["agentview"], picture(0), strict=True)
        if not self.asked:
            assert set(obs) == {"images", "task_description"} and list(obs["images"]) == ["agentview"]
            return {"actions": np.zeros(7)}
        np.testing.assert_array_equal(obs["images"]["wrist"], picture(1))
        np.testing.assert_array_equal(obs["states"][[0, 1, 2, 6, 7]], [0.1, 0.2, 0.3, 0.04, -0.04])
        theirs = quat_to_axisangle(libero_state(-0.1)["eef_quat"])
        return {"actions": [*obs["states"][3:6], *theirs, (-0.2, 0.0, np.nan)[ctx.step]]}


async def main():
    both = {"send_wrist_image": True, "send_state": True}
    servers = {
        "ik": IK(),
        "chunks": IK(chunk=3),
        **{fault: IK(fault=fault) for fault in ("raise", "late", "start")},
        "modest": Libero(),
        "libero": Libero(**both, max_steps=9999),
        "unflipped": Libero(**both, quat_no_antipodal=True),
        "absolute": Libero(**both, absolute_action=True),
    }
    async with anyio.create_task_group() as group:
        ports = {
            name: await group.start(serve_async, server, "127.0.0.1", 0) for name, server in servers.items()
        }
        print(json.dumps(ports), flush=True)


anyio.run(main)
