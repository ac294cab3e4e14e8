"""Other evaluators' result files, as cards."""
