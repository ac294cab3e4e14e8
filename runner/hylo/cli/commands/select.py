from pathlib import Path
from typing import Annotated, Any

import typer

from hylo.cli import running
from hylo.cli.output import print_json, progress_bar, say, stdout_kept_clean


def select(
    protocol: Annotated[str, typer.Argument(help="A name from `hylo bench list`, or a YAML file.")],
    policy: Annotated[
        list[str],
        typer.Option(metavar="SPEC", help="A checkpoint, as for run, or a pattern such as 'ckpt/*.pt'."),
    ],
    more: Annotated[list[str] | None, typer.Argument(metavar="[SPEC]...", help="More checkpoints.")] = None,
    loader: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="A function from a checkpoint's path to its policy."),
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="The episodes to choose on; never heldout.", show_default="validation")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Play the first N seeds of each task.", show_default="all")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the results, as PDF, SVG or PNG.")
    ] = None,
    workers: running.Workers = None,
    settings: running.TrialSettings = None,
    episode_timeout: running.EpisodeTimeout = None,
) -> None:
    """Rank checkpoints on the validation split, and name the best. Writes no card."""
    from hylo.catalogue.names import load_protocol
    from hylo.cli.settings import apply_settings_without_output
    from hylo.scoring.execution import Execution
    from hylo.scoring.select import select

    loaded = apply_settings_without_output(load_protocol(protocol), settings or ())
    execution = Execution(workers=workers, episode_timeout=episode_timeout, isolated=True)
    options: dict[str, Any] = {"loader": loader, "split": split, "episodes": episodes, "plot": plot}
    with stdout_kept_clean(), progress_bar(f"Choosing on {loaded.name}") as progress:
        result = select(loaded, [*policy, *(more or ())], execution=execution, progress=progress, **options)
    print_json(result)
    say(result["verdict"])
