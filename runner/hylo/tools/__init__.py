"""Helpers around a run: doctor, traces, plots, videos, and setting up runtimes."""
