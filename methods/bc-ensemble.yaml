schema_version: hylo.method/v0.1
title: Behaviour cloning, ensembled
description: The behaviour-cloning network, called at every step, with the actions of its chunks averaged.
parameters: 40240
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
