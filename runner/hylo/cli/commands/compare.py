from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import READ, print_json, say

ORDER = 35
bench = typer.Typer()


@bench.command(rich_help_panel=READ)
def compare(
    candidate: Annotated[Path, typer.Argument(help="The card that may be better.")],
    baseline: Annotated[Path, typer.Argument(help="The card to beat.")],
    across_timing: Annotated[
        bool,
        typer.Option("--across-timing", help="Admit protocols that differ only in name, version and timing."),
    ] = False,
) -> None:
    """Compare two cards episode by episode."""
    from hylo.bench import compare as api
    from hylo.core.comparison import verdict
    from hylo.core.text import printable

    result = api.compare(candidate, baseline, across_timing=across_timing)
    print_json(result)
    say(printable(verdict(result)))
