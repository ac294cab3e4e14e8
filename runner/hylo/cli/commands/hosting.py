import shlex
from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import print_json, say


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the new repository.")],
    source: Annotated[
        str | None,
        typer.Option(metavar="PIP_REQUIREMENT", help="From where its workflows install hylo-bench."),
    ] = None,
) -> None:
    """Start a leaderboard repository of your own, with its workflows."""
    from hylo.review.init import init

    print("\n".join(map(str, init(folder, source=source))))
    say(f"Next: cd {shlex.quote(str(folder))} && git add . && git commit -m 'Start the leaderboard'")
    say("Its README.md says how to publish it.")


def lock() -> None:
    """Record each new version in protocols/ in the lock file, and retire those that are gone."""
    from hylo.catalogue.lock import lock_protocols

    if changes := lock_protocols():
        print("\n".join(changes))
    else:
        say("The lock file is up to date.")


def schema(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[FORMAT]", help="protocol, scorecard, suite or method.", show_default="all, by name"
        ),
    ] = None,
) -> None:
    """Print the JSON Schema of a file format."""
    from hylo.catalogue.schema import FORMATS, json_schema

    print_json({each: json_schema(each) for each in FORMATS} if name is None else json_schema(name))
