from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import READ, print_json, say

ORDER = 37
bench = typer.Typer()


@bench.command(rich_help_panel=READ)
def plan(
    gain: Annotated[float, typer.Option(help="The true gain in success rate to show: 0.05 is five points.")],
    disagree: Annotated[
        float | None, typer.Option(help="The share of episodes that only one of the two policies solves.")
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Or: the baseline's success rate, such as 0.7.")] = None,
    like: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="CARD CARD", help="Or: two cards that disagree as often as your policies will."),
    ] = None,
    power: Annotated[float, typer.Option(help="The chance of finding the gain.")] = 0.8,
) -> None:
    """Say how many episodes it takes to show a gain."""
    from hylo.results import plan as api

    result = api.plan(gain, disagree=disagree, rate=rate, like=like, power=power)
    print_json(result)
    say(
        f"Run both policies on the same {result['n_pairs']:,} episodes. That finds a true gain of "
        f"{100 * gain:g} points {100 * power:g}% of the time, if they disagree on "
        f"{100 * result['disagree']:.3g}% of the episodes."
    )
