"""Simulators and policies in another interpreter.

    near (this process) ──starts──▶ keeper ──starts──▶ boot, far (the runtime's interpreter)
      └─────────────────────────── channel ──────────────────┘

`boot`, `far` and `channel` run in the runtime, so they import only NumPy and msgpack.
"""
