from collections.abc import Mapping
from typing import Annotated, Any

import typer

from hylo.cli import running
from hylo.cli.output import print_json, progress_bar, say, stdout_kept_clean
from hylo.core.errors import BadInput
from hylo.core.text import printable


def gate(
    protocol: running.ProtocolName,
    policy: Annotated[str, typer.Option(metavar="SPEC", help="The candidate, given as for run.")],
    baseline: Annotated[str, typer.Option(metavar="SPEC", help="The policy that it would replace.")],
    looks: Annotated[
        int | None,
        typer.Option(metavar="K", help="The most looks to take.", show_default="3; 1 with stored starts"),
    ] = None,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="The highest chance of promoting a policy that is no better.")
    ] = 0.05,
    workers: Annotated[int | None, typer.Option(help="Processes for each policy.")] = None,
    settings: running.TrialSettings = None,
    episode_timeout: running.EpisodeTimeout = None,
) -> None:
    """Decide whether a policy beats a baseline, without touching the held-out episodes."""
    from hylo.catalogue.names import load_protocol
    from hylo.cli.settings import apply_settings
    from hylo.scoring import gate as api
    from hylo.scoring.execution import Execution

    loaded, output_dir = apply_settings(load_protocol(protocol), settings or ())
    if output_dir is not None:
        raise BadInput("--set output_dir: the gate writes no files; leave it out")
    execution = Execution(workers=workers, episode_timeout=episode_timeout, isolated=True)
    with stdout_kept_clean(), progress_bar(f"gate on {loaded.name}") as progress:
        result = api.gate(
            loaded, policy, baseline, looks=looks, alpha=alpha, execution=execution, progress=progress
        )
    report_decision(result)


def report_decision(result: Mapping[str, Any]) -> None:
    print_json(result)
    say(printable(f"{result['decision']}: {result['reason']}."))
    if result["decision"] != "promote":
        raise typer.Exit(1)
