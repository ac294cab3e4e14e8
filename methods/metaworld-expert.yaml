schema_version: hylo.method/v0.1
title: Meta-World's scripted experts
description: >-
  The hand-written controller that Meta-World ships for each task, clipped to the action space. It reads the same
  observation as any other policy.
paper: https://arxiv.org/abs/1910.10897
code: https://github.com/Farama-Foundation/Metaworld
trained: false
