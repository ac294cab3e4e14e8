name: metaworld-mt10
version: "1"
description: The ten tasks of Meta-World's MT10 from state, on 20 goals each.
benchmark:
  type: gymnasium
  split: heldout
  params:
    max_steps: 500
    heldout: 20
    # Meta-World draws an environment's goals when it is made. One is enough: each episode makes its own.
    tasks:
      - name: metaworld/reach-v3
        id: Meta-World/MT1
        kwargs: {env_name: reach-v3, num_goals: 1}
        instruction: move the gripper to the goal
      - name: metaworld/push-v3
        id: Meta-World/MT1
        kwargs: {env_name: push-v3, num_goals: 1}
        instruction: push the puck to the goal
      - name: metaworld/pick-place-v3
        id: Meta-World/MT1
        kwargs: {env_name: pick-place-v3, num_goals: 1}
        instruction: pick up the puck and hold it at the goal
      - name: metaworld/door-open-v3
        id: Meta-World/MT1
        kwargs: {env_name: door-open-v3, num_goals: 1}
        instruction: open the door
      - name: metaworld/drawer-open-v3
        id: Meta-World/MT1
        kwargs: {env_name: drawer-open-v3, num_goals: 1}
        instruction: open the drawer
      - name: metaworld/drawer-close-v3
        id: Meta-World/MT1
        kwargs: {env_name: drawer-close-v3, num_goals: 1}
        instruction: close the drawer
      - name: metaworld/button-press-topdown-v3
        id: Meta-World/MT1
        kwargs: {env_name: button-press-topdown-v3, num_goals: 1}
        instruction: press the button from above
      - name: metaworld/peg-insert-side-v3
        id: Meta-World/MT1
        kwargs: {env_name: peg-insert-side-v3, num_goals: 1}
        instruction: put the peg into the hole from the side
      - name: metaworld/window-open-v3
        id: Meta-World/MT1
        kwargs: {env_name: window-open-v3, num_goals: 1}
        instruction: slide the window open
      - name: metaworld/window-close-v3
        id: Meta-World/MT1
        kwargs: {env_name: window-close-v3, num_goals: 1}
        instruction: slide the window shut
env:
  type: gymnasium
  params: {module: metaworld, success_key: success, seed_kwarg: seed, gripper: [3]}
  remote: {runtime: metaworld}
trace: {image_every: 0}
requires:
  - a venv with metaworld 3.1 and msgpack, as the runtime metaworld
