"""What the cards say: boards, comparisons, and results imported from other evaluators."""
