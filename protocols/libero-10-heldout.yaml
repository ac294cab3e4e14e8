schema_version: hylo.protocol/v0.1
name: libero-10-heldout
version: "1"
description: LIBERO's ten long tasks on the held-out starts 40-49, for tuned policies. 100 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_10, protocol: rsi}
env:
  type: libero
  remote: {runtime: libero-sim}
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
