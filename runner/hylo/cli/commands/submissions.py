from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hylo.cli.output import Verified, print_faults, print_line, progress_bar, say

if TYPE_CHECKING:
    from hylo.core.faults import Fault


Cards = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="Cards, or folders of them.", show_default="scorecards"),
]
Summary = Annotated[Path | None, typer.Option(metavar="FILE", help="Write Markdown for the reviewer here.")]


def check(
    paths: Cards = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also report what changed since this git commit.")
    ] = None,
    summary: Summary = None,
    verified: Verified = None,
) -> None:
    """Report every fault of the cards and protocols. Reads only, and runs nothing."""
    from hylo.review.check import check

    result = check(paths, base=base, summary=summary, verified=verified)
    print_faults(result.faults)
    _finish(f"Checked {_counted(len(result.cards), 'card')}", result.faults)


def verify(
    paths: Cards = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Judge the cards changed since this git commit, by its protocols."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the report that --verified takes here.")
    ] = None,
    summary: Summary = None,
    accept_unverified: Annotated[
        bool,
        typer.Option(
            "--accept-unverified",
            envvar="HYLO_ACCEPT_UNVERIFIED",
            help="With --base, let self-reported cards and copies pass.",
        ),
    ] = False,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where results are kept.", show_default="~/.cache/hylo-bench/verify"
        ),
    ] = None,
    runtime: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the cards whose protocol runs in this runtime.")
    ] = None,
    pending: Annotated[
        bool, typer.Option("--pending", help="Only list the cards that would have to be played.")
    ] = False,
    setup: Annotated[
        bool, typer.Option("--setup", help="First build the runtimes that those cards need and lack.")
    ] = False,
    workers: Annotated[int, typer.Option(help="Processes. They never change the result.")] = 1,
    time_budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="For all cards. A later run goes on with what is left."),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="For one card.", show_default="by the protocol's steps"),
    ] = None,
    memory_limit: Annotated[float, typer.Option(metavar="GIB", help="For one worker.")] = 6.0,
) -> None:
    """Play each card's episodes again, and give it a trust level: re-run, replayed or self-reported."""
    from hylo.core.faults import shown
    from hylo.core.files import write_atomic
    from hylo.core.text import printable
    from hylo.review import verify as api

    if pending:
        for path in api.pending(paths, base=base, cache=cache, runtime=runtime):
            print_line(shown(path))
        return
    if setup:
        from hylo.tools.setup import setup_missing

        setup_missing(set(api.pending_runtimes(paths, base, cache, runtime).values()))
    with progress_bar("Episodes") as progress:
        result = api.verify(
            paths,
            base=base,
            out=out,
            cache=cache,
            accept_unverified=accept_unverified,
            runtime=runtime,
            workers=workers,
            time_budget=time_budget,
            time_limit=time_limit,
            memory_limit=memory_limit,
            progress=progress,
        )
    width = max((len(entry.standing) for entry in result.levels.values()), default=0)
    for path, entry in result.levels.items():
        reason = f"  ({printable(entry.reason.removeprefix(f'{entry.standing}: '))})" if entry.reason else ""
        own_run = f"  Its policy's own run: {entry.own_run}" if entry.own_run else ""
        print_line(f"{entry.standing:{max(width, 13)}}  {shown(path)}{reason}{own_run}")
    print_faults(result.faults)
    if summary:
        write_atomic(summary.resolve(), result.markdown())
    for meaning in result.meanings():
        say(meaning)
    _finish(
        f"Looked at {_counted(len(result.levels), 'new or changed card' if base else 'card')}", result.faults
    )


def _finish(done: str, faults: "list[Fault]") -> None:
    errors = sum(not fault.warning for fault in faults)
    warnings = f", {_counted(len(faults) - errors, 'warning')}" if len(faults) > errors else ""
    say(f"{done}: {_counted(errors, 'fault')}{warnings}.")
    if errors:
        raise typer.Exit(1)


def _counted(n: int, noun: str) -> str:
    return f"{n or 'no'} {noun}{'' if n == 1 else 's'}"
