schema_version: hylo.method/v0.1
title: Learned-model MPC
description: Plans with the cross-entropy method, in a learned model of the arm's motion and tip.
parameters: 2982
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val,
  and 120 of random actions.
