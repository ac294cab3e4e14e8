name: stored
version: "1"
benchmark: {type: mujoco/reach-v0, split: heldout, params: {heldout: 6}}
env: {type: mujoco.planar_reach}
timing: {mode: realtime, latency_s: 0.1, max_hold_steps: 8}
trace: {image_every: 0, record_privileged: false}
