"""Playing policies to score them: run, merge, gate and train."""
