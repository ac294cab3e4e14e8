"""The policy `sb3`. This module imports no library, so that it can say which one is missing."""

from pathlib import Path
from typing import Any

from hylo.core.errors import BadInput

_PACKAGES = {
    "gym": "gym shimmy",  # for agents from before Gymnasium
    "gymnasium": "stable-baselines3",
    "sb3_contrib": "sb3-contrib",
    "shimmy": "shimmy",
    "stable_baselines3": "stable-baselines3",
    "torch": "stable-baselines3",
}


def load(
    path: str,
    vecnormalize: bool | str = True,
    any_task: bool = False,
    batch_size: int | None = None,
    device: str = "cpu",
) -> Any:
    """`vecnormalize` is the file of the agent's statistics, true to look for it, or false for none."""
    if batch_size is not None and batch_size < 1:
        raise BadInput(f"params.batch_size must be 1 or more, not {batch_size}")
    try:
        from hylo.policies.sb3.files import SavedAgent

        agent = SavedAgent(Path(path).expanduser(), vecnormalize, any_task, device)
    except ModuleNotFoundError as error:
        package = _PACKAGES.get(str(error.name).partition(".")[0])
        way_out = f"run `pip install {package}`" if package else "install it, or put it on PYTHONPATH"
        raise BadInput(f"{path} needs the module {error.name}: {way_out}") from None
    agent.block_size = batch_size
    return agent
