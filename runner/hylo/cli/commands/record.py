from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hylo.cli import running
from hylo.cli.commands.runs import resume_hint
from hylo.cli.output import print_json, progress_bar, stdout_kept_clean


def record(
    protocol: running.ProtocolName,
    policy: Annotated[str, typer.Option(metavar="SPEC", help="The demonstrator, given as for run.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the demonstrations.")],
    split: Annotated[str, typer.Option(metavar="NAME", help="The split to play; never heldout.")] = "train",
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Play the first N seeds of each task.", show_default="all")
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="npz|lerobot", help="A file for each episode, or a LeRobot dataset.")
    ] = "npz",
    keep: Annotated[str, typer.Option(metavar="solved|all", help="Which episodes to save.")] = "solved",
    workers: running.Workers = None,
    settings: running.TrialSettings = None,
    episode_timeout: running.EpisodeTimeout = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on in the folder even if the policy does not repeat itself.")
    ] = False,
) -> None:
    """Save demonstrations: what a policy was shown at each step, and the action that it chose."""
    from hylo.catalogue.names import load_protocol
    from hylo.cli.settings import apply_settings_without_output
    from hylo.scoring import record as api
    from hylo.scoring.execution import Execution

    loaded = apply_settings_without_output(load_protocol(protocol), settings or ())
    execution = Execution(workers=workers, episode_timeout=episode_timeout, isolated=True)
    options: dict[str, Any] = {"split": split, "episodes": episodes, "format": format, "keep": keep}
    with resume_hint(), stdout_kept_clean(), progress_bar(f"Recording {loaded.name}") as progress:
        result = api.record(
            loaded, policy, out, execution=execution, progress=progress, resume=resume, **options
        )
    print_json(asdict(result) | {"out": str(result.out)})
    raise typer.Exit(1 if result.n_unscored or not result.n_kept else 0)
