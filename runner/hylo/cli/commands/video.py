from pathlib import Path
from typing import Annotated

import typer

from hylo.cli import running
from hylo.cli.output import print_line, progress_bar, stdout_kept_clean


def video(
    run: running.Run,
    episodes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EPISODE]...", help="Keys, or their ends, such as random#20003. By default, all."
        ),
    ] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="Only the episodes that were not solved.")
    ] = False,
    lost: Annotated[
        bool,
        typer.Option("--lost", help="On a variant, only the episodes that were solved clean and lost here."),
    ] = False,
    reason: Annotated[
        str | None,
        typer.Option(
            metavar="WORDS", help="Only the failures whose reason has these words, such as 'never moved'."
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only the first N episodes.")] = None,
    every: Annotated[
        int | None, typer.Option(metavar="N", help="Draw every Nth step. By default, up to 25 a second.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, if not under runs/.")
    ] = None,
    protocol: running.RunProtocol = None,
) -> None:
    """Film episodes of a finished run, and print the videos' paths."""
    from hylo.tools.video import write_videos

    with stdout_kept_clean(), progress_bar("videos") as progress:
        paths = write_videos(
            protocol,
            run,
            progress,
            episodes=episodes or (),
            failures=failures,
            lost=lost,
            reason=reason,
            limit=limit,
            every=every,
            out=out,
        )
    for path in paths:
        print_line(str(path))
    raise typer.Exit(0 if paths else 1)
