schema_version: hylo.method/v0.1
title: Action tokens
description: A small network that samples one of 17 bins for each joint, step after step.
parameters: 39074
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
