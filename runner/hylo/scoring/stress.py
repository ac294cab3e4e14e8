"""Scoring a policy on a protocol, its stress axes and its probes, with workers that start once."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from hylo.catalogue.guesses import refuse_guesses
from hylo.catalogue.names import load_protocol
from hylo.catalogue.policy_spec import read_policy, without_runtime
from hylo.catalogue.protocol import ProtocolLike
from hylo.catalogue.variants import is_probe
from hylo.core.errors import BadInput, RunFailed, listed
from hylo.core.plugins import OUR_DISTRIBUTION, Spec
from hylo.core.record import Record
from hylo.core.scorecard import Scorecard
from hylo.core.served import served_model
from hylo.core.text import printable
from hylo.engine.caller import process_restored
from hylo.engine.endings import PROCESS_DIED, ending_of
from hylo.engine.job import Job
from hylo.engine.runner import LoadReport
from hylo.results.stress_report import StressReport, stress_report
from hylo.scoring.execution import Execution, with_workers
from hylo.scoring.run import (
    Request,
    check_request,
    check_same_policy,
    completed_run,
    finish_shard,
    manifest_of,
    write_card,
)
from hylo.scoring.session import Progress, Session
from hylo.scoring.stress_parts import Part, stress_parts
from hylo.store.cards import make_card, method_fields, stored_card
from hylo.store.runfolder import SAMPLES, Manifest, RunFolder
from hylo.store.samples import read_samples

_UNLIKE_ON_RESUME = "Playing %s again: the policy no longer gives the actions that it gave there."
_UNLIKE = (
    "Playing %s again, since the policy is not seen to repeat those cards. If it is unchanged and only "
    "samples, --resume keeps them."
)

T = TypeVar("T")

_log = logging.getLogger(__name__)


@process_restored()
def stress(
    protocol: ProtocolLike,
    policy: Any,
    name: str,
    out: str | os.PathLike[str] = ".",
    *,
    axes: Sequence[str] = (),
    split: str | None = None,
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
        split: as for `run_protocol`.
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
    parts = stress_parts(load_protocol(protocol), [axes] if isinstance(axes, str) else axes, split)
    labels = method_fields(method, training_seed)
    request = Request(parts[0].protocol, read_policy(policy), name, Path(out), None, notes, labels, resume)
    return report_of(play_parts(parts, request, with_workers(execution, workers), progress, again))


def report_of(cards: Sequence[tuple[Part, Scorecard]]) -> StressReport:
    (base, clean), *variants = cards
    axes, probes = (
        {part.label: card for part, card in variants if is_probe(part.protocol, base.protocol) == wanted}
        for wanted in (False, True)
    )
    return stress_report(clean, axes, probes)


def play_parts(
    parts: Sequence[Part], request: Request, execution: Execution, progress: Progress | None, again: bool
) -> list[tuple[Part, Scorecard]]:
    """Each part that applies, with its card."""
    with _prepared(parts, request, execution, again) as (scorer, parts, cards):
        if (clean := cards.get("")) and clean.method and not request.labels:  # all cards of a row need them
            request = request._replace(labels=method_fields(clean.method.id, clean.method.training_seed))
        todo = [part for part in parts if part.label not in cards]
        cards |= scorer.play(request, todo, progress, lambda part, run: _card_of(part, run, request.out))
    return [(part, cards[part.label]) for part in parts]


def play_shards(
    parts: Sequence[Part], request: Request, execution: Execution, progress: Progress | None, again: bool
) -> list[tuple[Part, Path]]:
    """Each part that applies, with the run folder of the request's shard of it."""
    with _prepared(parts, request, execution, again) as (scorer, parts, _):
        run_dirs = scorer.play(request, parts, progress, lambda _, run: finish_shard(run))
    return [(part, run_dirs[part.label]) for part in parts]


def _card_of(part: Part, run: RunFolder, out: Path) -> Scorecard:
    try:
        return write_card(run, out)[0]
    except RunFailed as failure:
        if not part.label:
            raise
        # A policy that crashes without an input has told us something, and the other parts still can.
        _log.warning("%s: %s", printable(part.protocol.name), failure)
        return make_card(run.manifest, run.records(), run.path.relative_to(out).as_posix())


@contextmanager
def _prepared(
    parts: Sequence[Part], request: Request, execution: Execution, again: bool
) -> Iterator[tuple["_PartScorer", list[Part], dict[str, Scorecard]]]:
    keeps = (request.resume or not again) and isinstance(request.policy, Spec)
    for part in parts:
        check_request(request._replace(protocol=part.protocol, resume=False))
    jobs = {part.label: part.protocol.job() for part in parts}
    with Session(parts[0].protocol, jobs[""], request.policy, execution, fingerprinted=True) as session:
        scorer = _PartScorer(session, jobs, keeps)
        yield scorer, *scorer.prepare(request, parts)
        session.report_time()


