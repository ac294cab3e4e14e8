"""Giving a protocol and its variants a card each, with workers that start once."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hylo.catalogue.guesses import refuse_guesses
from hylo.catalogue.policy_spec import without_runtime
from hylo.core.errors import BadInput, RunFailed, listed
from hylo.core.plugins import OUR_DISTRIBUTION, Spec
from hylo.core.record import Record
from hylo.core.scorecard import Scorecard
from hylo.core.served import served_model
from hylo.core.text import printable
from hylo.engine.endings import PROCESS_DIED, ending_of
from hylo.engine.job import Job
from hylo.engine.runner import LoadReport
from hylo.scoring.execution import Execution
from hylo.scoring.run import (
    Request,
    check_request,
    check_same_policy,
    completed_run,
    manifest_of,
    write_card,
)
from hylo.scoring.session import Progress, Session
from hylo.scoring.stress_parts import Part
from hylo.store.cards import clean_link, make_card, method_fields, stored_card
from hylo.store.runfolder import SAMPLES, Manifest, RunFolder
from hylo.store.samples import read_samples

_UNLIKE_ON_RESUME = "Playing %s again: the policy no longer gives the actions that it gave there."
_UNLIKE = (
    "Playing %s again, since the policy is not seen to repeat those cards. If it is unchanged and only "
    "samples, --resume keeps them."
)

_log = logging.getLogger(__name__)


@contextmanager
def part_scorer(
    parts: Sequence[Part], request: Request, execution: Execution, progress: Progress | None, again: bool
) -> Iterator["PartScorer"]:
    """Once all of `parts` are tried, so that a fault shows before any is played."""
    for part in parts:
        check_request(request._replace(protocol=part.protocol, resume=False))
    jobs = {part.label: part.protocol.job() for part in parts}
    with Session(parts[0].protocol, jobs[""], request.policy, execution, fingerprinted=True) as session:
        yield PartScorer(session, parts, jobs, request, progress, again)
        session.report_time()


class PartScorer:
    """Gives each part a card: an earlier one if that still holds, or else a new one.

    Its `parts` are those that apply. It takes any further variant of their base too.
    """

    def __init__(
        self,
        session: Session,
        parts: Sequence[Part],
        jobs: dict[str, Job],
        request: Request,
        progress: Progress | None,
        again: bool,
    ) -> None:
        self._session, self._jobs, self._request, self._progress = session, jobs, request, progress
        self._keeps = (request.resume or not again) and isinstance(request.policy, Spec)
        self._base, self._loaded = parts[0], session.loaded
        self._first: Manifest | None = None
        self._kept: dict[str, Scorecard | None] = {}
        self._unlike: list[str] = []
        self.cards: list[tuple[Part, Scorecard]] = []  # that were asked for
        self.parts = [part for part in parts if self._applies(part)]
        kept = [label for label, card in self._kept.items() if card]
        for labels, text in (
            (
                [part.label.partition("=")[0] for part in parts if part not in self.parts],
                "Left out, as they cannot act here: %s. --axis NAME says why.",
            ),
            (kept, "Keeping this policy's cards for %s. --again would play them again."),
            (self._unlike, _UNLIKE_ON_RESUME if request.resume else _UNLIKE),
        ):
            if labels:
                _log.info(text, printable(listed((label or "clean" for label in labels), 20)))
        if (
            (clean := self._kept.get("")) and clean.method and not request.labels
        ):  # all cards of a row need them
            self._request = request._replace(
                labels=method_fields(clean.method.id, clean.method.training_seed)
            )
        self.expected = len(self.parts) - len(kept)  # runs, for the progress bar
        self._n_played = 0

    def card(self, part: Part) -> Scorecard:
        """The base's must be asked for first."""
        card, link = self._kept_card(part), None
        if self.cards and self._loaded.opaque:
            link = clean_link(self.cards[0][1])
        if not card or (link and card.code.get("clean", link) != link):
            with self.played(part) as run:
                if link:
                    run.save_manifest(
                        run.manifest.model_copy(update={"code": run.manifest.code | {"clean": link}})
                    )
                card = self._kept[part.label] = _card_of(part, run, self._request.out)
        self.cards.append((part, card))
        return card

    @contextmanager
    def played(self, part: Part) -> Iterator[RunFolder]:
        """The part's run, once all its blocks are on disk."""
        before, self._n_played = self._n_played, self._n_played + 1
        _log.info("Playing %s", printable(part.protocol.name))

        def report(done: int, total: int) -> None:
            if self._progress:
                self._progress(before * total + done, max(self.expected, self._n_played) * total)

        manifest = self._manifest(part, self._set_up(part))
        with completed_run(
            self._session, manifest, self._request.out, self._goes_on(manifest), report
        ) as run:
            yield run

    def _applies(self, part: Part) -> bool:
        try:
            loaded = self._loaded if self._kept_card(part) else self._set_up(part)
        except BadInput:
            if not part.optional:
                raise
            self._set_up(self._base)
            return False
        refuse_guesses(part.protocol, self._job(part).seeds, loaded)
        return True

    def _kept_card(self, part: Part) -> Scorecard | None:
        if part.label not in self._kept:
            request, found = self._request, None
            # Our own perturbations add nothing to what was loaded, so a kept card needs no set-up.
            loaded = self._set_up(part) if self._job(part).own_perturbations else self._loaded
            # Every shard must play the same parts, whichever cards its machine has.
            if (
                self._keeps
                and not request.shard
                and (card := _stored_card(request.out, self._manifest(part, loaded)))
            ):
                if self._still_holds(request.out / str(card.run_dir), (card.evidence.endings or {}).values()):
                    found = card
                else:
                    self._unlike.append(part.label)
            self._kept[part.label] = found
        return self._kept[part.label]

    def _job(self, part: Part) -> Job:
        if part.label not in self._jobs:
            check_request(self._request._replace(protocol=part.protocol, resume=False))
            self._jobs[part.label] = part.protocol.job()
        return self._jobs[part.label]

    def _goes_on(self, manifest: Manifest) -> bool:
        earlier = RunFolder.latest(self._request.out, manifest) if self._keeps else None
        return (
            earlier is not None
            and not earlier.manifest.differences(manifest)
            and _same_tool(earlier.manifest.code, manifest)
            and self._still_holds(earlier.path, map(ending_of, _whole_records(earlier)))
        )

    def _still_holds(self, run_dir: Path, endings: Iterable[str | None]) -> bool:
        """Whether that run's episodes are what the policy would play now."""
        if not (resume := self._request.resume) and PROCESS_DIED in endings:  # which may not happen again
            return False
        if not self._session.loaded.opaque:
            return True
        samples = read_samples(run_dir / SAMPLES)
        return not self._session.contradicts(samples) if resume else self._session.repeats(samples)

    def _set_up(self, part: Part) -> LoadReport:
        if self._session.job is not (job := self._job(part)):
            self._session.switch(part.protocol, job)
        return self._session.loaded

    def _manifest(self, part: Part, loaded: LoadReport) -> Manifest:
        manifest = manifest_of(self._request._replace(protocol=part.protocol), self._session, loaded)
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


def _card_of(part: Part, run: RunFolder, out: Path) -> Scorecard:
    try:
        return write_card(run, out)[0]
    except RunFailed as failure:
        if not part.label:
            raise
        # A policy that crashes without an input has told us something, and the other parts still can.
        _log.warning("%s: %s", printable(part.protocol.name), failure)
        return make_card(run.manifest, run.records(), run.path.relative_to(out).as_posix())
