# robosuite's Lift, through the wrapper in robosuite_lift.py. docs/gymnasium.md builds its runtime.
#   hylo bench run examples/robosuite-lift.yaml --policy examples/lift_script.py:GraspAndLift --name script
name: robosuite-lift
version: "1"
description: Lift a cube off the table with a Panda arm, within 100 steps.
benchmark:
  type: gymnasium
  split: heldout
  params:
    max_steps: 100
    heldout: 50
    tasks:
      - {id: RobosuiteLift-v0, instruction: lift the cube}
env:
  type: gymnasium
  params:
    module: examples/robosuite_lift.py
    reuse: true
    gripper: [6]
  remote: {runtime: robosuite}
trace: {image_every: 0}
requires:
  - a venv with robosuite 1.4 or 1.5, MuJoCo 3.3, Gymnasium and msgpack, as the runtime robosuite
