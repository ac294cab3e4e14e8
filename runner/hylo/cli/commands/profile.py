from typing import Annotated

import typer

from hylo.cli.output import say
from hylo.core.errors import BadInput

profile = typer.Typer(no_args_is_help=True, help="Name this machine's runtimes: interpreters and variables.")

_Name = Annotated[str, typer.Argument(help="The name that protocols and policy specs use.")]


@profile.command()
def show() -> None:
    """Print the profile as YAML."""
    from hylo.runtimes.profile import profile_path
    from hylo.tools.profile import show_profile

    print(show_profile(), end="")
    say(f"The profile is {profile_path()}{'' if profile_path().exists() else ', which does not exist yet'}.")


@profile.command("set-runtime")
def set_runtime(
    name: _Name,
    python: Annotated[str, typer.Option(metavar="PATH", help="The interpreter, such as VENV/bin/python.")],
    env: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="An environment variable. Repeat it for more.")
    ] = None,
) -> None:
    """Add a runtime, or replace its interpreter and variables."""
    from hylo.tools import profile

    if not all("=" in variable for variable in env or ()):
        raise BadInput("--env: write each variable as NAME=VALUE")
    path = profile.set_runtime(name, python, dict(variable.split("=", 1) for variable in env or ()))
    say(f"Saved the runtime {name} in {path}.")


@profile.command("remove-runtime")
def remove_runtime(name: _Name) -> None:
    """Take a runtime out of the profile. Its venv stays."""
    from hylo.tools import profile

    say(f"Removed the runtime {name} from {profile.remove_runtime(name)}.")
