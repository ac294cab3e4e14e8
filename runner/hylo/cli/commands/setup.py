from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import PREPARE, say

ORDER = 70
bench = typer.Typer()


class Simulator(StrEnum):
    LIBERO = "libero"


@bench.command(rich_help_panel=PREPARE)
def setup(
    simulator: Annotated[Simulator, typer.Argument(help="The simulator to install.")],
    assets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Link this copy of LIBERO's meshes instead of downloading them."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to install, if not ~/.local/share/hylo/libero."),
    ] = None,
) -> None:
    """Install a simulator in a venv of its own, and register it as a runtime."""
    from hylo.tools.setup import RUNTIME, setup_libero

    python = setup_libero(folder, assets)
    print(python)
    say(f"The runtime {RUNTIME} is ready. Try: hylo bench doctor libero-10-heldout")
