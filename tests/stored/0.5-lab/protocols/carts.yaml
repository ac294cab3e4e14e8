name: carts
version: "1"
benchmark:
  type: gymnasium
  split: heldout
  params: {tasks: [Cart-v0, ShortCart-v0], max_steps: 20, heldout: [3, 6, 9], train: [1, 2]}
env: {type: gymnasium, params: {module: carts.py, score: return}}
