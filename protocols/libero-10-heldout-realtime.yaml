schema_version: hylo.protocol/v0.1
name: libero-10-heldout-realtime
version: "1"
description: The held-out LIBERO starts, while the arm moves on through 0.5 s of policy latency. 100 episodes.
benchmark:
  type: libero
  split: heldout
  params: {suite: libero_10, protocol: rsi}
env:
  type: libero
  remote: {runtime: libero-sim}
timing:
  mode: realtime
  clock: virtual
  latency_s: 0.5
  refill_steps: 2
trace:
  image_every: 10
requires:
  - LIBERO in the runtime libero-sim, which `hylo bench setup libero` installs
