"""LIBERO's suites, which run in a venv of their own."""
