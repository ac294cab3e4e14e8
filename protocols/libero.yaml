schema_version: hylo.suite/v0.1
name: libero
version: "1"
description: The four LIBERO suites that papers report. 2,000 episodes.
boards:
  - {name: libero-spatial, title: Spatial}
  - {name: libero-object, title: Object}
  - {name: libero-goal, title: Goal}
  - {name: libero-10, title: Long}
