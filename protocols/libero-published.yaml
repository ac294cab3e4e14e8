schema_version: hylo.suite/v0.1
name: libero-published
version: "1"
description: >-
  The four LIBERO suites as the authors of vla-eval measured them in March 2026 (allenai/vla-evaluation-harness,
  Apache-2.0). 2,000 episodes. The cards are imported and self-reported: hylo-bench did not run them.
boards:
  - {name: imported-vla-eval-libero_spatial-500ep-f9f6, title: Spatial}
  - {name: imported-vla-eval-libero_object-500ep-8d44, title: Object}
  - {name: imported-vla-eval-libero_goal-500ep-90d3, title: Goal}
  - {name: imported-vla-eval-libero_10-500ep-7d1c, title: Long}
