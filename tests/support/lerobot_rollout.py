"""`lerobot_rollout.py PROTOCOL CHECKPOINT OUT`: LeRobot's own loop, on a protocol's Meta-World episodes.

It needs LeRobot beside hylo-bench. It writes each episode's outcome and actions as JSON.
"""

import json
import sys
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.scripts.lerobot_eval import rollout

from hylo.bench import load_protocol
from hylo.core.environment import SUCCESS, episode_key
from hylo.engine.simulator import LoadedEnvironment


class Episode(gym.Env):
    """Our simulator, with the observations of LeRobot's own Meta-World."""

    task = task_description = ""
    action_space = gym.spaces.Box(-1, 1, (4,))

    def __init__(self, simulator, task):
        self._simulator, self._task, self._max_episode_steps = simulator, task, task.max_steps
        (shape,) = simulator.describe(task).cameras.values()
        self.observation_space = gym.spaces.Dict(
            pixels=gym.spaces.Box(0, 255, shape, np.uint8), agent_pos=gym.spaces.Box(-9, 9, (4,), np.float64)
        )

    def reset(self, seed=None, options=None):
        return self._seen(self._simulator.reset(self._task, [seed], True)[0]), {}

    def step(self, action):
        frame = self._simulator.step(np.arange(1), action.astype(float).clip(-1, 1)[None], True)
        solved = bool(frame.outcome[0] == SUCCESS)
        return self._seen(frame), 0.0, solved, False, {"is_success": solved}

    def _seen(self, frame):
        return {"pixels": frame.images["corner4"][0], "agent_pos": frame.state["hand"][0]}


protocol, checkpoint, out = sys.argv[1:]
config = PreTrainedConfig.from_pretrained(checkpoint)
policy = get_policy_class(config.type).from_pretrained(checkpoint, config=config)
processors = dict, dict, *make_pre_post_processors(config, checkpoint)
job, episodes = load_protocol(protocol).job(), {}
with closing(LoadedEnvironment(job)) as loaded:
    for task in job.tasks:
        env = gym.vector.SyncVectorEnv([lambda task=task: Episode(loaded.env, task)])
        for seed in job.seeds:
            played = rollout(env, policy, *processors, seeds=[seed])
            actions = played["action"][0].clip(-1, 1).tolist()
            episodes[episode_key(task.id, seed)] = {
                "solved": bool(played["success"].any()),
                "actions": actions,
            }
Path(out).write_text(json.dumps(episodes))
