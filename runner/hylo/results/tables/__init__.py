"""A paper's results table: `model` computes it, and the other modules draw it."""
