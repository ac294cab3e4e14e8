from typing import Annotated

import typer

from hylo.cli.output import SCORE

ORDER = 10
bench = typer.Typer()


@bench.command("list", rich_help_panel=SCORE)
def list_command() -> None:
    """List the built-in protocols."""
    from hylo.catalogue.protocol import list_protocols

    protocols = list_protocols()
    width = max(len(protocol.name) for protocol in protocols)
    for protocol in protocols:
        print(f"{protocol.name:{width}}  v{protocol.version}  {protocol.digest}  {protocol.description}")


@bench.command(rich_help_panel=SCORE)
def show(
    protocol: Annotated[str, typer.Argument(help="A built-in protocol's name, or a YAML file.")],
) -> None:
    """Print a protocol as YAML, with its digest first."""
    from hylo.catalogue.protocol import show_protocol

    print(show_protocol(protocol), end="")
