"""One module for each family of commands. They import their work on use, so start-up stays short."""
