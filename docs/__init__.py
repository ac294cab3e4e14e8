"""The manual, which ships so that every site can carry it."""
