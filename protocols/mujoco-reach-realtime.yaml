schema_version: hylo.protocol/v0.1
name: mujoco-reach-realtime
version: "1"
description: The same reach, while the arm moves on through 0.5 s of policy latency. 100 episodes.
benchmark:
  type: mujoco/reach-v0
  split: heldout
  params: {heldout: 50}
env:
  type: mujoco.planar_reach
trace:
  image_every: 0
timing:
  mode: realtime
  clock: virtual
  latency_s: 0.5
  refill_steps: 2
