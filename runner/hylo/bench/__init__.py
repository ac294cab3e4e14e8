"""What each command does: the Python API."""
