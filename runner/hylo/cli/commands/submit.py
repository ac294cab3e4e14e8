import shlex
from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import print_faults, say


def submit(
    card: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CARD]...", help="Cards that `run` or `import` wrote, or folders of them."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="ID", help="Submit all of this method's new cards, and its record.")
    ] = None,
    run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The card's run, if it has moved since.")
    ] = None,
    no_replay: Annotated[bool, typer.Option("--no-replay", help="Submit the cards alone.")] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The card's ONNX model, if it has moved since.")
    ] = None,
    no_model: Annotated[bool, typer.Option("--no-model", help="Keep the ONNX model private.")] = False,
) -> None:
    """Commit cards, their replays and their method's record on a new branch, ready for a pull request."""
    from hylo.review.submit import submit

    done = submit(
        card, method=method, run_dir=run, replay=not no_replay, model=False if no_model else model or True
    )
    print_faults(done.faults)
    if done.branch is None:
        say("The check failed, so nothing was committed.")
        raise typer.Exit(1)
    names = (
        " and ".join(file.name for file in done.files) if len(done.files) < 3 else f"{len(done.files)} files"
    )
    say(f"Committed {names} on the new branch {done.branch}.")
    say("Push it to your fork and open the pull request, here or on GitHub's page:")
    print(f"git push --set-upstream origin {shlex.quote(done.branch)}\ngh pr create --fill")
