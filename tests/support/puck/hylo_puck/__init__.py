"""Slide a puck into a hole."""
