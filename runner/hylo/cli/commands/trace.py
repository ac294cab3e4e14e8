from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import READ, print_json, say
from hylo.core.errors import BadInput

ORDER = 38
bench = typer.Typer()


@bench.command(rich_help_panel=READ)
def trace(
    run: Annotated[Path, typer.Argument(help="A run folder, or the card that the run wrote.")],
    episode: Annotated[
        str | None, typer.Argument(help="An episode's key, or its end, such as random#20003.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the episode's path, holds and interventions, say as a .png."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """List a run's episodes, or show one step by step."""
    from hylo.tools import trace as api

    if episode is None:
        episodes = api.list_episodes(run)
        if plot is not None:
            example = f", such as {episodes[0]['key']}" if episodes else ""
            raise BadInput(f"--plot draws one episode; name it after the run{example}")
        if as_json:
            print_json(episodes)
        else:
            print(api.episodes_text(episodes))
        return
    found = api.read_episode(run, episode)
    if plot is not None:
        api.plot_episode(run, episode, plot)
        say(f"Drew {plot}")
    if as_json:
        print_json(api.episode_json(found))
    else:
        print(api.episode_text(found))
