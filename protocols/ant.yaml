schema_version: hylo.protocol/v0.1
name: ant
version: "1"
description: Walk forward on four legs. Gymnasium's Ant-v4, ranked by return. 30 episodes.
benchmark:
  type: gymnasium
  split: heldout
  params: {tasks: [Ant-v4], max_steps: 1000, validation: 30, heldout: 30}
env:
  type: gymnasium
  params: {success_key: null, score: return, reuse: true, block_size: 32}
  remote: {runtime: gym-mujoco}
trace:
  image_every: 0
rank_by: score
requires:
  - Gymnasium and MuJoCo in the runtime gym-mujoco, which `hylo bench setup gym-mujoco` installs
