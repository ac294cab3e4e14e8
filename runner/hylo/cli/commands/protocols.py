from typing import Annotated

import typer

from hylo.cli.output import SCORE

ORDER = 10
bench = typer.Typer()


@bench.command("list", rich_help_panel=SCORE)
def list_command() -> None:
    """List the protocols: this repository's own, the built-in ones and those of plug-ins."""
    from hylo.catalogue.catalogue import Catalogue
    from hylo.catalogue.folder import BoardStatus
    from hylo.core.text import printable

    catalogue = Catalogue.around()
    found = catalogue.current() + catalogue.retired()
    width, version_width = (max(len(one.board[part]) for one in found) for part in (0, 1))
    for one in found:
        name, version, digest = one.board
        notes = [
            catalogue.origin(one),
            "not locked yet" if one.status is BoardStatus.DRAFT else one.status.caution,
        ]
        note = f"({', '.join(filter(None, notes))})" if any(notes) else ""
        about = " ".join([*one.protocol.description.split(), note]).strip()
        print(printable(f"{name:{width}}  v{version:{version_width}}  {digest}  {about}"))


@bench.command(rich_help_panel=SCORE)
def show(
    protocol: Annotated[str, typer.Argument(help="A name from `hylo bench list`, or a YAML file.")],
) -> None:
    """Print a protocol as YAML, with its digest first. It can be saved as a protocol file."""
    from hylo.catalogue.names import show_protocol

    print(show_protocol(protocol), end="")
