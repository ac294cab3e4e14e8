schema_version: hylo.protocol/v0.1
name: libero-goal
version: "1"
description: LIBERO-Goal (ten goals in one scene) on all 50 starts, in 300 steps. 500 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_goal, n_validation: 0, n_heldout: 50}
env:
  type: libero
  remote: {runtime: libero-sim}
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
