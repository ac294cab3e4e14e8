"""Builds the venv that LeRobot's policies run in."""

from collections.abc import Mapping

from hylo.runtimes.recipe import Recipe, Venv


class LeRobotRecipe(Recipe):
    """The rest is not pinned, since what PyTorch needs differs from platform to platform."""

    title = "LeRobot"
    runtime = "lerobot"
    requirements = (
        "lerobot[dataset,diffusion,groot,peft,pi,smolvla]==0.7.1",
        "torch==2.14.1",
        "torchvision==0.29.1",
    )
    pythons = ("3.12", "3.13")

    def variables(self, venv: Venv, earlier: Mapping[str, str]) -> Mapping[str, str]:
        return {"HF_HUB_DISABLE_TELEMETRY": "1", **earlier}
