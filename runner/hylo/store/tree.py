"""The files of a `scorecards` tree, all of them: a stranger chose their names and kinds."""

import os
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from hylo.catalogue.roots import located
from hylo.core.errors import BadInput
from hylo.core.faults import Fault
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.store.replay import SUFFIX, replay_path
from hylo.store.report import Report
from hylo.store.repository import Base, Change

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def tree_of(path: Path) -> Path:
    """`path`, except that OUT stands for OUT/scorecards."""
    if not os.path.lexists(path):
        raise BadInput(f"{path}: no such file or folder. `hylo bench run` writes cards into OUT/scorecards")
    inside = path / "scorecards"
    return inside if path.resolve().name != "scorecards" and inside.is_dir() else path


def trees_of(paths: Paths | None) -> list[Path]:
    """`tree_of` one path, or of each of several."""
    return [
        tree_of(Path(path)) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or [])
    ]


def chosen(paths: Paths | None, root: Path) -> list[Path]:
    """What a command was asked to look at; by default the repository's tree."""
    return trees_of(paths) or trees_of(root / "scorecards")


def find_cards(trees: list[Path]) -> list[Path]:
    """The card files that `trees` name or hold, each once."""
    found: dict[Path, Path] = {}
    for root in trees:
        real = root.resolve()
        for file in sorted(root.rglob("*.[jJ][sS][oO][nN]")) if root.is_dir() else [root]:
            found.setdefault(real / file.relative_to(root), file)
    return list(found.values())


def load_cards(
    trees: list[Path], report: Report | None = None, *, measures: bool = True
) -> tuple[dict[Path, Scorecard], list[str]]:
    """The readable cards by path, and for each of the others one line with its name and cause.

    Where `verify` measured something else than a card says, the `report`'s card takes its place.
    Without `measures`, which are most of their size, cards keep only the milestones of unsolved episodes.
    """
    cards, broken = {}, []
    known: dict[Hashable, Any] = {}
    for file in find_cards(trees):
        try:
            cards[file] = card = Scorecard.load(report.counted(file) if report else file)
            _share(card, known, measures)
        except BadInput as error:
            broken.append(printable(str(error)))
    return cards, broken


def _share(card: Scorecard, known: dict[Hashable, Any], measures: bool) -> None:
    """A board's cards share their episodes' keys and their protocol, which else take much of the memory."""
    evidence, stored = card.evidence, card.code.get("evidence")
    whole = evidence.measures.values() if measures else ()
    tables: tuple[dict[str, Any], ...] = card.episodes, evidence.steps, *whole
    for table in tables:
        keys, values = tuple(table), list(table.values())
        table.clear()
        table.update(zip(known.setdefault(keys, keys), values, strict=True))
    if evidence.protocol and stored:
        vars(evidence)["protocol"] = stored["protocol"] = known.setdefault(
            to_json(evidence.protocol), evidence.protocol
        )
    if evidence.steps and stored:
        stored["steps"] = evidence.steps
    if evidence.measures and stored:
        stored["measures"] = evidence.measures
        if not measures:
            del stored["measures"]
            _keep_milestones(card)


def _keep_milestones(card: Scorecard) -> None:
    measures, unsolved = card.evidence.measures, [key for key, won in card.episodes.items() if not won]
    names = [one.name for one in card.evidence.measure_info if one.milestone and one.name in measures]
    kept = {name: {key: measures[name][key] for key in unsolved if key in measures[name]} for name in names}
    measures.clear()
    measures.update(kept)


def is_card(path: Path) -> bool:
    return path.name.lower().endswith(".json")


def card_of(replay: Path) -> Path:
    return replay.with_name(replay.name.removesuffix(SUFFIX) + ".json")


def survey(paths: list[Path]) -> tuple[list[Path], list[Fault]]:
    """The cards under `paths`, each once, and what is wrong with the other files there."""
    cards: dict[Path, Path] = {}
    faults = []
    for top in paths:
        for file, real in _walk(top, located(top) if top.is_symlink() else top.resolve()):
            if file.is_symlink():
                faults.append(Fault(file, "this is a symbolic link; commit the file itself"))
            elif file.name.endswith(SUFFIX):
                if not card_of(file).exists():
                    faults.append(
                        Fault(file, f"its card {card_of(file).name} is missing; add it, or remove this")
                    )
                elif file == top:
                    cards.setdefault(card_of(real), card_of(file))
            elif is_card(file) or file == top:
                cards.setdefault(real, file)
            elif not file.name.startswith(".") and file.suffix != ".md":
                faults.append(Fault(file, "this is neither a card nor a replay; remove it"))
    return list(cards.values()), faults


def card_change(base: Base, path: Path) -> Change | None:
    """How a card differs from the base's. Its replay is a part of it."""
    return base.change(path) or ("changed" if base.change(replay_path(path)) else None)


def _walk(path: Path, real: Path) -> Iterator[tuple[Path, Path]]:
    todo = [(path, real)]
    while todo:
        path, real = todo.pop()
        if path.is_dir() and not path.is_symlink():
            todo += [(child, real / child.name) for child in sorted(path.iterdir(), reverse=True)]
        else:
            yield path, real
