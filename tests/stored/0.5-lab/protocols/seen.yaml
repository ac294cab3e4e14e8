name: seen
version: "1"
benchmark: {type: gymnasium, split: heldout, params: {tasks: [SeenCart-v0], max_steps: 20, heldout: 3}}
env: {type: gymnasium, params: {module: carts.py}}
