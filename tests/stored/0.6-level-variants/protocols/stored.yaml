benchmark:
  params:
    heldout: 6
  split: heldout
  type: mujoco/reach-v0
description: A two-link arm reaches a fixed or a random target. 100 episodes.
env:
  params: {}
  remote: null
  type: mujoco.planar_reach
measures: {}
name: stored
perturb: []
rank_by: success
requires: []
safety: {}
schema_version: hylo.protocol/v0.1
seed: 0
timing:
  adaptive_refill: true
  clock: virtual
  control_hz: null
  latency_s: null
  max_hold_steps: 100
  mode: sync
  refill_steps: 2
  require_reset_confirm: false
  verdict_timeout_s: 0.0
trace:
  image_every: 0
  record_privileged: true
trial: null
version: '1'
workers: 1
