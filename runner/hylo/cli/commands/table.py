from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import Folders, Verified, print_json, say


def table(
    dirs: Folders = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A suite, or its YAML file.", show_default="every board found"),
    ] = None,
    by: Annotated[str, typer.Option(metavar="board|task", help="What a column is.")] = "board",
    format: Annotated[str, typer.Option(help="markdown, csv, latex or json.")] = "markdown",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw its figure, as PDF, SVG or PNG.")
    ] = None,
    errors: Annotated[
        str,
        typer.Option(
            metavar="ci|sd", help="Show 95% intervals, or the standard deviation over training seeds."
        ),
    ] = "ci",
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Rank and test by this measure, such as action_change, or by score."
        ),
    ] = None,
    verified: Verified = None,
) -> None:
    """Print a paper's results table: a row for each method, with error bars over its training seeds."""
    from hylo.results.table import table

    found = table(
        dirs or "scorecards",
        suite=suite,
        by=by,
        format=format,
        plot=plot,
        errors=errors,
        measure=measure,
        verified=verified,
    )
    if isinstance(found, str):
        print(found, end="")
    else:
        print_json(found)
    if plot:
        say(f"The figure is in {plot}")
