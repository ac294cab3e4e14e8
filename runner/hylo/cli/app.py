"""The `hylo` command."""

import gc
import io
import logging
import pkgutil
import sys
from typing import Annotated

import typer

from hylo.cli.help import Group, use_plain_help
from hylo.cli.output import say
from hylo.core.errors import BadArgument, BadInput, InfraFault, RunFailed
from hylo.engine.interrupts import stoppable

# The panels of `hylo bench --help`, each with its functions in `commands`.
_COMMANDS = {
    "Score": (
        "protocols:list_command protocols:show runs:run runs:merge stress:stress select:select gate:gate "
        "imports:import_command"
    ),
    "Read results": "boards:leaderboard table:table compare:compare plan:plan trace:trace video:video",
    "Publish": "submit:submit submissions:check submissions:verify site:site rounds:round_command",
    "Prepare": (
        "doctor:doctor setup:setup record:record hosting:init hosting:lock hosting:schema train:train "
        "export:export"
    ),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from hylo.core.build import build_id

        print(f"hylo-bench {version('hylo-bench')}", flush=True)
        say(f"build {build_id()}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Score robot policies under frozen protocols, and rank them on the same episodes."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 120},
    )
    app.callback()(_root)
    bench = typer.Typer(no_args_is_help=True, help="Score policies, compare them and publish leaderboards.")
    app.add_typer(bench, name="bench")
    app.add_typer(pkgutil.resolve_name("hylo.cli.commands.profile:profile"), name="profile")
    for panel, entries in _COMMANDS.items():
        for entry in entries.split():
            command = pkgutil.resolve_name(f"hylo.cli.commands.{entry}")
            name = entry.partition(":")[2].removesuffix("_command")
            if isinstance(command, typer.Typer):
                bench.add_typer(command, name=name, rich_help_panel=panel)
            else:
                bench.command(name, rich_help_panel=panel)(command)
    use_plain_help(app)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names come in any script, terminals do not
    log = logging.getLogger("hylo")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with stoppable():  # so that no command leaves a half-written file
            build_app()(prog_name="hylo")
    except (BadInput, OSError) as error:
        say(f"error: {error.with_flag() if isinstance(error, BadArgument) else error}")
        sys.exit(2)
    except (InfraFault, RunFailed) as error:
        say(f"error: {error}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the interpreter a last search for garbage, a tenth of a small run
