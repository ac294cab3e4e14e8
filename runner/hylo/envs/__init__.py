"""Simulators, each with its tasks and splits. Listing tasks never imports a simulator."""
