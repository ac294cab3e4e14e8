"""Builds the venv that Meta-World runs in."""

from collections.abc import Mapping
from pathlib import Path

from hylo.runtimes.recipe import Recipe, Venv


class MetaWorldRecipe(Recipe):
    title = "Meta-World"
    runtime = "metaworld-sim"
    requirements = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    complete = True
    pythons = ("3.12", "3.11", "3.13")  # those for which every pin has a wheel

    def variables(self, venv: Venv, earlier: Mapping[str, str]) -> Mapping[str, str]:
        return {"OPENBLAS_NUM_THREADS": "1", **earlier}  # idle threads spin, and take time from other workers
