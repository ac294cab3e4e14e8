from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import READ, print_json, say

ORDER = 30
bench = typer.Typer()


@bench.command(rich_help_panel=READ)
def leaderboard(
    dirs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Folders of cards.", show_default="scorecards"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of Markdown.")] = False,
) -> None:
    """Rank the cards of each protocol."""
    from hylo.results import leaderboard as api

    boards = api.leaderboard(dirs or "scorecards")
    if as_json:
        print_json(boards)
    elif boards:
        print("\n\n".join(map(api.board_markdown, boards)))
    if not boards:
        say("There is no card to rank. `hylo bench run` writes one.")
