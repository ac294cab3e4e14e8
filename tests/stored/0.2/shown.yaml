digest: 78646c73733e6cc0
schema_version: hylo.protocol/v0.1
name: stored
version: '1'
description: ''
benchmark:
  type: mujoco/reach-v0
  params:
    heldout: 1
  split: heldout
env:
  type: mujoco.planar_reach
  params: {}
  remote: null
safety:
  max_delta: 1.5
trace:
  record_privileged: true
  image_every: 1
timing:
  mode: sync
  clock: virtual
  control_hz: null
  refill_steps: 2
  adaptive_refill: true
  latency_s: null
  max_hold_steps: 100
  require_reset_confirm: false
  verdict_timeout_s: 0.0
seed: 0
workers: 1
requires: []
