"""What the cards and the record of a method must be, and what a reviewer should know of changes to them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.methods import is_record, method_path, read_methods
from hylo.catalogue.policy_spec import without_runtime
from hylo.catalogue.rerun import inner_traits
from hylo.core.digest import digest
from hylo.core.errors import BadInput, listed
from hylo.core.faults import Fault, shown
from hylo.core.models import validated
from hylo.core.scorecard import BoardId, MethodTag, Scorecard
from hylo.core.text import folded
from hylo.results.table.methods import method_of
from hylo.store.repository import Base, Change
from hylo.store.tree import find_cards

_NOT_WEIGHTS = (".py", ".yaml", ".yml", ".json", ".toml", ".txt", ".xml", ".urdf")


class _MethodCard(NamedTuple):
    board: BoardId
    method: str
    seed: int | None
    tagged: bool
    chunks: str | None
    spec: str  # its digest
    artifacts: dict[str, str]
    weights: str | None  # what shows that it was trained


def tag_faults(path: Path, card: Scorecard) -> Iterator[Fault]:
    if (given := card.code.get("method")) is None:
        return
    try:
        validated(MethodTag, given, "code.method")
    except BadInput as error:
        # `code` is free-form, so another tool's card may mean something else by it.
        meant = isinstance(given, dict) and not given.keys().isdisjoint(MethodTag.model_fields)
        if meant or card.code.get("evidence"):
            yield Fault(path, f"{error}. Set it with --method and --training-seed")
        else:
            yield Fault(path, "code.method: it has no `id`, so tables go by this card's name", warning=True)


class Methods:
    """The methods that a repository's cards and records name."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._records, self._unreadable = read_methods(root)
        self._cards: dict[Path, _MethodCard] = {}

    def add(self, path: Path, card: Scorecard) -> None:
        evidence, spec = card.evidence, digest(without_runtime(card.agent))
        self._cards[path] = _MethodCard(
            card.board,
            *method_of(card),
            bool(card.method),
            evidence.chunks,
            spec,
            evidence.artifacts,
            _sign_of_training(card),
        )

    def faults(self, asked: Collection[Path], new: Collection[Path]) -> Iterator[Fault]:
        """Of two cards that clash, one that was `asked` about takes the blame, and first a `new` one."""
        yield from self._unreadable
        spellings: dict[str, str] = {}
        for method in self._records:
            if (first := spellings.setdefault(method.casefold(), method)) != method:
                text = f"{first}.yaml has the same name, letter case aside; keep one"
                yield Fault(method_path(self._root, method), text)
        earlier: dict[tuple[BoardId, str], dict[Path, _MethodCard]] = defaultdict(dict)
        rows: dict[tuple[str, int | None, str], dict[Path, _MethodCard]] = defaultdict(dict)
        for path in sorted(self._cards, key=lambda path: (path in asked, path in new)):
            one = self._cards[path]
            others, row = earlier[one.board, one.method], rows[one.method, one.seed, one.spec]
            first = spellings.setdefault(one.method.casefold(), one.method) if one.tagged else one.method
            if path in asked and first != one.method:
                yield Fault(
                    path, f"code.method.id: there is a method {first}; spell it so, or choose another"
                )
            if path in asked:
                yield from _clashes(path, one, others)
                yield from _mixed_row(path, one, row)
            others[path] = row[path] = one
        yield from self._untrained_with_weights()

    def _untrained_with_weights(self) -> Iterator[Fault]:
        """A warning, since a model file can hold a hand-written controller."""
        signs = {
            one.method: f"{shown(path)} {one.weights}" for path, one in self._cards.items() if one.weights
        }
        for method, record in self._records.items():
            own = record.weights or record.training_data
            if not record.trained and (
                sign := signs.get(method) or (own and "it names weights or training data")
            ):
                text = (
                    f"trained: it is false, but {sign}. Tables then let one card stand for the method, and "
                    "leave out the luck of training. Remove that line, unless nothing in it was learned"
                )
                yield Fault(method_path(self._root, method), text, warning=True)

    def changes(self, base: Base, changes: Mapping[Path, Change]) -> Iterator[Fault]:
        """Warnings, since a method has no owner that a machine could check."""
        files = {*(self._root / "methods").glob("*"), *base.touched}
        records = {
            path: change
            for path in sorted(files)
            if is_record(path, self._root) and (change := base.change(path))
        }
        if not changes and not records:
            return
        before = self._before(base, changes)
        for path, change in changes.items():
            if not (one := self._cards.get(path)):
                continue
            if change != "added" and (old := base.card(path)) and method_of(old)[0] == one.method:
                continue
            record = method_path(self._root, one.method)
            had_record = one.method in self._records and records.get(record) != "added"
            if there := [*before.get(one.method, []), *([record] if had_record else [])]:
                text = (
                    f"this card joins the method {one.method}, which was already there "
                    f"({listed(map(shown, there), 3)}), and changes its row in tables. "
                    "Make sure that its owner agrees"
                )
                yield Fault(path, text, warning=True)
        for path, change in records.items():
            if change != "added":
                text = f"{change}: this {change[:-1]}s the record of the method {path.stem}"
            elif path.stem in before:
                text = f"added: this describes the method {path.stem}, whose cards were already there"
            elif namesake := self._namesake(path.stem, before):
                text = f"title: tables show the method {namesake} under this title too"
            else:
                continue
            yield Fault(path, f"{text}. Make sure that its owner agrees", warning=True)

    def _namesake(self, method: str, others: Collection[str]) -> str | None:
        def title(method: str) -> str:
            return folded((method in self._records and self._records[method].title) or method)

        return next((o for o in (*self._records, *others) if o != method and title(o) == title(method)), None)

    def _before(self, base: Base, changes: Mapping[Path, Change]) -> dict[str, list[Path]]:
        """The base's cards by method, on all boards."""
        known = {path.absolute(): one.method for path, one in self._cards.items()}
        removed = [path for path, change in changes.items() if change == "removed"]
        tree = self._root / "scorecards"
        found = defaultdict(list)
        for path in [*find_cards([tree] if tree.is_dir() else []), *removed]:
            if base.change(path):
                method = (old := base.card(path)) and method_of(old)[0]
            else:
                method = known.get(path) or _method_in(path)
            if method:
                found[method].append(path)
        return found


