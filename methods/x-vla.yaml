schema_version: hylo.method/v0.1
title: X-VLA
authors: Zheng et al.
description: >-
  A flow-matching vision-language-action model that learns a soft prompt for each robot it is trained on.
  Its results here were measured by the authors of vla-eval, with absolute actions, and imported.
paper: https://arxiv.org/abs/2510.10274
code: https://github.com/2toinf/X-VLA
weights: https://huggingface.co/2toINF/X-VLA-Libero
parameters: 0.9B
