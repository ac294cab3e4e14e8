from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import say


def setup(
    simulator: Annotated[
        str, typer.Argument(help="What to install. A protocol or a policy that needs it names it.")
    ],
    assets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Link this copy of its meshes instead of downloading them."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to install, if not ~/.local/share/hylo/SIMULATOR.")
    ] = None,
) -> None:
    """Install a simulator, or a policy's library, as a runtime in a venv of its own."""
    from hylo.catalogue.names import list_protocols
    from hylo.tools.setup import find_recipe, setup_runtime

    print(setup_runtime(simulator, out, assets))
    runtime = find_recipe(simulator).runtime
    users = [protocol.name for protocol in list_protocols() if protocol.runtime == runtime]
    say(f"The runtime {runtime} is ready." + (f" Try: hylo bench doctor {users[0]}" if users else ""))
