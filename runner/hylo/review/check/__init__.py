"""Checking cards and protocols by reading alone: nothing that they name is run."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import ProtocolFolder
from hylo.catalogue.methods import is_record
from hylo.catalogue.roots import find_root, root_of
from hylo.catalogue.round import is_round
from hylo.core.errors import BadInput, listed
from hylo.core.faults import Fault, failed
from hylo.core.files import write_atomic
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import folded
from hylo.review.check.card import card_faults, place_faults
from hylo.review.check.methods import Methods, tag_faults
from hylo.review.check.rounds import round_faults
from hylo.review.check.summary import summary_markdown
from hylo.store.models import is_model, model_faults
from hylo.store.report import FAILED, Report
from hylo.store.repository import Base, Change
from hylo.store.tree import Paths, card_change, chosen, is_card, survey


@dataclass
class Checked:
    """`changes` is empty without a base."""

    cards: list[Path]
    faults: list[Fault]
    changes: dict[Path, Change] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not failed(self.faults)


def check(
    paths: Paths | None = None,
    *,
    base: str | None = None,
    summary: str | os.PathLike[str] | None = None,
    verified: str | os.PathLike[str] | None = None,
) -> Checked:
    """Find every fault of cards, and of their repository's protocols and other records. Nothing is run.

    Args:
        paths: cards, or folders of them; by default the repository's `scorecards/`.
        base: a git commit. What changed since then is reported too.
        summary: a file to write Markdown for the reviewer into.
        verified: the folder that `verify` wrote its report into. A card that failed there gets a warning, and
            the summary ranks as the site does with that report.

    Returns:
        A result with `passed` and `faults`.
    """
    report = None if verified is None else Report.load(verified)
    tops = chosen(paths, find_root())
    root = root_of(tops[0])
    catalogue = Catalogue(root)
    records = root / "methods"  # which are checked in any case
    files, faults = survey([top for top in tops if not top.resolve().is_relative_to(records)])
    result = Checked(files, [*catalogue.own[0].faults(), *faults, *model_faults(root)])
    methods = Methods(root)
    names = _TakenNames(methods)
    for path in files:
        try:
            card = Scorecard.load(path)
        except BadInput as error:
            result.faults.append(Fault.of(path, error))
            continue
        real = names.add(path, card)
        result.faults += [
            *place_faults(path, real, card, root / "scorecards"),
            *card_faults(path, card, catalogue),
            *tag_faults(path, card),
        ]
        if report and (trust := report.entry(path)).status == "failed":
            result.faults.append(Fault(path, f"it {FAILED} in `verify`: {trust.reason}", warning=True))
    names.add_neighbours()
    if base is not None:
        with Base(root, base) as earlier:
            _compare(result, earlier, tops, catalogue, names.boards)
            result.faults += methods.changes(earlier, result.changes)
    result.faults += [*names.clashes(result.changes), *methods.faults(set(files), result.changes)]
    result.faults += round_faults(root, catalogue, base, result.changes)
    result.faults = sorted(dict.fromkeys(result.faults), key=lambda fault: (fault.warning, fault.file))
    if summary is not None:
        text = summary_markdown(len(files), result.faults, result.changes, names.boards, catalogue, report)
        write_atomic(Path(summary).resolve(), text)
    return result


class _TakenNames:
    """The names that cards take, on their boards and as files."""

    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self.boards: dict[Path, BoardId] = {}
        self._folders: dict[Path, Path] = {}
        self._asked: set[Path] = set()  # as against their neighbours
        self._takers: dict[BoardId | Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))

    def add(self, path: Path, card: Scorecard) -> Path:
        """Note a card, and return its absolute path."""
        if path.parent not in self._folders:
            self._folders[path.parent] = path.parent.resolve()
        folder = self._folders[path.parent]
        visible = "".join(c for c in folded(card.policy) if unicodedata.category(c) != "Cf")
        self._takers[card.board][" ".join(visible.split())].append(path)
        self._takers[folder][path.name.casefold()].append(path)
        self.boards[path] = card.board
        self._methods.add(path, card)
        return folder / path.name

    def add_neighbours(self) -> None:
        """A card that is checked alone still shares its board with those beside it."""
        self._asked = set(self.boards)
        seen = {self._folders[path.parent] / path.name for path in self.boards}
        for real, folder in {real: folder for folder, real in self._folders.items()}.items():
            for path in sorted(folder.iterdir()):
                if is_card(path) and real / path.name not in seen and not path.is_symlink():
                    with suppress(BadInput):
                        self.add(path, Scorecard.load(path))

    def clashes(self, changes: dict[Path, Change]) -> Iterator[Fault]:
        blamed = set()
        for scope, takers in self._takers.items():
            for paths in takers.values():
                if len(paths) == 1:
                    continue
                first, *later = sorted(paths, key=lambda path: (path in self._asked, path in changes))
                for path in later:
                    if path in self._asked and path not in blamed:
                        blamed.add(path)
                        what = "file name" if isinstance(scope, Path) else "name on this board"
                        text = f"policy: {first.name} has the same {what}, letter case and Unicode form aside"
                        yield Fault(path, f"{text}. Choose another name")


def _compare(
    result: Checked, base: Base, tops: list[Path], catalogue: Catalogue, boards: dict[Path, BoardId]
) -> None:
    with TemporaryDirectory() as folder:
        result.faults += catalogue.own[0].faults_since(
            ProtocolFolder(base.export(Path(folder), "protocols", at_fork=True) / "protocols")
        )
    scope = [top.resolve() for top in tops]
    for path in sorted(base.touched):
        if is_card(path) and base.change(path) == "removed" and any(map(path.is_relative_to, scope)):
            result.changes[path] = "removed"
    for path in result.cards:
        if change := card_change(base, path):
            result.changes[path] = change

    for path, change in result.changes.items():
        entry = catalogue.kept(boards[path]) if path in boards else None
        if entry and entry.retired and base.change(path):
            text = "protocol_digest: the board {2} of {0}, version {1}".format(*entry.board)
            result.faults.append(
                Fault(path, f"{text}, is retired and takes no new cards. Run the current one")
            )
        if change != "added":
            old = base.card(path)
            what = "an existing card" if base.change(path) else "the replay of an existing card"
            was = f" ({old.policy}, {_solved(old)} solved)" if old else ""
            text = f"{change}: this {change[:-1]}s {what}{was}. Make sure that its owner agrees"
            result.faults.append(Fault(path, text, warning=True))
    for path in sorted(base.touched):
        if is_model(path, base.root) and (how := base.change(path)) in ("changed", "removed"):
            text = f"{how}: this {how[:-1]}s a submitted model. Make sure that its owner agrees"
            result.faults.append(Fault(path, text, warning=True))
    others = sorted(path for path in base.touched if not _is_data(path, base.root))
    if others and result.changes:
        names = listed(os.path.relpath(path, base.root) for path in others)
        text = f"besides cards, this changes {names}. No check vouches for that; review it as code"
        result.faults.append(Fault(others[0], text, warning=True))


def _is_data(path: Path, root: Path) -> bool:
    """Whether a check vouches for it."""
    a_round = path.parent == root / "rounds" and is_round(path.name)
    return (
        path.is_relative_to(root / "scorecards") or is_record(path, root) or is_model(path, root) or a_round
    )


def _solved(card: Scorecard) -> str:
    return f"{card.n_solved} of {len(card.episodes)}"
