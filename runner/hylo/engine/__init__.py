"""The episode loop, and the processes that run it."""
