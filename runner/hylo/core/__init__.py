"""The contracts, and the plumbing that they need. Runtimes import parts of it, so this imports nothing."""
