schema_version: hylo.method/v0.1
title: Nearest demonstrations
description: Averages the action chunks of the three nearest demonstrated states.
training_data: 120 episodes of the inverse-kinematics controller, on the rsi splits search and search_val.
