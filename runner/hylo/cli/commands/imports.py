from pathlib import Path
from typing import Annotated

import typer

from hylo.cli import running
from hylo.cli.output import card_summary, explain_unscored, print_json, say
from hylo.core.errors import BadInput


def import_command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="One model's result file or its shards, or a CSV of trials."),
    ],
    name: Annotated[
        str | None, typer.Option(help="The policy's name on the board. A CSV has a column for it.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for scorecards/.")] = Path(),
    benchmark: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The benchmark's or experiment's name. A CSV needs one."),
    ] = None,
    notes: Annotated[str | None, typer.Option(help="Text for the card, such as who measured it.")] = None,
    method: running.Method = None,
    training_seed: running.TrainingSeed = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS",
            help="A CSV's heading for policy, success, task, start, score or training_seed.",
        ),
    ] = None,
    solved: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="An outcome in a CSV that counts as a success.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="A CSV's trials are a simulator's, not a real robot's.")
    ] = False,
    max_steps: Annotated[
        int | None, typer.Option(metavar="N", help="The run's step limit, which a text log does not record.")
    ] = None,
) -> None:
    """Make scorecards from vla-eval, lerobot-eval, OpenVLA or openpi results, or a CSV of trials."""
    from hylo.results.imported import TRIALS_SUFFIXES
    from hylo.results.importers.cards import import_results
    from hylo.results.importers.readers import read_results
    from hylo.results.importers.trials_cards import import_trials

    if sheets := [file for file in files if file.suffix.lower() in TRIALS_SUFFIXES]:
        if len(sheets) < len(files):
            raise BadInput(f"{sheets[0]} is a table of trials, and the other files are not; import it apart")
        if max_steps is not None:
            raise BadInput(f"--max-steps is for a text log, which {sheets[0]} is not")
        if benchmark is None:
            raise BadInput(f"{sheets[0]}: name the experiment with --benchmark, such as --benchmark kitchen")
        stored = import_trials(
            files,
            benchmark,
            out,
            columns=_columns(column or []),
            solved=solved or (),
            name=name,
            notes=notes,
            method=method,
            training_seed=training_seed,
            simulated=simulated,
        )
        print_json([{"policy": c.policy, **card_summary(c, path), "paired": c.paired} for c, path in stored])
        if any(None in card.episodes.values() for card, _ in stored):
            say("success_mean leaves out unscored trials. On a board they are unsolved.")
        if not stored[0][0].paired:
            say("Without a `start` column, each policy is rated on its own trials, unpaired.")
        return
    if name is None or column or solved or simulated:
        read_results(files[0], benchmark)  # for a workbook, that is the better message
        if name is None:
            raise BadInput(f"{files[0]}: give the policy's name with --name")
        raise BadInput(
            f"--column and --solved are for a table of trials, as is --simulated; {files[0]} is none"
        )
    card, path = import_results(
        files,
        name,
        out,
        suite=benchmark,
        notes=notes,
        method=method,
        training_seed=training_seed,
        max_steps=max_steps,
    )
    print_json(card_summary(card, path) | {"paired": card.paired})
    explain_unscored(card)
    if not card.paired:
        say("The files do not identify each episode's start, so this card is compared by an unpaired test.")


def _columns(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        ours, equals, theirs = pair.partition("=")
        if not equals or ours in columns:
            raise BadInput(f"--column {pair}: give each column once, as in --column success=Result")
        columns[ours] = theirs
    return columns
