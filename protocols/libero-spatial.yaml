schema_version: hylo.protocol/v0.1
name: libero-spatial
version: "1"
description: LIBERO-Spatial (one bowl in ten layouts) on all 50 starts, in 220 steps. 500 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_spatial, n_validation: 0, n_heldout: 50, max_steps: 220}
env:
  type: libero
  remote: {runtime: libero-sim}
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
