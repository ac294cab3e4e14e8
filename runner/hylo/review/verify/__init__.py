"""Playing the episodes of cards again, without running anything that a card names."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from hylo.catalogue.protocol import MAX_WORKERS
from hylo.catalogue.rerun import inner_traits, why_not_rerun
from hylo.catalogue.roots import find_root
from hylo.core.errors import BadArgument, BadInput
from hylo.core.faults import Fault, failed, shown
from hylo.core.refs import user_traceback
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import markdown, markdown_table, printable
from hylo.review.verify.cache import Cache
from hylo.review.verify.copies import Originals
from hylo.review.verify.judgement import Judgement
from hylo.review.verify.simulators import edited_simulators
from hylo.review.verify.verifier import Settings, Verifier
from hylo.store.models import model_path
from hylo.store.replay import replay_path
from hylo.store.report import Trust, content_hash, file_hash, meanings, write_report
from hylo.store.repository import Base
from hylo.store.tree import Paths, card_change, chosen, survey

LABEL = "accept-unverified"
MEMORY_GIB = 6.0
_MAX_ROWS = 200  # GitHub drops a summary of more than 1 MiB

_log = logging.getLogger(__name__)

Folder = str | os.PathLike[str]


@dataclass
class Verified:
    """With a base, `levels` holds only the cards that were added or changed."""

    levels: dict[Path, Trust] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    advice: dict[Path, str] = field(default_factory=dict)  # what a card's submitter could add, as Markdown

    @property
    def passed(self) -> bool:
        return not failed(self.faults)

    def meanings(self) -> list[str]:
        """What each standing that was given means."""
        return meanings(entry.standing for entry in self.levels.values())

    def markdown(self) -> str:
        head = ["Card", "Level", "Why", "Its policy's own run", "For a higher level"]
        failed_first = sorted(self.levels.items(), key=lambda item: item[1].status != "failed")
        rows = [
            [
                markdown(shown(path)),
                entry.standing,
                markdown(entry.reason),
                str(entry.own_run or ""),
                self.advice.get(path, ""),
            ]
            for path, entry in failed_first[:_MAX_ROWS]
        ]
        if not any(row[3] for row in rows):
            for row in (head, *rows):
                del row[3]
        parts = [
            f"## The verification {'passed' if self.passed else 'failed'}",
            markdown_table(head, rows) if rows else "There is no card to verify.",
            f"{more} more cards are not shown." if (more := len(self.levels) - len(rows)) else "",
            "\n".join(f"- {markdown(str(fault))}" for fault in self.faults[:100]),
            *self.meanings(),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


def verify(
    paths: Paths | None = None,
    *,
    base: str | None = None,
    out: Folder | None = None,
    cache: Folder | None = None,
    accept_unverified: bool = False,
    runtime: str | None = None,
    workers: int = 1,
    time_budget: float | None = None,
    time_limit: float | None = None,
    memory_limit: float = MEMORY_GIB,
    progress: Callable[[int, int], None] | None = None,
) -> Verified:
    """Play each card's episodes again, check the result, and give the card its trust level.

    Args:
        paths: cards, or folders of them; by default the repository's `scorecards/`.
        base: a git commit. Only cards that changed since then are played, under that commit's protocols. A
            new card that stays self-reported, or copies another's actions, is then a fault.
        out: a folder for the report that `build_site`, `leaderboard`, `table` and `check` take as `verified`.
        cache: the folder of earlier results; by default `~/.cache/hylo-bench/verify`.
        accept_unverified: with `base`, let self-reported cards and copies pass.
        runtime: keep to the cards whose protocol runs in this runtime.
        workers: how many processes play a card's episodes.
        time_budget: seconds after which no further block of episodes is started. The cache keeps every
            finished block, and cards that are left have the status `pending`. With 0, nothing is played.
        time_limit: seconds for each play of a card; by default it grows with the protocol's steps.
        memory_limit: GiB for one worker's simulator and policy together.
        progress: called with the number of a card's episodes done, and their total.

    Returns:
        A result with `passed`, `faults`, and each card's trust in `levels`. Its `standing` is the level,
        or `failed its check`, or `not yet checked`.
    """
    if time_budget is not None and not time_budget >= 0:
        raise BadArgument(f"time_budget must be 0 or more, not {time_budget}")
    for name, limit in (("time_limit", time_limit), ("memory_limit", memory_limit)):
        if limit is not None and not limit > 0:
            raise BadArgument(f"{name} must be above 0, not {limit}")
    if not 1 <= workers <= MAX_WORKERS:
        raise BadArgument(f"workers must lie between 1 and {MAX_WORKERS}, not {workers}")
    result, entries, files, motions, corrected, scenery = Verified(), {}, {}, {}, {}, dict[str, str]()
    with _opened(
        paths, base, cache, runtime, Settings(workers, time_budget, time_limit, memory_limit)
    ) as work:
        originals = work.base and Originals(work.base)
        for path, card, asked in work.cards(everything=out is not None):
            try:
                found = work.verifier.judgement(
                    path, card, (progress or (lambda *_: None)) if asked else None
                )
            except Exception as error:  # one card must not cost the others their report
                _log.warning("%s", "\n".join(map(printable, user_traceback(error).splitlines())))
                result.faults.append(Fault(path, f"verify broke off on this card, with {error!r:.200}"))
                found = Judgement(reason="not yet checked: its check broke off", unfinished=True)
            if found is None:
                continue
            if out is not None and (key := content_hash(path)):
                entries[key], files[file_hash(path)] = found.trust, key
                if found.corrected:
                    corrected[key] = work.scratch / f"{key}.card.json"
                    corrected[key].write_text(found.corrected, "utf-8")
                if found.motion:
                    motions[key] = work.scratch / f"{key}.json"
                    motions[key].write_text(found.motion)
                    scenery |= work.cache.scenery.of([found.motion])
            if asked:
                result.levels[path] = found.trust
                result.advice[path] = _advice(path, card, found)
                result.faults += [Fault(path, text) for text in found.faults]
                result.faults += [Fault(path, text, warning=True) for text in found.warnings]
                # A round's entries were judged when they joined the public board.
                if originals and not found.faults and card.board not in work.verifier.catalogue.round_boards:
                    result.faults += _faults_for_a_maintainer(path, card, found, originals, accept_unverified)
        if work.base:
            for path, text in edited_simulators(work.base, work.verifier, work.kept_boards):
                result.faults.append(_needs_label(path, text, accept_unverified))
        result.faults += work.faults
        result.levels = dict(sorted(result.levels.items()))
        if out is not None:
            write_report(Path(out), entries, motions, scenery, files, corrected)
    return result


def pending(
    paths: Paths | None = None,
    *,
    base: str | None = None,
    cache: Folder | None = None,
    runtime: str | None = None,
) -> list[Path]:
    """The cards that `verify` would have to play, since neither reading nor the cache settles them.

    Args:
        paths: cards, or folders of them; by default the repository's `scorecards/`.
        base: a git commit. Only cards that changed since then are played, under that commit's protocols.
        cache: the folder of earlier results; by default `~/.cache/hylo-bench/verify`.
        runtime: keep to the cards whose protocol runs in this runtime.
    """
    return sorted(pending_runtimes(paths, base, cache, runtime))


def pending_runtimes(
    paths: Paths | None, base: str | None, cache: Folder | None, runtime: str | None
) -> dict[Path, str | None]:
    """`pending`, with the runtime that each card's protocol needs."""
    with _opened(paths, base, cache, runtime, Settings()) as work:
        return {
            path: work.verifier.catalogue.board(card.board).protocol.runtime
            for path, card, _ in work.cards(everything=False)
            if work.verifier.judgement(path, card, None) is None
        }


