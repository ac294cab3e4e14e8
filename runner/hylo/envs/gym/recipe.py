"""Builds the venv that Gymnasium's MuJoCo tasks run in."""

from pathlib import Path

from hylo.runtimes.recipe import Recipe


class GymMujocoRecipe(Recipe):
    title = "Gymnasium's MuJoCo tasks"
    runtime = "gym-mujoco"
    requirements = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    complete = True
    pythons = ("3.12", "3.11", "3.13")  # those for which every pin has a wheel
