"""Plays a JSON file of `{seed: actions}` in stock gym-pusht, and saves what it gives."""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np

env = gymnasium.make("gym_pusht:gym_pusht/PushT-v0", obs_type="pixels_agent_pos")
for seed, actions in json.loads(Path(sys.argv[1]).read_text()).items():
    frames, rewards, ended = [env.reset(seed=int(seed))[0]], [], []
    for action in np.float32(actions):
        frame, reward, terminated, _, _ = env.step(action)
        frames.append(frame), rewards.append(reward), ended.append(terminated)
    arrays = {name: [frame[name] for frame in frames] for name in frames[0]}
    np.savez(f"stock-{seed}.npz", rewards=rewards, ended=ended, **arrays)
