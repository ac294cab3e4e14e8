schema_version: hylo.protocol/v0.1
name: pusht
version: "1"
description: Push a T-shaped block onto its outline, from a 96×96 image. The score is the highest reward. 500 episodes.
benchmark:
  type: pusht
  split: heldout
  params: {heldout: 500}
env:
  type: pusht
  remote: {runtime: pusht-sim}
trace:
  image_every: 0
requires:
  - gym-pusht in the runtime pusht-sim, which `hylo bench setup pusht` installs
