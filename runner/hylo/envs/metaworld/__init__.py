"""Meta-World's MT10 and MT50, which run in a venv of their own."""
