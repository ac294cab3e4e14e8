# A policy spec: Meta-World's experts, in the runtime `metaworld`. The path starts at the working folder.
type: remote
params:
  ref: examples/metaworld_expert.py:Expert
  runtime: metaworld
