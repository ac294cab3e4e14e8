name: cart
version: "1"
benchmark: {type: gymnasium, split: heldout, params: {tasks: [Cart-v0], max_steps: 20, heldout: 3, train: 2}}
env: {type: gymnasium, params: {module: carts.py}}
