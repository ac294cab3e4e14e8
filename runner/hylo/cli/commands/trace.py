from pathlib import Path
from typing import Annotated

import typer

from hylo.cli import running
from hylo.cli.output import print_json, say, stdout_kept_clean, wants_json
from hylo.core.errors import BadInput


def trace(
    run: running.Run,
    episode: Annotated[
        str | None, typer.Argument(help="An episode's key, or its end, such as random#20003.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw the episode, as .png, .svg or .pdf."),
    ] = None,
    format: Annotated[str, typer.Option(metavar="text|json", help="What to print.")] = "text",
    states: Annotated[
        list[str] | None,
        typer.Option(
            "--state", metavar="NAME", help="Show this state, or a part such as 'observation[4:7]'."
        ),
    ] = None,
    protocol: running.RunProtocol = None,
) -> None:
    """List a run's episodes, or show one step by step."""
    from hylo.tools import trace as api
    from hylo.tools.episodes import open_episodes

    as_json = wants_json(format, "text")
    if episode is None:
        episodes, failures = api.listing(open_episodes(run))
        if plot is not None or states:
            example = f", such as {episodes[0]['key']}" if episodes else ""
            raise BadInput(
                f"{'--plot draws' if plot else '--state shows'} one episode; name it after the run{example}"
            )
        if as_json:
            print_json(episodes)
        else:
            print(api.episodes_text(episodes), flush=True)
        if failures:
            say(f"{failures}.")
        return
    with stdout_kept_clean():
        found = api.trace_of(source := open_episodes(run, protocol), episode)
        text = api.episode_text(found, states or (), source)
        if plot is not None:
            api.plot_trace(source, found, plot, states or ())
            say(f"Drew {plot}")
    if as_json:
        print_json(api.episode_json(found, source))
    else:
        print(text)
