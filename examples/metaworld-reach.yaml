name: metaworld-reach
version: "1"
description: One Meta-World task from state, on 10 goals.
benchmark:
  type: gymnasium
  split: heldout
  params:
    max_steps: 500
    heldout: 10
    # Meta-World draws an environment's goals when it is made. One is enough: each episode makes its own.
    tasks:
      - name: metaworld/reach-v3
        id: Meta-World/MT1
        kwargs: {env_name: reach-v3, num_goals: 1}
        instruction: move the gripper to the goal
env:
  type: gymnasium
  params: {module: metaworld, success_key: success, seed_kwarg: seed, gripper: [3]}
  remote: {runtime: metaworld}
trace: {image_every: 0}
requires:
  - a venv with metaworld 3.1 and msgpack, as the runtime metaworld