def _advice(path: Path, card: Scorecard, found: Judgement) -> str:
    if found.level == "re-run" or found.faults or found.unfinished:
        return ""
    if card.evidence.chunks is None:
        return "Score the policy with `hylo bench run` on a protocol's board."
    if not replay_path(path).exists():
        return "Add its replay with `hylo bench submit`."
    if found.level == "self-reported" or not why_not_rerun(card.agent):
        return ""
    if not inner_traits(card.agent).model_file:
        return "Export the policy to ONNX, score that file, and submit it."
    model = model_path(card, path)
    return "" if model and model.exists() else "Add its model with `hylo bench submit`."


def _needs_label(path: Path, text: str, accepted: bool) -> Fault:
    way = (
        "A maintainer has accepted it"
        if accepted
        else f"A maintainer can accept it with the label {LABEL} (--{LABEL})"
    )
    return Fault(path, f"{text}. {way}", warning=accepted)


def _faults_for_a_maintainer(
    path: Path, card: Scorecard, found: Judgement, originals: Originals, accepted: bool
) -> Iterator[Fault]:
    if found.level == "self-reported":
        yield _needs_label(
            path, found.reason if found.unfinished else f"self-reported: {found.reason}", accepted
        )
    if original := originals.of(path, card, found):
        yield _needs_label(path, f"policy: its actions are a copy of those of {original}", accepted)
    elif former := originals.former_name(path, card):
        yield Fault(path, f"policy: this renames {former}. Make sure that its owner agrees", warning=True)


