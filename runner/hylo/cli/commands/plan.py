from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import print_json, say


def plan(
    gain: Annotated[float, typer.Option(help="The true gain in success rate to show: 0.05 is five points.")],
    dirs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR]...",
            help="Folders with the cards of the methods in --like.",
            show_default="scorecards",
        ),
    ] = None,
    disagree: Annotated[
        float | None, typer.Option(help="The share of episodes that only one of the two policies solves.")
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Or: the baseline's success rate, such as 0.7.")] = None,
    like: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Or: two cards like your policies', or the ids of two methods."),
    ] = None,
    power: Annotated[float, typer.Option(help="The chance of finding the gain.")] = 0.8,
    seed_sd: Annotated[
        float | None,
        typer.Option(help="For methods: the standard deviation of the seeds' true rates, such as 0.03."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="For methods: the episodes that each seed will play.")
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The suite of the methods in --like.", show_default="their boards"),
    ] = None,
) -> None:
    """Say how many episodes show a gain between checkpoints, and how many seeds between methods."""
    from hylo.results import plan as api

    result = api.plan(
        gain,
        disagree=disagree,
        rate=rate,
        like=like,
        power=power,
        seed_sd=seed_sd,
        episodes=episodes,
        dirs=dirs or "scorecards",
        suite=suite,
    )
    print_json(result)
    for sentence in api.plan_text(result):
        say(sentence)
