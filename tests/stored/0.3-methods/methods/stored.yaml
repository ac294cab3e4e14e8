schema_version: hylo.method/v0.1
title: Stored π
authors: [The hylo-bench maintainers]
description: A controller with three gains, in the place of three training runs.
paper: https://example.org/paper
code: https://example.org/code
weights: https://example.org/weights
parameters: 1
training_data: None.
