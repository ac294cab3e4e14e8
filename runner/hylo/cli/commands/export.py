from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import PREPARE, print_json

ORDER = 76
bench = typer.Typer()


@bench.command(rich_help_panel=PREPARE)
def export(
    spec: Annotated[str, typer.Argument(help="A learned reference policy, as `run --policy` takes it.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, such as bc.onnx.")],
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For a policy that is told its task: the protocol that the model is for.",
            show_default="the one that it learned",
        ),
    ] = None,
) -> None:
    """Write a learned reference policy as an ONNX model, which CI can run."""
    from hylo.tools.export import export_policy

    print_json(export_policy(spec, out, protocol=protocol))
