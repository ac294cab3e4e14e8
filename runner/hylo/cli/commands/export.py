from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import print_json


def export(
    spec: Annotated[
        str,
        typer.Argument(
            help="FILE.onnx, AGENT.zip or a learned reference policy, as `run --policy` takes it."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, such as bc.onnx.")],
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Bind the model to this protocol's tasks, which its input `task` counts in that order.",
        ),
    ] = None,
) -> None:
    """Write an ONNX model in the form to submit: one file, with its tasks and no source paths."""
    from hylo.tools.export import export_policy

    print_json(export_policy(spec, out, protocol=protocol))
