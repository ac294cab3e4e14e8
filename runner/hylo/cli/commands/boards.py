from typing import Annotated

import typer

from hylo.cli.output import Folders, Verified, print_json, say, wants_json


def leaderboard(
    dirs: Folders = None,
    format: Annotated[str, typer.Option(metavar="markdown|json", help="What to print.")] = "markdown",
    verified: Verified = None,
) -> None:
    """Rank the cards of each protocol."""
    from hylo.results.formats import as_markdown
    from hylo.results.leaderboard import board_sheet, load_boards

    as_json = wants_json(format, "markdown")
    boards = load_boards(dirs or "scorecards", verified)
    if as_json:
        print_json([board.as_json() for board in boards])
    else:
        print("\n".join(as_markdown(board_sheet(board)) for board in boards), end="")
    if not boards:
        say("There is no card to rank. `hylo bench run` writes one.")
