schema_version: hylo.protocol/v0.1
name: mujoco-reach
version: "1"
description: A two-link arm reaches a fixed or a random target. 100 episodes.
benchmark:
  type: mujoco/reach-v0
  split: heldout
  params: {heldout: 50}
env:
  type: mujoco.planar_reach
trace:
  image_every: 0
