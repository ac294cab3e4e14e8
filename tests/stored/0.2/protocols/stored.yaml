schema_version: hylo.protocol/v0.1
name: stored
version: "1"
benchmark: {type: mujoco/reach-v0, split: heldout, params: {heldout: 1}}
env: {type: mujoco.planar_reach}
safety: {max_delta: 1.5}
