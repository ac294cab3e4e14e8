schema_version: hylo.protocol/v0.1
name: metaworld-10
version: "1"
description: Meta-World's MT10 from state, 10 tasks on their 50 goals. 500 episodes.
benchmark:
  type: metaworld
  split: heldout
  params: {suite: mt10}
env:
  type: metaworld
  remote: {runtime: metaworld-sim}
trace:
  image_every: 0
requires:
  - Meta-World in the runtime metaworld-sim, which `hylo bench setup metaworld` installs
