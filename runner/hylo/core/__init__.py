"""The contracts and the mathematics. Foreign venvs import parts of it, so this file imports nothing."""
