schema_version: hylo.method/v0.1
title: Behaviour cloning
description: A small network that maps an observation to a chunk of 24 actions.
parameters: 40240
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
