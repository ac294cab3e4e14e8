"""Other processes, and other interpreters, behind a channel.

    process (ours) ──starts──▶ keeper ──starts──▶ the child, which calls serve
      └──────────────────────── channel ────────────┘

Workers, `verify` and runtimes all use this one supervisor. In a runtime the child is `boot` and `host`, and
`client` is our end. What runs in a runtime imports only NumPy and msgpack.
"""
