"""Choosing among checkpoints, on episodes that no board reports."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hylo.catalogue.catalogue import BoardInfo
from hylo.catalogue.folder import BoardStatus
from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import public_agent, read_policy
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.core.errors import BadArgument, BadInput, RunFailed, listed
from hylo.core.plugins import Spec
from hylo.core.record import OUTCOMES, Record
from hylo.core.scorecard import SCHEMA, Scorecard
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.results.board import Board
from hylo.scoring.execution import Execution, open_pool
from hylo.scoring.run import Progress
from hylo.scoring.trial import Trial
from hylo.stats.pairs import Verdict
from hylo.stats.power import too_few_text

_RSI = ("search", "gate")  # how the names of those splits begin
_COUNTS = ("n_solved", "n_unscored", "success_mean", "success_ci95", "solved_steps_mean", "score_mean")
_FIGURES = ("policy", "rank", "rank_range", *_COUNTS, "privileged")

_log = logging.getLogger(__name__)


@process_restored()
def select(
    protocol: ProtocolLike,
    policies: Iterable[Any] | Mapping[str, Any],
    *,
    split: str | None = None,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Rank checkpoints on the validation split, without touching the held-out episodes or writing a file.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policies: two or more, each as `run_protocol` takes it. A mapping also gives them names.
        split: by default `validation`, or `search_val` for a protocol on the `rsi` splits.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and their total.

    Returns:
        What `hylo bench select` prints: the `best`, those `tied_with_best`, and all `rows`, best first.

    Raises:
        BadInput: if a policy cannot be loaded, or the split has held-out episodes.
        InfraFault: if a simulator or a server stays out of reach, which says nothing about any policy.
    """
    chosen = _on_split(load_protocol(protocol), split)
    named = _named(policies)
    job, keys = chosen.job(), chosen.episode_keys()
    cards = {}
    for place, (name, policy) in enumerate(named.items()):
        records: list[Record] = []
        # One at a time, since many checkpoints do not fit in memory together.
        with open_pool(execution or Execution(), chosen, job, policy, apart=True) as pool:
            trial = Trial(f"policy {name}", pool)
            for block in trial.play(job.tasks, job.seeds):
                records += block
                if progress:
                    progress(place * len(keys) + len(records), len(named) * len(keys))
        card = cards[Path(f"{place:09}")] = _card(chosen, name, policy, records, trial.loaded.privileged)
        _log.info("%s solved %d of %d.", printable(name), card.n_solved, len(keys))
    board = Board(cards, BoardInfo(chosen.board, BoardStatus.UNLISTED, chosen, keys, True, None))
    return {
        "protocol": chosen.name,
        "split": chosen.benchmark.split,
        "n_episodes": len(keys),
        **_ranking(board),
    }


def _on_split(protocol: Protocol, split: str | None) -> Protocol:
    def moved(split: str) -> Protocol:
        return protocol.model_copy(
            update={"benchmark": protocol.benchmark.model_copy(update={"split": split})}
        )

    own, rsi = protocol.benchmark.split, protocol.benchmark.params.get("protocol") == "rsi"
    split = split or ("search_val" if rsi else "validation")
    if split == "heldout":
        raise BadArgument("split heldout: choosing a checkpoint there makes its reported score too high")
    reported = set() if own == split else set(protocol.episode_keys())
    with suppress(BadInput):  # a benchmark need not have it
        reported.update(moved("heldout").episode_keys())
    chosen = protocol.on_rsi_split(split) if split.startswith(_RSI) else moved(split)
    way_out = "Choose on a protocol that keeps some episodes apart, and report on that one"
    try:
        keys = chosen.episode_keys()
    except BadInput as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"there is no {split} split to choose on ({cause}). {way_out}") from None
    if shared := [key for key in keys if key in reported]:
        raise BadInput(
            f"{protocol.name}: its {split} split has held-out episodes, such as {shared[0]}. Choosing a "
            f"checkpoint there makes its reported score too high. {way_out}"
        )
    return chosen


def _named(policies: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Each policy, read, by its name: the file or the type that it was given as, or else its spec."""
    if isinstance(policies, str | os.PathLike) or (isinstance(policies, Mapping) and "type" in policies):
        policies = [policies]
    if isinstance(policies, Mapping):
        pairs = [(str(name), read_policy(given)) for name, given in policies.items()]
    else:
        pairs = []
        for place, given in enumerate(policies, 1):
            policy = read_policy(given)
            if isinstance(given, os.PathLike) or (isinstance(given, str) and "{" not in given):
                pairs.append((str(given), policy))
            elif not isinstance(policy, Spec):
                pairs.append((f"{type(given).__name__} {place}", policy))
            else:
                pairs.append((json.dumps(public_agent(policy), ensure_ascii=False), policy))
    if len(pairs) < 2:
        raise BadArgument("policies: give two or more to choose from", "--policy")
    if twice := [name for name, times in Counter(name for name, _ in pairs).items() if times > 1]:
        raise BadArgument(f"policies: {listed(twice)} is given twice", "--policy")
    return dict(pairs)


def _card(protocol: Protocol, name: str, policy: Any, records: list[Record], privileged: bool) -> Scorecard:
    """Only for a board to rank, and never written. It is not validated, since a spec makes a long name."""
    evidence = {
        "steps": {record.key: record.steps for record in records},
        "scores": {record.key: record.score for record in records if record.score is not None},
        "privileged": privileged,
    }
    return Scorecard.model_construct(
        schema_version=SCHEMA,
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_digest=protocol.digest,
        policy=name,
        agent=public_agent(policy),
        metrics={},
        episodes={record.key: OUTCOMES[record.status] for record in records},
        code={"evidence": evidence},
    )


def _ranking(board: Board) -> dict[str, Any]:
    usable = [i for i, row in enumerate(board.rows) if row.ranked and row.n_unscored < row.n_episodes]
    if not usable:
        raise RunFailed(
            "There is no best: each policy is privileged, or had no episode that could be scored."
        )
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
    verdict = f"{rows[best]['policy']} is best, with {rows[best]['n_solved']} of {len(board.keys)} episodes."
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
    names = [rows[i]["policy"] for i in tied]
    return {"best": rows[best]["policy"], "tied_with_best": names, "verdict": verdict, "rows": rows}