class _PartScorer:
    """Gives each part a card: an earlier one if it `keeps` those and it still holds, or else a new one."""

    def __init__(self, session: Session, jobs: Mapping[str, Job], keeps: bool) -> None:
        self._session, self._jobs, self._keeps = session, jobs, keeps
        self._first: Manifest | None = None

    def prepare(self, request: Request, parts: Sequence[Part]) -> tuple[list[Part], dict[str, Scorecard]]:
        """The parts that apply, and the cards to keep. The others are set up, so that a fault shows now."""
        kept, unlike, left_out = {}, [], []
        # Every shard must play the same parts, whichever cards its machine has.
        base, keeps_cards = self._session.loaded, self._keeps and not request.shard
        for part in parts:
            job = self._jobs[part.label]
            try:
                # Our own perturbations add nothing to what was loaded, so a kept card needs no set-up.
                loaded = self._set_up(part) if job.own_perturbations else base
                if card := keeps_cards and _stored_card(request.out, self._manifest(request, part, loaded)):
                    endings = (card.evidence.endings or {}).values()
                    if self._still_holds(request.out / str(card.run_dir), endings, request.resume):
                        kept[part.label] = card
                    else:
                        unlike.append(part.label)
                if part.label not in kept:
                    self._set_up(part)
            except BadInput:
                if not part.optional:
                    raise
                left_out.append(part.label)
                self._set_up(parts[0])
            else:
                refuse_guesses(part.protocol, job.seeds, loaded)
        for labels, text in (
            (left_out, "Left out, since the policy has no such input here: %s."),
            (kept, "Keeping this policy's cards for %s. --again would play them again."),
            (unlike, _UNLIKE_ON_RESUME if request.resume else _UNLIKE),
        ):
            if labels:
                _log.info(text, printable(listed((label or "clean" for label in labels), 20)))
        return [part for part in parts if part.label not in left_out], kept

    def play(
        self,
        request: Request,
        parts: Sequence[Part],
        progress: Progress | None,
        finish: Callable[[Part, RunFolder], T],
    ) -> dict[str, T]:
        """By label, what `finish` makes of each part's run once all its blocks are on disk."""
        found = {}
        for place, part in enumerate(parts):
            _log.info("%s (%d of %d)", printable(part.protocol.name), place + 1, len(parts))

            def report(done: int, total: int, place: int = place) -> None:
                if progress:
                    progress(place * total + done, len(parts) * total)

            manifest = self._manifest(request, part, self._set_up(part))
            with completed_run(
                self._session, manifest, request.out, self._goes_on(request, manifest), report
            ) as run:
                found[part.label] = finish(part, run)
        return found

    def _goes_on(self, request: Request, manifest: Manifest) -> bool:
        earlier = RunFolder.latest(request.out, manifest) if self._keeps else None
        return (
            earlier is not None
            and not earlier.manifest.differences(manifest)
            and _same_tool(earlier.manifest.code, manifest)
            and self._still_holds(earlier.path, map(ending_of, _whole_records(earlier)), request.resume)
        )

    def _still_holds(self, run_dir: Path, endings: Iterable[str | None], resume: bool) -> bool:
        """Whether that run's episodes are what the policy would play now."""
        if not resume and PROCESS_DIED in endings:  # which may not happen again
            return False
        if not self._session.loaded.opaque:
            return True
        samples = read_samples(run_dir / SAMPLES)
        return not self._session.contradicts(samples) if resume else self._session.repeats(samples)

    def _set_up(self, part: Part) -> LoadReport:
        if self._session.job is not (job := self._jobs[part.label]):
            self._session.switch(part.protocol, job)
        return self._session.loaded

    def _manifest(self, request: Request, part: Part, loaded: LoadReport) -> Manifest:
        manifest = manifest_of(request._replace(protocol=part.protocol), self._session, loaded)
        self._first = self._first or manifest
        check_same_policy(self._first, manifest)
        return manifest


def _whole_records(run: RunFolder) -> Iterator[Record]:
    for number in run.numbers:
        with suppress(BadInput):  # a damaged block is played again
            yield from run.block_records(number)


def _stored_card(out: Path, manifest: Manifest) -> Scorecard | None:
    board = manifest.protocol["name"], manifest.protocol["version"], manifest.protocol_digest
    found = stored_card(out / "scorecards", board, manifest.policy)
    return found[0] if found and _is_of(found[0], manifest) else None


def _is_of(card: Scorecard, manifest: Manifest) -> bool:
    """Whether all that the card says of its run holds for this one."""
    code, packages = manifest.code, card.code.get("packages")
    return (
        without_runtime(card.agent) == without_runtime(manifest.card_agent or manifest.agent)
        and (card.evidence.artifacts, card.code.get("sources")) == (manifest.artifacts, code["sources"])
        and (packages, card.code.get("behaviour")) == (code["packages"], code.get("behaviour"))
        and served_model(card.code.get("server")) == served_model(code.get("server"))
        and code.get("method") in (None, card.code.get("method"))
        and manifest.notes in (None, card.notes)
        and len(card.episodes) == len(manifest.tasks) * len(manifest.seeds)
        and "infra_invalid" not in card.evidence.status.values()
    )


def _same_tool(code: dict[str, Any], manifest: Manifest) -> bool:
    """A difference between two versions of ours must not pass for a drop."""
    return bool(
        code.get("packages", {}).get(OUR_DISTRIBUTION) == manifest.code["packages"].get(OUR_DISTRIBUTION)
    )
