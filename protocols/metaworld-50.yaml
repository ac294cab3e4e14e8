schema_version: hylo.protocol/v0.1
name: metaworld-50
version: "1"
description: Meta-World's MT50 from state, 50 tasks on their 50 goals. 2,500 episodes.
benchmark:
  type: metaworld
  split: heldout
  params: {suite: mt50}
env:
  type: metaworld
  remote: {runtime: metaworld-sim}
trace:
  image_every: 0
requires:
  - Meta-World in the runtime metaworld-sim, which `hylo bench setup metaworld` installs