def _method_in(path: Path) -> str | None:
    with suppress(BadInput):
        return None if path.is_symlink() else method_of(Scorecard.load(path))[0]
    return None


def _sign_of_training(card: Scorecard) -> str | None:
    if files := [name for name in card.evidence.artifacts if not name.lower().endswith(_NOT_WEIGHTS)]:
        return f"has weights ({listed(files, 3)})"
    if inner_traits(card.agent).weights_param:
        return "has weights"
    return "has a training seed" if card.method and card.method.training_seed is not None else None


def _mixed_row(path: Path, one: _MethodCard, others: Mapping[Path, _MethodCard]) -> Iterator[Fault]:
    """With the cards that share its row, training seed and spec. Another spec may mean another checkpoint."""
    for file, other in others.items():
        changed = [name for name, found in one.artifacts.items() if other.artifacts.get(name, found) != found]
        if changed and other.board != one.board:
            text = (
                f"code.evidence.artifacts: {listed(changed, 3)} changed between this card and {shown(file)}, "
                f"so the row {one.method} of a table mixes two policies. Run one on all boards, or give each "
                "board's checkpoint a path of its own"
            )
            yield Fault(path, text, warning=True)
            return


def _clashes(path: Path, one: _MethodCard, others: Mapping[Path, _MethodCard]) -> Iterator[Fault]:
    """With the method's other cards on this board."""

    def first(holds: Callable[[_MethodCard], object]) -> str | None:
        return next((file.name for file, other in others.items() if holds(other)), None)

    if name := first(lambda other: other.seed == one.seed and (one.tagged or other.tagged)):
        seed = "no training seed either" if one.seed is None else f"the training seed {one.seed} too"
        text = f"code.method: {name} is of the method {one.method} on this board, with {seed}"
        yield Fault(path, f"{text}. Keep one card for each seed, or give this another --method")
    elif name := first(lambda other: (other.seed is None) != (one.seed is None)):
        text = f"code.method: this and {name} are both of the method {one.method}, and only one has a seed"
        lost = "this card" if one.seed is None else name
        advice = f"Tables would leave out {lost}. Give it its --training-seed, or give this another --method"
        yield Fault(path, f"{text}. {advice}", warning=one.seed is None)
    elif one.tagged and one.chunks and (name := first(lambda other: other.chunks == one.chunks)):
        text = f"code.method: {name} played the very same actions under another training seed"
        yield Fault(path, f"{text}. Make sure that these are two training runs", warning=True)
