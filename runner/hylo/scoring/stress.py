"""Scoring a policy on a protocol, its stress axes and its probes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy
from hylo.catalogue.protocol import ProtocolLike
from hylo.catalogue.variants import is_probe
from hylo.core.scorecard import Scorecard
from hylo.engine.caller import process_restored
from hylo.results.limits import Limit
from hylo.results.stress_report import StressReport, stress_report
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.part_scorer import part_scorer
from hylo.scoring.run import (
    Request,
    finish_shard,
)
from hylo.scoring.search import play_searches
from hylo.scoring.session import Progress
from hylo.scoring.splits import own_board_on
from hylo.scoring.stress_parts import Part, stress_parts
from hylo.store.cards import method_fields

_USUAL_LEVELS = 5  # of a search


@process_restored()
def stress(
    protocol: ProtocolLike,
    policy: Any,
    name: str,
    out: str | os.PathLike[str] = ".",
    *,
    axes: Sequence[str] = (),
    search: bool = False,
    split: str | None = None,
    episodes: int | None = None,
    tasks: Sequence[str] = (),
    workers: int | None = None,
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
    again: bool = False,
    resume: bool = False,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> StressReport:
    """Find which disturbances hurt a policy, and which inputs it needs. Each gets a scorecard of its own.

    It keeps what `out` has under this name if the policy still gives those actions, so it goes on where it
    was stopped.

    Args:
        protocol: the base: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policy: a spec (a type, JSON text, a mapping or a file), or an object with `act` or `act_batch`. For
            an object, all is played each time.
        name: the policy's name on the boards.
        out: the folder that gets `runs/` and `scorecards/`.
        axes: play only these axes and probes. Each is a name such as `delay`, or a variant's own file.
        search: find each axis's breaking point, in place of playing its three levels.
        split: as for `run_protocol`.
        episodes: as for `run_protocol`.
        tasks: as for `run_protocol`.
        workers: how many processes play episodes; short for `Execution(workers=...)`.
        notes: text for the cards.
        method: the recipe that this checkpoint comes from. Tables give a method one row.
        training_seed: which of the method's training runs made this checkpoint.
        again: play everything.
        resume: also keep the earlier work of a policy that does not repeat itself, such as one that samples.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total.

    Returns:
        The report that `hylo bench stress` prints.

    Raises:
        BadInput: before anything runs, if an argument or a perturbation cannot be used.
    """
    moved = own_board_on(base := load_protocol(protocol), split, episodes, tasks)
    parts = stress_parts(base, moved, [axes] if isinstance(axes, str) else axes, search)
    labels = method_fields(method, training_seed)
    request = Request(parts[0].protocol, read_policy(policy), name, Path(out), None, notes, labels, resume)
    return play_parts(parts, request, with_workers(execution, workers), progress, again, search).report


class Findings(NamedTuple):
    """`cards` are all that were asked for, the clean one first."""

    report: StressReport
    cards: list[tuple[Part, Scorecard]]
    limits: list[Limit]


def play_parts(
    parts: Sequence[Part],
    request: Request,
    execution: Execution,
    progress: Progress | None,
    again: bool,
    search: bool,
) -> Findings:
    """With `search`, each axis is searched in place of being played at its three levels."""
    with part_scorer(parts, request, execution, progress, again) as scorer:
        base, *variants = scorer.parts
        probes = [part for part in variants if is_probe(part.protocol, base.protocol)]
        axes = [part for part in variants if part not in probes]
        if search and axes:
            scorer.expected += (_USUAL_LEVELS - 1) * len(axes)
            limits, axes = play_searches(scorer, base, axes), []
        else:
            limits = []
            scorer.card(base)
        on_axes, on_probes = ({part.label: scorer.card(part) for part in kind} for kind in (axes, probes))
        report = stress_report(scorer.cards[0][1], on_axes, on_probes, limits if search else None)
    counts = {part.label or "clean": list(card.episodes.values()).count(None) for part, card in scorer.cards}
    if any(counts.values()):  # of a search that gave up too
        report["unscored"] = {name: count for name, count in counts.items() if count}
    return Findings(report, scorer.cards, limits)


def play_shards(
    parts: Sequence[Part], request: Request, execution: Execution, progress: Progress | None, again: bool
) -> list[tuple[Part, Path]]:
    """Each part that applies, with the run folder of the request's shard of it."""
    found = []
    with part_scorer(parts, request, execution, progress, again) as scorer:
        for part in scorer.parts:
            with scorer.played(part) as run:
                found.append((part, finish_shard(run)))
    return found
