"""The gate: whether a candidate should replace a baseline, decided on episodes that no board reports."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, cast

from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import public_agent, read_policy
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.core.environment import Task
from hylo.core.errors import BadArgument, BadInput
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.results.compare.admission import CardLike, comparison_of
from hylo.results.episodes import Episodes, Rules
from hylo.results.metric import metric_of
from hylo.results.shapes import GatedComparison, GateResult
from hylo.scoring.execution import Execution
from hylo.scoring.gate_rule import LookOutcomes, decide
from hylo.scoring.session import Progress, Session, lean_job
from hylo.stats.significance import ALPHA

LOOKS, MAX_LOOKS = 3, 100

_Look = tuple[Sequence[Task], Sequence[int]]  # its tasks, and the seeds that each runs on

_log = logging.getLogger(__name__)


@process_restored()
def gate(
    protocol: ProtocolLike,
    policy: Any,
    baseline: Any,
    *,
    looks: int | None = None,
    alpha: float = ALPHA,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> GateResult:
    """Decide whether a policy beats a baseline, without touching the held-out episodes or writing a file.

    Args:
        protocol: a `Protocol`, a name that `list_protocols` gives, or a file's path.
        policy: the candidate: a spec (a type, JSON text, a mapping or a file), or an object with `act` or
            `act_batch`.
        baseline: the policy that it would replace, given in the same way.
        looks: the most rounds of fresh episodes to play; by default 3.
        alpha: the highest chance of promoting a candidate that is no better.
        execution: where the episodes are played. It never changes the result.
        progress: called with the number of episodes done, and the most that may be played.

    Returns:
        What `hylo bench gate` prints. Its `decision` is `promote`, `veto` or `reject`.

    Raises:
        BadInput: before anything runs, if an argument cannot be used.
        InfraFault: if a simulator or a server stays out of reach, which says nothing about either policy.
    """
    if not 0 < alpha <= 0.5:
        raise BadArgument(f"alpha must lie above 0 and at most at 0.5, not {alpha}")
    protocol = load_protocol(protocol)
    splits = _splits(protocol, looks)
    episodes = _episodes(protocol, splits)
    policies = {"candidate": read_policy(policy), "baseline": read_policy(baseline, "baseline")}
    job = lean_job(first := protocol.on_rsi_split(splits[0]))
    with ExitStack() as stack:
        # Both are loaded first and only once: a faulty baseline must not show after the candidate's hours.
        sides = [
            stack.enter_context(Session(first, job, given, execution, name=name, apart=True))
            for name, given in policies.items()
        ]
        for side in sides:
            side.refuse_guesses(job.seeds)
        result = decide(_rounds(sides, episodes, progress), len(splits), alpha, metric_of(protocol))
    result["looks"] = [{"split": splits[i]} | look for i, look in enumerate(result["looks"])]
    result["warnings"] += [
        f"the {side.name} reads the simulator's hidden state" for side in sides if side.loaded.privileged
    ]
    _warn(result)
    specs = {name: public_agent(one) for name, one in policies.items()}
    return cast(GateResult, result | {"protocol": protocol.name} | specs)


def gate_cards(candidate: CardLike, baseline: CardLike, *, across_timing: bool = False) -> GatedComparison:
    """Apply one look of the gate, and its vetoes, to two cards.

    Args:
        candidate: the card that may be better, as a `Scorecard` or a path.
        baseline: the card to beat.
        across_timing: also admit two protocols that differ only in name, version and timing.

    Returns:
        The gate's decision, together with what `compare` returns.
    """
    pair = comparison_of(candidate, baseline, across_timing)
    protocol = pair.protocol
    if "perturb" in pair.differs:
        raise BadInput(
            "the gate needs both cards under the same perturbations; compare them without the gate"
        )
    for card in pair.cards:
        if not card.paired:
            raise BadInput(
                f"the starts of {printable(card.policy)} are unknown, and the gate needs paired episodes; "
                "compare them without the gate"
            )
    first, second = (
        LookOutcomes.of(row, row.card.metrics.get("safety_interventions_mean"))
        for row in (pair.first, pair.second)
    )
    result = decide([(first, second)], 1, ALPHA, pair.metric)
    if protocol is None or protocol.benchmark.split == "heldout":
        result["warnings"].append(
            f"these cards {'are' if protocol else 'may be'} on a held-out split. Choosing a policy there "
            "makes its reported score too high. `hylo bench gate` chooses on other episodes"
        )
    _warn(result)
    return cast(GatedComparison, result | pair.as_json())


def _warn(result: dict[str, Any]) -> None:
    for warning in result["warnings"]:
        _log.warning("%s.", printable(warning))


def _splits(protocol: Protocol, looks: int | None) -> list[str]:
    if looks is not None and not 1 <= looks <= MAX_LOOKS:
        raise BadArgument(f"looks must lie between 1 and {MAX_LOOKS}, not {looks}")
    if traits_of("benchmark", protocol.benchmark.type).stored_starts:
        if looks not in (None, 1):
            _log.warning(
                "%s gets one look, not %d: further looks would repeat its stored starts.",
                protocol.name,
                looks,
            )
        looks = 1
    return ["gate", *(f"gate_r{k}" for k in range(1, looks or LOOKS))]


def _episodes(protocol: Protocol, splits: Sequence[str]) -> list[_Look]:
    """The tasks and seeds of each look. A seed that came twice would be counted as fresh evidence."""
    own = set(protocol.episodes()[1])
    owners: dict[int, str] = {}
    with suppress(BadInput):  # a benchmark need not have it
        owners = dict.fromkeys(protocol.on_rsi_split("heldout").episodes()[1], "heldout")
    found: list[_Look] = []
    for split in splits:
        try:
            tasks, seeds = protocol.on_rsi_split(split).episodes()
            for seed in seeds:
                if owners.setdefault(seed, split) != split:
                    raise BadInput(f"its splits {owners[seed]!r} and {split!r} share the seed {seed}")
        except BadInput as error:
            way_out = f"Pass --looks {len(found)}" if found else "`compare --gate` judges two cards instead"
            raise BadInput(
                f"the gate needs the benchmark {protocol.benchmark.type} to have a split {split!r} of its "
                f"own under `params.protocol: rsi`, but {str(error).rstrip('.')}. {way_out}"
            ) from None
        found.append((tasks, seeds))
    if protocol.benchmark.split == "heldout" and any(own.intersection(seeds) for _, seeds in found):
        _log.warning(
            "%s also scores the gate's episodes, so report the winner on a protocol that leaves them out.",
            printable(protocol.name),
        )
    return found


def _rounds(
    sides: Sequence[Session],
    episodes: Sequence[_Look],
    progress: Progress | None,
) -> Iterator[tuple[LookOutcomes, LookOutcomes]]:
    done, most = 0, 2 * sum(len(tasks) * len(seeds) for tasks, seeds in episodes)
    for tasks, seeds in episodes:
        results = []
        for side in sides:
            records: list[Record] = []
            for played in side.play(tasks, seeds):
                records += played.records
                done += len(played.records)
                if progress:
                    progress(done, most)
            rules = Rules([record.key for record in sorted(records)])
            results.append(LookOutcomes.of(Episodes.played(records, rules)))
        yield results[0], results[1]
