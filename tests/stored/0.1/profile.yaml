schema_version: hylo.profile/v0.1
runtimes:
  sim:
    python: /usr/bin/python3
    env:
      MUJOCO_GL: osmesa
