schema_version: hylo.method/v0.1
title: OpenVLA-OFT
authors: [Moo Jin Kim, Chelsea Finn, Percy Liang]
description: >-
  OpenVLA, fine-tuned to give chunks of continuous actions in one pass. One checkpoint serves all four LIBERO suites.
  Its results here were measured by the authors of vla-eval, and imported.
paper: https://arxiv.org/abs/2502.19645
code: https://github.com/moojink/openvla-oft
weights: https://huggingface.co/moojink/openvla-7b-oft-finetuned-libero-spatial-object-goal-10
parameters: 7B
