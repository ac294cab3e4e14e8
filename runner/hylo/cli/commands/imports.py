from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import SCORE, card_summary, explain_unscored, print_json, say

ORDER = 28
bench = typer.Typer()


@bench.command("import", rich_help_panel=SCORE)
def import_command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="One model's result file, or its shards.")
    ],
    name: Annotated[str, typer.Option(help="The policy's name on the board.")],
    out: Annotated[Path, typer.Option(help="The folder for scorecards/.")] = Path(),
    suite: Annotated[str | None, typer.Option(help="The benchmark's name, for files that lack it.")] = None,
    notes: Annotated[str | None, typer.Option(help="Text for the card.")] = None,
) -> None:
    """Make a scorecard from results of vla-eval or lerobot-eval."""
    from hylo.results.importers.cards import import_results

    card, path = import_results(files, name, out, suite=suite, notes=notes)
    print_json(card_summary(card, path) | {"paired": card.paired})
    explain_unscored(card)
    if not card.paired:
        say("The files do not identify each episode's start, so this card is compared by an unpaired test.")
