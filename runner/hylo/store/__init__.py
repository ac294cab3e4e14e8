"""What is kept on disk and in git: run folders, cards, replays, reports, and their history."""
