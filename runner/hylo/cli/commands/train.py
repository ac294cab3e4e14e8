from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import print_json


def train(
    family: Annotated[str, typer.Argument(help="A learned reference policy, such as bc or flow.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The weights file to write, such as bc.npz.")],
    training_seed: Annotated[int, typer.Option(help="Seeds the training.")] = 0,
    steps: Annotated[
        int | None, typer.Option(help="Gradient steps.", show_default="as for the shipped weights")
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The protocol whose tasks it learns.", show_default="the family's first"
        ),
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(help="Demonstrations of each task.", show_default="as for the shipped weights"),
    ] = None,
) -> None:
    """Train a reference policy from recorded demonstrations."""
    from hylo.scoring import train as api

    print_json(api.train(family, out, seed=training_seed, steps=steps, protocol=protocol, episodes=episodes))
