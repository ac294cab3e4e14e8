"""Choosing among checkpoints, on episodes that no board reports."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, TypedDict

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import public_agent
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.catalogue.variants import is_probe
from hylo.core.environment import episode_key
from hylo.core.errors import RunFailed, listed
from hylo.core.record import Record
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.engine.job import Job
from hylo.results.board import PROBE
from hylo.results.episodes import Episodes, Rules
from hylo.results.figures import figure_format
from hylo.results.verdicts import limit
from hylo.scoring.checkpoints import Loader, Policies, named_checkpoints
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.select_plot import draw
from hylo.scoring.session import Progress, Session, lean_job
from hylo.scoring.splits import practice_split
from hylo.stats.ranking import Entry, Ranking

_FIGURES = ("success_mean", "success_ci95", "solved_steps_mean", "n_unscored", "n_solved", "score_mean")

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
    rules, runs, agents = Rules.of(chosen, keys, probe=is_probe(chosen)), {}, {}
    with ExitStack() as stack:
        same_code = loader is not None or all(name.endswith(".zip") for name in named)
        sessions = _in_turn(stack, chosen, job, named, with_workers(execution, workers), same_code)
        for place, (name, agent, session) in enumerate(sessions):
            records: list[Record] = []
            for played in session.play(job.tasks, seeds):
                records += played.records
                if progress:
                    progress(place * len(keys) + len(records), len(named) * len(keys))
            runs[name], agents[name] = Episodes.played(records, rules, session.loaded.privileged), agent
            _log.info("%s %s.", printable(name), _progress_text(runs[name]))
    result = _selection(chosen, runs, agents)
    if plot is not None:
        rows = {row["policy"]: row for row in result["rows"]}
        title = f"{chosen.name}, {len(keys)} {result['split']} episodes"
        draw([rows[name] for name in named], result["best"], title, plot, rules.metric)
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
    session = None
    for name, make in named.items():
        if session and same_code:
            session.unload()
            session.load(f"policy {name}", policy := make())
        else:
            stack.close()
            policy = make()
            session = stack.enter_context(
                Session(protocol, job, policy, execution, name=f"policy {name}", apart=True)
            )
        agent = public_agent(policy)
        del policy
        yield name, agent, session


def _progress_text(run: Episodes) -> str:
    if run.n_scores and not run.metric.binary:
        return f"has a mean score of {run.score_text}"
    return f"solved {run.n_solved} of {run.n_episodes}"


def _selection(protocol: Protocol, runs: Mapping[str, Episodes], agents: Mapping[str, Any]) -> Selection:
    names = sorted(runs, key=lambda name: (runs[name].order, name))
    ordered, rules = [runs[name] for name in names], runs[names[0]].rules
    if rules.probe:
        raise RunFailed(f"There is no best. {PROBE}.")
    ranking = Ranking([Entry(run.estimate, not run.evidence.privileged) for run in ordered])
    if not (usable := [i for i in ranking.ranked if ordered[i].n_unscored < len(rules.keys)]):
        fault = "no episode that could be scored" if rules.metric.binary else "an unscored or aborted episode"
        raise RunFailed(f"There is no best: each policy is privileged, or had {fault}.")
    best, *others = usable
    tests = {i: ranking.contrast(best, i) for i in others}
    tied = [i for i in others if not tests[i].established]
    rows = [
        {
            "policy": name,
            "rank": ranking.ranks[i],
            "rank_range": (span := ranking.rank_ranges[i]) and list(span),
        }
        | {key: value for key, value in run.as_json().items() if key in _FIGURES}
        | {"privileged": run.evidence.privileged, **run.interval_json()}
        | {
            "p_two_sided": tests[i].p_two_sided if i in tests else None,
            "tied_with_best": i == best or i in tied,
            "agent": agents[name],
        }
        for i, (name, run) in enumerate(zip(names, ordered, strict=True))
    ]
    top = ordered[best]
    result = f"{top.n_solved} of" if rules.metric.binary else f"a mean score of {top.score_text} over"
    verdict = f"{names[best]} is best, with {result} {len(rules.keys)} episodes."
    if tied:
        why = limit(tests[tied[0]], rules.metric) or "its lead does not survive Holm's correction"
        verdict += f" It cannot be told from {listed(names[i] for i in tied)}: {why}."
    elif others:
        verdict += " Its lead over each of the others is established."
    verdict += " The best of many looks better than it is, so report what `hylo bench run` gives for it."
    return {
        "protocol": protocol.name,
        "split": protocol.benchmark.split,
        "n_episodes": len(rules.keys),
        "best": names[best],
        "tied_with_best": [names[i] for i in tied],
        "verdict": verdict,
        "rows": rows,
    }
