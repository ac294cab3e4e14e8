"""Model servers on vla-eval's own server. It runs in the peer's venv and prints `{name: port}`."""

import json
import time

import anyio
import numpy as np
from served import ik, libero_state, picture
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async
from vla_eval.rotation import quat_to_axisangle
from vla_eval.specs import GRIPPER_01, GRIPPER_CLOSE_01, GRIPPER_CLOSE_NEG, GRIPPER_CLOSE_POS, IMAGE_RGB, RAW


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
        if self.fault == "mute" and self.episodes in (2, 3, 4):
            time.sleep(1.3)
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


class Family(PredictModelServer):
    """Answers with the rotation as it was sent, the number of cameras, and a low and then a high grip."""

    def __init__(self, gripper=None, **asked):
        super().__init__()
        self.gripper, self.asked = gripper, {"send_state": True} | asked

    def get_observation_params(self):
        return self.asked

    def get_action_spec(self):
        return {"gripper": self.gripper} if self.gripper else {"actions": RAW}

    def get_observation_spec(self):
        return {"image": IMAGE_RGB}

    def predict(self, obs, ctx):
        low = self.gripper.range[0] if self.gripper else -1
        return {"actions": [*obs["states"][3:6], len(obs["images"]), 0, 0, (low + 0.1, 0.9)[ctx.step]]}


def named(name, *args, **asked):
    """A server gives its class's name as its model's."""
    return type(name, (Family,), {})(*args, **asked)


async def main():
    both = {"send_wrist_image": True, "send_state": True}
    servers = {
        "ik": IK(),
        "chunks": IK(chunk=3),
        **{fault: IK(fault=fault) for fault in ("raise", "late", "start", "mute")},
        "modest": Libero(),
        "libero": Libero(**both, max_steps=9999),
        "unflipped": Libero(**both, quat_no_antipodal=True),
        "lerobot": named("LeRobotModelServer", send_wrist_image=True),
        "pi0": named("Pi0ModelServer", send_wrist_image=True),
        "groot": named("GR00TModelServer", GRIPPER_01),
        "groot-inverted": named("GR00TModelServer", GRIPPER_CLOSE_POS),
        "stranger": named("Mine"),
        "stranger-01": named("Mine", GRIPPER_01, quat_no_antipodal=True),
        "close-01": named("Mine", GRIPPER_CLOSE_01, quat_no_antipodal=False),
        "close-negative": named("Mine", GRIPPER_CLOSE_NEG, quat_no_antipodal=True),
        "absolute": Libero(**both, absolute_action=True),
    }
    async with anyio.create_task_group() as group:
        ports = {
            name: await group.start(serve_async, server, "127.0.0.1", 0) for name, server in servers.items()
        }
        print(json.dumps(ports), flush=True)


anyio.run(main)
