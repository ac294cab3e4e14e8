"""Results go to stdout, and everything else to stderr."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hylo.core.errors import BadArgument, unknown
from hylo.core.text import percent, printable

if TYPE_CHECKING:
    from hylo.core.faults import Fault
    from hylo.core.scorecard import Scorecard

Folders = Annotated[
    list[Path] | None, typer.Argument(metavar="[DIR]...", help="Folders of cards.", show_default="scorecards")
]
Verified = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="What `verify --out` wrote: each card's trust. A card that failed gets no rank."
    ),
]


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def wants_json(format: str, other: str) -> bool:
    """For a command whose `--format` is `json` or one `other`."""
    if format not in ("json", other):
        raise BadArgument(f"format: {unknown('format', format, ('json', other))}")
    return format == "json"


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2), flush=True)


def card_summary(card: "Scorecard", path: Path) -> dict[str, Any]:
    from hylo.catalogue.protocol import Protocol
    from hylo.stats.intervals import success_ci95

    unscored = list(card.episodes.values()).count(None)
    success = {
        "success_mean": card.metrics["success_mean"],
        "success_ci95": card.success_ci95,
        "board_success_mean": card.n_solved / len(card.episodes),
        "board_success_ci95": success_ci95(card.n_solved, len(card.episodes)),
    }
    never_solved = _ranks_by_score(card) and not Protocol.model_validate(card.evidence.protocol).has_success
    return {
        "scorecard": str(path),
        **(dict.fromkeys(success) if never_solved else success),
        "n": len(card.episodes) - unscored,
        "n_unscored": unscored,
        **({"score_mean": card.metrics["score_mean"]} if card.evidence.scores else {}),
    }


def explain_unscored(card: "Scorecard") -> None:
    """`success_mean` leaves unscored episodes out, so it can be far above what a board will show."""
    outcomes = list(card.episodes.values())
    if _ranks_by_score(card):
        if lacking := outcomes.count(None) + list(card.evidence.status.values()).count("safety_abort"):
            say(f"{lacking} episode(s) are unscored or were aborted, so this card gets no rank by its score.")
    elif unscored := outcomes.count(None):
        score = f"{outcomes.count(1)}/{len(outcomes)} ({percent(outcomes.count(1) / len(outcomes))})"
        say(f"success_mean leaves out {unscored} unscored episode(s). On a board they are unsolved: {score}.")


def explain_episodes(card: "Scorecard", label: str = "") -> None:
    """How a card's failures divide, and how fast its policy was. `label` tells several cards apart."""
    from hylo.results.failures import card_failures

    if line := card_failures(card):
        say(printable(f"{label}{line}."))
    match card.code.get("policy_time"):
        case {"ms_per_call": float(ms), "batch_size": int(size)}:
            batch = f", for {size} episodes at once" if size > 1 else ""
            say(printable(f"{label}A call of the policy took {ms:g} ms{batch} (the median; self-reported)."))


def _ranks_by_score(card: "Scorecard") -> bool:
    return (card.evidence.protocol or {}).get("rank_by") == "score"


@contextmanager
def stdout_kept_clean() -> Iterator[None]:
    """Send to stderr what policies, simulators and workers print, so that stdout stays parseable."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """On a terminal, a bar with the time left, to be called with the count done and the total."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left",
    )
    # A slow simulator finishes less than one episode in Rich's default window of 30 s.
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task(printable(label), total=None, start=False)

        def update(done: int, total: int) -> None:
            if bar.tasks[0].started:
                bar.update(task, completed=done, total=total)
            else:  # what an earlier go finished says nothing about the speed
                bar.reset(task, completed=done, total=total)

        yield update


def print_faults(faults: "list[Fault]") -> None:
    for fault in faults:
        print_line(fault.annotation() if os.getenv("GITHUB_ACTIONS") == "true" else str(fault))


def print_line(line: str) -> None:
    # The Actions runner obeys its older command syntax anywhere in a line.
    print(line.replace("##[", "## ["))
