name: puck
version: "1"
description: Slide a puck into a hole. 8 episodes.
benchmark: {type: puck, split: heldout}
env: {type: puck, remote: {runtime: puck-sim}}