@dataclass
class _Work:
    verifier: Verifier
    cache: Cache
    base: Base | None
    scratch: Path
    files: list[Path]
    runtime: str | None
    faults: list[Fault]  # of files that are no readable cards
    kept_boards: list[BoardId] = field(default_factory=list)  # those with a card that the base has too

    def cards(self, everything: bool) -> Iterator[tuple[Path, Scorecard, bool]]:
        """Each card, and whether it is to be run. `everything` adds those that the base has too.

        They come board by board, the quickest first, so that a budget serves as many as it can.
        """
        boards: dict[BoardId, list[tuple[Path, bool]]] = defaultdict(list)
        for path in self.files:
            asked = self.base is None or card_change(self.base, path) is not None
            try:
                card = Scorecard.load(path)
            except BadInput as error:
                if asked:
                    self.faults.append(Fault.of(path, error))
                continue
            if self.base and (model := model_path(card, path)):
                asked = asked or self.base.change(model) is not None
            boards[card.board].append((path, asked))
        known = {board: entry for board in boards if (entry := self.verifier.catalogue.kept(board))}
        if self.runtime is not None:
            boards = {
                b: cards
                for b, cards in boards.items()
                if b in known and known[b].protocol.runtime == self.runtime
            }
        self.kept_boards = [board for board, cards in boards.items() if not all(asked for _, asked in cards)]

        def cost(board: BoardId) -> tuple[bool, int]:
            entry = known.get(board)
            return (
                (bool(entry.protocol.runtime), sum(entry.episodes.limits.values())) if entry else (False, 0)
            )

        for board in sorted(boards, key=cost):
            for path, asked in boards[board]:
                if asked or everything:
                    yield path, Scorecard.load(path), asked


@contextmanager
def _opened(
    paths: Paths | None, ref: str | None, cache: Folder | None, runtime: str | None, settings: Settings
) -> Iterator[_Work]:
    # Unlike `check`, never the repository that holds the cards: its protocols could name any code.
    root = find_root()
    files, faults = survey(chosen(paths, root))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="hylo-verify-")))
        base = None if ref is None else stack.enter_context(Base(root, ref))
        store = Cache(None if cache is None else Path(cache), proposed=base is not None)
        verifier = stack.enter_context(closing(Verifier(root, base, scratch, store, settings)))
        yield _Work(verifier, store, base, scratch, files, runtime, faults)
        store.prune()
