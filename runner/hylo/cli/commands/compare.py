from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.commands.gate import report_decision
from hylo.cli.output import print_json, say


def compare(
    candidate: Annotated[Path, typer.Argument(help="The card that may be better.")],
    baseline: Annotated[Path, typer.Argument(help="The card to beat.")],
    across_timing: Annotated[
        bool,
        typer.Option("--across-timing", help="Admit protocols that differ only in name, version and timing."),
    ] = False,
    gate: Annotated[
        bool,
        typer.Option("--gate", help="Apply one look of the gate and its vetoes; exit 0 only on promote."),
    ] = False,
    sequential: Annotated[
        bool,
        typer.Option("--sequential", help="Say whether the trials can stop. Valid after every trial."),
    ] = False,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Test this measure, such as action_change, or score.")
    ] = None,
) -> None:
    """Compare two cards episode by episode."""
    from hylo.core.errors import BadInput
    from hylo.core.scorecard import Scorecard
    from hylo.core.text import printable
    from hylo.results.compare import judge
    from hylo.results.failures import card_failures

    if gate and sequential:
        raise BadInput("--gate and --sequential are two different tests; give one")
    if gate and measure is not None:
        raise BadInput("--gate goes by what the protocol ranks by, so it takes no --measure")
    if gate:
        from hylo.scoring.gate import gate_cards

        report_decision(gate_cards(candidate, baseline, across_timing=across_timing))
        return
    result, words = judge(candidate, baseline, across_timing, sequential, measure)
    print_json(result)
    say(printable(words))
    for card in map(Scorecard.load, (candidate, baseline)):
        if line := card_failures(card):
            say(printable(f"{card.policy} on {card.protocol}: {line}."))
