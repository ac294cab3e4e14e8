schema_version: hylo.method/v0.1
title: Flow matching, steered
description: Draws eight chunks from the flow-matching network, and runs the first 8 steps of the most typical.
parameters: 46512
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
