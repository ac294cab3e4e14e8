schema_version: hylo.method/v0.1
title: Inverse kinematics, gain 0.025
description: A controller that turns the joints toward the pose that reaches the target. It is not trained.
trained: false
