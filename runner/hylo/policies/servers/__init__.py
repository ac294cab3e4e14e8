"""Clients of the policy servers of openpi and vla-eval."""
