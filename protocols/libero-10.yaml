schema_version: hylo.protocol/v0.1
name: libero-10
version: "1"
description: LIBERO's ten long tasks on all 50 starts, those that people tune on included. 500 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_10, n_validation: 0, n_heldout: 50}
env:
  type: libero
  remote: {runtime: libero-sim}
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
