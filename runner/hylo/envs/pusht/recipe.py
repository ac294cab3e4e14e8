"""Builds the venv that PushT runs in."""

from pathlib import Path

from hylo.runtimes.recipe import Recipe


class PushTRecipe(Recipe):
    title = "PushT"
    runtime = "pusht-sim"
    requirements = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    complete = True
    pythons = ("3.12", "3.11", "3.13")  # those for which every pin has a wheel
