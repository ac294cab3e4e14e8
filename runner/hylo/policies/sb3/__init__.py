"""Agents of Stable-Baselines3 and sb3-contrib, which act through those libraries."""
