# A protocol of your own. It gets its own digest, and so its own board.
#   hylo bench run examples/my_protocol.yaml --policy examples/my_policy.py:MyPolicy --name my-policy
schema_version: hylo.protocol/v0.1
name: gentle-reach
version: "1"  # raise it whenever anything below `description` changes
description: Planar reach with a limit on the arm's speed and on how fast that may change. 40 episodes.
benchmark:
  type: mujoco/reach-v0
  split: validation
  params: {validation: 20}
env:
  type: mujoco.planar_reach
safety:
  max_delta: 0.25
  guards:
    - type: norm_limit
      params: {max_norm: 0.8}
trace:
  image_every: 0
