# Gymnasium-Robotics' FetchReach, scored as its papers score it. docs/gymnasium.md builds its runtime.
#   hylo bench run examples/fetch-reach.yaml --policy examples/fetch_reach.py:StraightLine --name straight-line
name: fetch-reach
version: "1"
description: Bring the Fetch arm's gripper to a goal, and be there at the last of 50 steps.
benchmark:
  type: gymnasium
  split: heldout
  params:
    max_steps: 50
    heldout: 50
    tasks:
      - {id: FetchReach-v4, instruction: move the gripper to the goal}
env:
  type: gymnasium
  params:
    module: gymnasium_robotics
    success_key: is_success
    success_at: end
    score: return
    reuse: true
    gripper: [3]
  remote: {runtime: fetch}
trace: {image_every: 0}
requires:
  - a venv with gymnasium-robotics 1.4, MuJoCo 3.3.0 and msgpack, as the runtime fetch
