"""Playing the episodes of cards again, without running anything that a card names."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hylo.catalogue.roots import find_root
from hylo.core.errors import BadArgument, BadInput
from hylo.core.faults import Fault, failed, shown
from hylo.core.scorecard import Scorecard
from hylo.core.text import markdown, markdown_table
from hylo.review.verify.cache import Cache
from hylo.review.verify.copies import Originals
from hylo.review.verify.judge import Judgement
from hylo.review.verify.session import Session
from hylo.store.report import MEANINGS, Trust, content_hash, write_report
from hylo.store.repository import Base
from hylo.store.tree import Paths, card_change, chosen, survey

LABEL = "accept-unverified"
MEMORY_GIB = 6.0

Folder = str | os.PathLike[str]


@dataclass
class Verified:
    """With a base, `levels` holds only the cards that were added or changed."""

    levels: dict[Path, Trust] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not failed(self.faults)

    def meanings(self) -> list[str]:
        """What each level that was given shows."""
        given = {entry.level for entry in self.levels.values()}
        return [f"{level}: {meaning}" for level, meaning in MEANINGS.items() if level in given]

    def markdown(self) -> str:
        rows = [
            [markdown(shown(path)), entry.level, markdown(entry.reason)]
            for path, entry in list(self.levels.items())[:200]
        ]
        parts = [
            f"## The verification {'passed' if self.passed else 'failed'}",
            markdown_table(["Card", "Level", "Why"], rows) if rows else "There is no card to verify.",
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
    time_limit: float | None = None,
    memory_limit: float = MEMORY_GIB,
    progress: Callable[[int, int], None] | None = None,
) -> Verified:
    """Play each card's episodes again, check the result, and give the card its trust level.

    Args:
        paths: cards, or folders of them; by default the repository's `scorecards/`.
        base: a git commit. Only cards that changed since then are played, under that commit's protocols. A
            new card that stays self-reported, or copies another's actions, is then a fault.
        out: a folder for the report that `build_site` takes as `verified`.
        cache: the folder of earlier results; by default `~/.cache/hylo-bench/verify`.
        accept_unverified: with `base`, let self-reported cards and copies pass.
        runtime: keep to the cards whose protocol runs in this runtime.
        time_limit: seconds for each play of a card; by default it grows with the protocol's steps.
        memory_limit: GiB for the simulator and the policy together.
        progress: called with the number of a card's episodes done, and their total.

    Returns:
        A result with `passed`, `faults`, and each card's `levels`.
    """
    for name, limit in (("time_limit", time_limit), ("memory_limit", memory_limit)):
        if limit is not None and not limit > 0:
            raise BadArgument(f"{name} must be above 0, not {limit}")
    result, entries, motions = Verified(), {}, {}
    with _opened(paths, base, cache, runtime, time_limit, memory_limit) as work:
        originals = work.base and Originals(work.base)
        for path, card, asked in work.cards(everything=out is not None):
            found = work.session.judgement(path, card, (progress or (lambda *_: None)) if asked else None)
            if found is None:
                continue
            entry = Trust(level=found.level, reason=found.reason)
            if out is not None and (key := content_hash(path)):
                entries[key] = entry
                if found.motion:
                    motions[key] = work.scratch / f"{key}.json"
                    motions[key].write_text(found.motion)
            if asked:
                result.levels[path] = entry
                result.faults += [Fault(path, text) for text in found.faults]
                result.faults += [Fault(path, text, warning=True) for text in found.warnings]
                if originals and not found.faults:
                    result.faults += _held_back(
                        path, found, originals.of(path, card, found.chunks), accept_unverified
                    )
        result.faults += work.faults
        if out is not None:
            write_report(Path(out), entries, motions)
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
    with _opened(paths, base, cache, runtime, None, MEMORY_GIB) as work:
        cards = work.cards(everything=False)
        return [path for path, card, _ in cards if work.session.judgement(path, card, None) is None]


def _held_back(path: Path, found: Judgement, original: str | None, accepted: bool) -> Iterator[Fault]:
    way = (
        "A maintainer has accepted it"
        if accepted
        else f"A maintainer can accept it with the label {LABEL} (--{LABEL})"
    )
    if found.level == "self-reported":
        yield Fault(path, f"self-reported: {found.reason}. {way}", warning=accepted)
    if original is not None:
        yield Fault(path, f"policy: its actions are a copy of those of {original}. {way}", warning=accepted)


class _Work(NamedTuple):
    session: Session
    base: Base | None
    scratch: Path
    files: list[Path]
    runtime: str | None
    faults: list[Fault]  # of files that are no readable cards

    def cards(self, everything: bool) -> Iterator[tuple[Path, Scorecard, bool]]:
        """Each card, and whether it is to be run. `everything` adds those that the base has too."""
        for path in self.files:
            asked = self.base is None or card_change(self.base, path) is not None
            if not (asked or everything):
                continue
            try:
                card = Scorecard.load(path)
            except BadInput as error:
                if asked:
                    self.faults.append(Fault.of(path, error))
                continue
            entry = self.session.catalogue.boards.get(card.board)
            if self.runtime is None or (entry and entry.protocol.runtime == self.runtime):
                yield path, card, asked


@contextmanager
def _opened(
    paths: Paths | None,
    ref: str | None,
    cache: Folder | None,
    runtime: str | None,
    seconds: float | None,
    gib: float,
) -> Iterator[_Work]:
    # Unlike `check`, never the repository that holds the cards: its protocols could name any code.
    root = find_root()
    files, faults = survey(chosen(paths, root))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="hylo-verify-")))
        base = None if ref is None else stack.enter_context(Base(root, ref))
        store = Cache(None if cache is None else Path(cache), proposed=base is not None)
        session = stack.enter_context(closing(Session(root, base, scratch, store, seconds, gib)))
        yield _Work(session, base, scratch, files, runtime, faults)
