import os
from typing import Annotated

import typer

from hylo.cli import running
from hylo.cli.output import stdout_kept_clean
from hylo.core.text import printable


def doctor(
    protocol: running.ProtocolName,
    policy: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Also try this policy, given as for run.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set env.remote.*.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The time for tasks. The first is always checked.")] = 30,
) -> None:
    """Check a simulator and a policy in about a minute, before a long run."""
    from hylo.catalogue.names import load_protocol
    from hylo.cli.settings import apply_settings_without_output
    from hylo.tools.doctor import diagnose

    loaded = apply_settings_without_output(load_protocol(protocol), settings or ())
    failed = False
    with os.fdopen(os.dup(1), "w") as results, stdout_kept_clean():
        for level, check, message in diagnose(loaded, policy, seconds=seconds):
            text = "\n    ".join(map(printable, message.split("\n")))
            print(f"{level:7}  {check:9}  {text}", file=results, flush=True)
            failed |= level == "failed"
    raise typer.Exit(int(failed))
