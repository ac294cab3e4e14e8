"""A card's way onto a public board: submit, check and verify, and the repository that does it."""
