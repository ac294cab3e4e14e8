schema_version: hylo.method/v0.1
title: A2C (RL Zoo)
authors: "{RL Baselines3 Zoo}"
description: >-
  Advantage actor-critic, as RL Baselines3 Zoo trained it with Stable-Baselines3 and published it under the MIT licence.
  Each task has an agent of its own, from one training run, which is no verdict on the algorithm.
  "examples/rl_zoo.sh" scores them.
code: https://github.com/DLR-RM/rl-baselines3-zoo
weights: https://github.com/DLR-RM/rl-trained-agents
training_data: Its own episodes on the -v3 task, under mujoco-py. It is scored on the -v4 task, under a later MuJoCo.
