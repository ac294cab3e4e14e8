schema_version: hylo.protocol/v0.1
name: mujoco-table
version: "1"
description: The arm touches the one of three coloured pads that the instruction names, from memory. 60 episodes.
benchmark:
  type: mujoco/table-v0
  split: heldout
env:
  type: mujoco.table_reach
safety:
  max_delta: 0.5
trace:
  image_every: 0
