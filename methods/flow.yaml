schema_version: hylo.method/v0.1
title: Flow matching
description: A small network that turns Gaussian noise into a chunk of 24 actions, in 8 steps.
parameters: 46512
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
