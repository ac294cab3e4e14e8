schema_version: hylo.protocol/v0.1
name: libero-object
version: "1"
description: LIBERO-Object (ten objects into a basket) on all 50 starts, in 280 steps. 500 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_object, n_validation: 0, n_heldout: 50}
env:
  type: libero
  remote: {runtime: libero-sim}
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
