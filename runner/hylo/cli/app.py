"""The `hylo` command."""

import gc
import io
import logging
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from hylo.cli import commands
from hylo.cli.help import Group, use_plain_help
from hylo.cli.output import say
from hylo.core.errors import BadArgument, BadInput, InfraFault, RunFailed
from hylo.engine.interrupts import stoppable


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
    """Each module of `commands` adds its `bench` commands, and its `hylo` ones."""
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
    modules = [
        import_module(f"{commands.__name__}.{found.name}")
        for found in pkgutil.iter_modules(commands.__path__)
    ]
    for module in sorted(modules, key=lambda module: module.ORDER):
        for name, parent in (("bench", bench), ("hylo", app)):
            if hasattr(module, name):
                parent.add_typer(getattr(module, name))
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
