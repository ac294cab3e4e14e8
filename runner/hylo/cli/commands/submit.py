import shlex
from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import PUBLISH, print_faults, say

ORDER = 49
bench = typer.Typer()


@bench.command(rich_help_panel=PUBLISH)
def submit(
    card: Annotated[Path, typer.Argument(help="The card that `run` or `import` wrote.")],
    run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The card's run, if it has moved since.")
    ] = None,
    no_replay: Annotated[bool, typer.Option("--no-replay", help="Submit the card alone.")] = False,
) -> None:
    """Commit a card and its replay on a new branch, ready for a pull request."""
    from hylo.review.submit import submit

    done = submit(card, run_dir=run, replay=not no_replay)
    print_faults(done.faults)
    if done.branch is None:
        say("The check failed, so nothing was committed.")
        raise typer.Exit(1)
    say(f"Committed {' and '.join(file.name for file in done.files)} on the new branch {done.branch}.")
    say("Push it to your fork and open the pull request, here or on GitHub's page:")
    print(f"git push --set-upstream origin {shlex.quote(done.branch)}\ngh pr create --fill")
