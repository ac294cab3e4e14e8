schema_version: hylo.method/v0.1
title: Flow matching (MLP)
description: >-
  One network for all tasks of a board, with three hidden layers of 256 units.
  It turns Gaussian noise into a chunk of 4 actions in 4 steps, given the state and the task.
  It trains on a CPU in a few minutes.
parameters: about 0.16M
training_data: 25 demonstrations a task by Meta-World's scripted experts, with action noise, on other goals than the scored ones.
