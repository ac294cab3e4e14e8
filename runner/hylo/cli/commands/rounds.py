from pathlib import Path
from typing import Annotated

import typer

from hylo.catalogue.beacon import SERVER
from hylo.cli import running
from hylo.cli.output import print_json, progress_bar, say, stdout_kept_clean

round_command = typer.Typer(
    no_args_is_help=True, help="Score a board's entries on episodes that nobody could know."
)

Round = Annotated[Path, typer.Argument(metavar="ROUND", help="The file that `round seal` wrote.")]


@round_command.command()
def seal(
    protocol: running.ProtocolName,
    total_episodes: Annotated[
        int | None, typer.Option(help="For each entry, over all tasks.", show_default="the protocol's")
    ] = None,
    local: Annotated[
        bool, typer.Option("--local", help="Draw it on your own machine. Readers then have only your word.")
    ] = False,
    hours: Annotated[float, typer.Option(help="Until the beacon. Publish the seal before then.")] = 1.0,
) -> None:
    """Fix a new round's entries, and name the drand beacon that will choose its episodes."""
    from hylo.review.rounds.seal import seal_round

    with stdout_kept_clean():
        path = seal_round(protocol, episodes=total_episodes, local=local, hours=hours)
    print_json({"round": str(path)})


@round_command.command()
def draw(
    round: Round,
    beacon: Annotated[
        Path | None, typer.Option(metavar="FILE", help="drand's answer as JSON, instead of fetching it.")
    ] = None,
    server: Annotated[str, typer.Option(metavar="URL", help="The drand server to ask.")] = SERVER,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the beacon is published.")] = False,
) -> None:
    """Check a sealed round's beacon, and record it."""
    from hylo.review.rounds.draw import draw_round

    print_json(draw_round(round, beacon=beacon, server=server, wait=wait))


@round_command.command()
def play(
    round: Round,
    workers: running.Workers = None,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="For one model, which then loses the episodes it has left.",
            show_default="by the protocol's steps",
        ),
    ] = None,
    setup: Annotated[
        bool, typer.Option("--setup", help="First build the protocol's runtime, if it is missing.")
    ] = False,
) -> None:
    """Score each entry of a drawn round, and mark those that dropped. Repeat it to go on."""
    from hylo.scoring.round import play_round

    with stdout_kept_clean(), progress_bar("Episodes") as progress:
        if setup:
            _set_up(round)
        played = play_round(round, workers=workers, time_limit=time_limit, progress=progress)
    print_json(played)
    if left := sum(entry["fresh"] is None for entry in played["entries"]):
        say(f"{left} of the entries could not be played here. This command goes on with them.")
        raise typer.Exit(1)


def _set_up(round: Path) -> None:
    from hylo.catalogue.catalogue import Catalogue
    from hylo.catalogue.round import open_round
    from hylo.tools.setup import setup_missing

    path, sealed = open_round(round)
    if public := Catalogue(path.parent.parent).find(sealed.public):
        setup_missing({public.protocol.runtime})
