"""Choosing among checkpoints, on episodes that no board reports."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Any, TypedDict

from hylo.catalogue.catalogue import BoardInfo
from hylo.catalogue.folder import BoardStatus
from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import public_agent
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.catalogue.variants import is_probe
from hylo.core.environment import episode_key
from hylo.core.errors import RunFailed, listed
from hylo.core.record import OUTCOMES, Record
from hylo.core.scorecard import SCHEMA, Scorecard
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.engine.job import Job
from hylo.results.board import PROBE, Board
from hylo.results.figures import figure_format
from hylo.results.leaderboard import score_text
from hylo.results.scale import SCORE
from hylo.scoring.checkpoints import Loader, Policies, named_checkpoints
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.select_plot import draw
from hylo.scoring.session import Progress, Session, lean_job
from hylo.scoring.splits import practice_split
from hylo.stats.pairs import Verdict
from hylo.stats.power import too_few_text

_COUNTS = ("n_solved", "n_unscored", "success_mean", "success_ci95", "solved_steps_mean", "score_mean")
_FIGURES = ("policy", "rank", "rank_range", *_COUNTS, "score_ci95", "privileged")

_log = logging.getLogger(__name__)


class Selection(TypedDict):
    """What `hylo bench select` prints. `rows` has each one's figures and spec (`agent`), best first."""

    protocol: str
    split: str
    n_episodes: int
    best: str
    tied_with_best: list[str]
    verdict: str
    rows: list[dict[str, Any]]


@process_restored()
def select(
    protocol: ProtocolLike,
    policies: Policies,
    *,
    loader: Loader | None = None,
    split: str | None = None,
    episodes: int | None = None,
    plot: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Rank checkpoints on the validation split, without touching the held-out episodes or writing a card.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policies: two or more, each as `run_protocol` takes it, or a pattern of files such as `ckpt/*.pt`. A
            mapping also gives them names.
        loader: a function from a checkpoint's path to its policy, or its name, such as `policy.py:load`.
        split: by default `validation`, or `search_val` for a protocol on the `rsi` splits.
        episodes: play the first so many seeds of each task; by default all of the split's.
        plot: a PDF, SVG or PNG file, for a figure of the checkpoints' results with their intervals.
        workers: how many processes play episodes; short for `Execution(workers=...)`.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total.

    Returns:
        What `hylo bench select` prints: the `best`, those `tied_with_best`, and all `rows`, best first.

    Raises:
        BadInput: if a policy cannot be loaded, or the split has held-out episodes.
        InfraFault: if a simulator or a server stays out of reach, which says nothing about any policy.
    """
    chosen, seeds = practice_split(load_protocol(protocol), split or "validation", episodes)
    if plot is not None:
        figure_format(plot)
    named, job = named_checkpoints(policies, loader), lean_job(chosen, seeds)
    keys = [episode_key(task.id, seed) for task in job.tasks for seed in seeds]
    cards = {}
    with ExitStack() as stack:
        trials = _in_turn(stack, chosen, job, named, with_workers(execution, workers), loader is not None)
        for place, (name, agent, trial) in enumerate(trials):
            records: list[Record] = []
            for played in trial.play(job.tasks, seeds):
                records += played.records
                if progress:
                    progress(place * len(keys) + len(records), len(named) * len(keys))
            card = cards[Path(f"{place:09}")] = _card(chosen, name, agent, records, trial.loaded.privileged)
            _log.info("%s %s.", printable(name), _progress_text(card, chosen))
    board = Board(
        cards, BoardInfo(chosen.board, BoardStatus.UNLISTED, chosen, keys, True, None, is_probe(chosen))
    )
    result = _ranking(board, chosen)
    if plot is not None:
        rows = {row["policy"]: row for row in result["rows"]}
        title = f"{chosen.name}, {len(keys)} {result['split']} episodes"
        draw([rows[name] for name in named], result["best"], title, plot, board.scale)
    return result


def _in_turn(
    stack: ExitStack,
    protocol: Protocol,
    job: Job,
    named: Mapping[str, Callable[[], Any]],
    execution: Execution,
    same_code: bool,
) -> Iterator[tuple[str, dict[str, Any], Session]]:
    """One at a time, since many do not fit in memory together. Those of the `same_code` share processes."""
    trial = None
    for name, make in named.items():
        if trial and same_code:
            trial.unload()
            trial.load(f"policy {name}", policy := make())
        else:
            stack.close()
            policy = make()
            trial = stack.enter_context(
                Session(protocol, job, policy, execution, name=f"policy {name}", apart=True)
            )
        agent = public_agent(policy)
        del policy
        yield name, agent, trial


def _card(
    protocol: Protocol, name: str, agent: dict[str, Any], records: list[Record], privileged: bool
) -> Scorecard:
    """Only for a board to rank, and never written. It is not validated, since a spec makes a long name."""
    evidence = {
        "steps": {record.key: record.steps for record in records},
        "scores": {record.key: record.score for record in records if record.score is not None},
        "status": {record.key: record.status for record in records},
        "privileged": privileged,
    }
    return Scorecard.model_construct(
        schema_version=SCHEMA,
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_digest=protocol.digest,
        policy=name,
        agent=agent,
        metrics={},
        episodes={record.key: OUTCOMES[record.status] for record in records},
        code={"evidence": evidence},
    )


def _progress_text(card: Scorecard, protocol: Protocol) -> str:
    if protocol.rank_by == "score" and (scores := card.evidence.scores):
        return f"has a mean score of {score_text(fmean(scores.values()), len(scores), len(card.episodes))}"
    return f"solved {card.n_solved} of {len(card.episodes)}"


def _ranking(board: Board, protocol: Protocol) -> Selection:
    usable = [i for i, row in enumerate(board.rows) if row.ranked and row.n_unscored < row.n_episodes]
    if not usable:
        if board.rules.probe:
            raise RunFailed(f"There is no best. {PROBE}.")
        fault = (
            "an unscored or aborted episode" if board.scale.by_score else "no episode that could be scored"
        )
        raise RunFailed(f"There is no best: each policy is privileged, or had {fault}.")
    best = usable[0]
    tests = {i: board.matrix.pair(best, i) for i in usable[1:]}
    tied = [i for i, test in tests.items() if test.verdict is not Verdict.ESTABLISHED]
    rows = [
        {key: value for key, value in row.items() if key in _FIGURES}
        | {
            "p_two_sided": tests[i].p_two_sided if i in tests else None,
            "tied_with_best": i == best or i in tied,
            "agent": board.rows[i].card.agent,
        }
        for i, row in enumerate(board.as_json()["rows"])
    ]
    top = board.rows[best]
    result = (
        f"a mean score of {SCORE.figure(top.mean)} over" if board.scale.by_score else f"{top.n_solved} of"
    )
    verdict = f"{top.card.policy} is best, with {result} {len(board.keys)} episodes."
    if tied:
        verdict += f" It cannot be told from {listed(rows[i]['policy'] for i in tied)}"
        close = tests[tied[0]].verdict is Verdict.NOT_SEPARATED
        why = (
            too_few_text(tests[tied[0]], len(board.keys))
            if close
            else "its lead does not survive Holm's correction"
        )
        verdict += f": {why}."
    elif tests:
        verdict += " Its lead over each of the others is established."
    verdict += " The best of many looks better than it is, so report what `hylo bench run` gives for it."
    return {
        "protocol": protocol.name,
        "split": protocol.benchmark.split,
        "n_episodes": len(board.keys),
        "best": board.rows[best].card.policy,
        "tied_with_best": [board.rows[i].card.policy for i in tied],
        "verdict": verdict,
        "rows": rows,
    }
