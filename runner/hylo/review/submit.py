"""Committing cards, with their replays, models and method records, on a branch of its own."""

import logging
import os
import re
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from hylo.catalogue.methods import method_path, read_method, read_methods
from hylo.catalogue.rerun import inner_traits, why_not_rerun
from hylo.catalogue.roots import find_root, located
from hylo.core.errors import BadArgument, BadInput, listed, unknown
from hylo.core.faults import Fault, shown
from hylo.core.files import embedded_path, write_atomic
from hylo.core.models import validated
from hylo.core.scorecard import MethodTag, Scorecard
from hylo.core.text import printable, slug
from hylo.engine.interrupts import uninterrupted
from hylo.results.failures import has_success
from hylo.results.table.methods import method_of
from hylo.review.check import check
from hylo.review.reproducible import note_source
from hylo.store.cards import card_path
from hylo.store.models import model_path, model_to_submit, read_model, submitted_model
from hylo.store.provenance import find_repository
from hylo.store.replay import attach_replay, find_run, load_replay, replay_hash, replay_path
from hylo.store.repository import Base
from hylo.store.tree import Paths, card_change, find_cards, load_cards, trees_of

if TYPE_CHECKING:
    from git import Repo

_log = logging.getLogger(__name__)


class Submission(NamedTuple):
    """`branch` is None if `faults` kept the cards from being committed."""

    branch: str | None
    files: list[Path]
    faults: list[Fault]


def submit(
    card: Paths | None = None,
    *,
    method: str | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    replay: bool = True,
    model: str | os.PathLike[str] | bool = True,
) -> Submission:
    """Check cards, and commit them with their replays and method records on a new branch of this repository.

    Nothing is left changed if this fails.

    Args:
        card: a card's file, or several, or folders of them. Cards from elsewhere are copied into the
            repository's `scorecards/`. A method's record may be among them.
        method: submit all of this method's new cards, from `card` or else from the repository's.
        run_dir: the run that made the card, if it has moved since.
        replay: false to submit the cards alone.
        model: a card's ONNX model goes with it. Give its file if that has moved, or false to leave it out.

    Returns:
        A result with the `branch`, the committed `files` and any `faults`.
    """
    root = find_root()
    repo = find_repository(root)
    if repo is None or not repo.head.is_valid():
        raise BadInput(
            f"{root}: this is no git repository with a commit. Clone the leaderboard's, and submit from there"
        )
    with repo, Base(root, "HEAD") as head:
        cards, records = _chosen(trees_of(card), method, head)
        if run_dir is not None and len(cards) > 1:
            raise BadArgument("run_dir is the run of one card; submit that card alone", "--run")
        with _Staged() as staged:
            targets = {
                _stage_card(staged, root, *one, run_dir, replay, model): one[1] for one in cards.items()
            }
            for target, one in targets.items():
                settled = model_path(one, target) in staged.files or (not model and model_path(one, target))
                if not (settled or one.evidence.imported):
                    note_source(repo, target, one)
            for name, source in records.items():
                staged.copy(source, method_path(root, name))
            result = check([*targets] or [root / "methods"], base="HEAD")
            faults = [fault for fault in result.faults if fault.path in staged.files or not fault.warning]
            if not result.passed:
                return Submission(None, [], faults)
            with Base(root, "HEAD") as now:
                changed = {file: change for file in staged.files if (change := now.change(file))}
            if not changed:
                what = "this card is" if len(cards) == 1 else "all of this is"
                raise BadInput(
                    f"{listed(cards) or method}: {what} committed already, as it is. "
                    "If it is not merged yet, push its branch"
                )
            new = {p: c for p, c in targets.items() if p in result.changes or model_path(c, p) in changed}
            _warn_of_the_rest(repo, head, new)
            verb = "Add" if all(changed.get(path) == "added" for path in new or changed) else "Update"
            files = [file for file in staged.files if file in changed or file in new]
            branch = _commit(repo, staged, files, *_described(verb, [*new.values()], [*records]))
    return Submission(branch, files, faults)


class _Staged:
    """The files of a submission. They are put back as they were, unless they are kept."""

    def __init__(self) -> None:
        self.files: dict[Path, bytes | None] = {}  # with what each held before
        self.kept = False

    def add(self, file: Path) -> Path:
        """Call this before `file` is written or removed."""
        if file not in self.files:
            self.files[file] = file.read_bytes() if file.is_file() else None
        return file

    def copy(self, source: Path, target: Path) -> None:
        if self.add(target) != located(source):
            write_atomic(target, source.read_bytes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            for file, content in ({} if self.kept else self.files).items():
                if content is None:
                    file.unlink(missing_ok=True)
                elif not file.is_file() or file.read_bytes() != content:
                    write_atomic(file, content)


def _chosen(
    paths: list[Path], method: str | None, head: Base
) -> tuple[dict[Path, Scorecard], dict[str, Path]]:
    """The cards by their files, and the files of their methods' records by id."""
    named = [path for path in paths if path.suffix.lower() in (".yaml", ".yml") and path.is_file()]
    places, records = [path for path in paths if path not in named], {path.stem: path for path in named}
    for path in named:
        validated(MethodTag, {"id": path.stem}, f"{path}: its name is no method's")
        read_method(path)
    methods = {method} if method is not None else set() if places else set(records)
    if not places and not methods:
        raise BadInput("name the cards to submit, or give --method")
    tree = head.root / "scorecards"
    cards, known = {}, set(records)
    for path in find_cards(places or ([tree] if tree.is_dir() else [])):
        card = Scorecard.load(path)
        known.add(name := method_of(card)[0])
        if (not methods or name in methods) and (path in places or card_change(head, path)):
            cards[path] = card
    homes = [
        (card.method.id, path.absolute().parent.parent.parent) for path, card in cards.items() if card.method
    ]
    if method is not None:
        homes.append((method, head.root))
        known.update(read_methods(head.root)[0])
        if method not in known:
            raise BadArgument(f"method: {unknown('method', method, known)}")
    for name, home in homes:
        # The repository's own record wins over one that lies beside cards from elsewhere.
        found = (method_path(folder, name) for folder in (head.root, home))
        if name not in records and (file := next(filter(Path.is_file, found), None)):
            records[name] = file
    if not cards and not records:
        raise BadInput(f"{listed(places) or method}: there is no card that is not committed already")
    return cards, records


def _stage_card(
    staged: _Staged,
    root: Path,
    source: Path,
    card: Scorecard,
    run_dir: str | os.PathLike[str] | None,
    replay: bool,
    model: str | os.PathLike[str] | bool,
) -> Path:
    """Put a card and all that goes with it in their places, and return the card's."""
    tree = root / "scorecards"
    target = source.resolve() if source.resolve().is_relative_to(tree) else card_path(card, tree)
    if target in staged.files:
        raise BadInput(f"{source}: another of these cards has the same name and board; give one")
    if model and replay and inner_traits(card.agent).model_file and len(card.evidence.artifacts) > 1:
        raise BadInput(
            f"{source}: its model is in several files ({listed(card.evidence.artifacts)}), and a submitted "
            "one must be one. `hylo bench export MODEL --out FILE` joins them: run that file and submit its "
            "card, or leave the model out with --no-model"
        )
    staged.copy(source.resolve(), target)
    staged.add(replay_path(target))
    if replay and card.evidence.chunks:
        _attach(card, source, target, run_dir)
    else:
        replay_path(target).unlink(missing_ok=True)
    place = model_path(card, target)
    if model and place and (replay_path(target).exists() or submitted_model(card, target)):
        if not submitted_model(card, target):
            content = model_to_submit(card, source, None if model is True else Path(model))
            write_atomic(staged.add(place), content)
        if found := embedded_path(read_model(staged.add(place))):
            _log.warning(
                "The model of %s holds paths from your machine, such as %s. Pushing publishes them, which "
                "breaks a blind review. `hylo bench export MODEL --out FILE` writes it without them: run and "
                "submit that file, and delete this branch.",
                shown(target),
                found,
            )
    if not replay_path(target).exists() and place not in staged.files and why_not_rerun(card.agent):
        _log.warning("Without a replay %s is self-reported, so a maintainer has to accept it.", shown(target))
    return target


def _warn_of_the_rest(repo: "Repo", head: Base, cards: dict[Path, Scorecard]) -> None:
    if repo.git.status("--porcelain", "--", _literal(head.root / "protocols")):
        _log.warning("protocols/ has changes that this commit leaves out. Merge a new protocol first.")
    if methods := {card.method.id for card in cards.values() if card.method}:
        others = [path for path in find_cards([head.root / "scorecards"]) if path not in cards]
        left = load_cards([path for path in others if head.change(path)])[0].values()
        for method in sorted(methods & {method_of(card)[0] for card in left}):
            _log.warning("This leaves out other cards of %s. `submit --method %s` takes all.", method, method)


def _described(verb: str, cards: list[Scorecard], records: list[str]) -> tuple[str, str]:
    """The name of the branch, and the commit's message."""
    counts = [
        (f"solved {card.n_solved} of" if has_success(card.evidence.protocol) else "played")
        + f" {len(card.episodes)} episodes."
        for card in cards
    ]
    entries = [printable(f"{card.policy} on {card.protocol}") for card in cards]
    if len(cards) == 1:
        name = f"{slug(cards[0].protocol)[:60]}-{slug(cards[0].policy)[:60]}"
        return name, f"{verb} {entries[0]}\n\nIt {counts[0]}"
    methods = list(dict.fromkeys(method_of(card)[0] for card in cards)) or records
    what = f"{len(cards)} cards" if cards else "the record"
    lines = [f"- {entry} {count}" for entry, count in zip(entries, counts, strict=True)]
    return slug(methods[0])[:60], "\n".join([printable(f"{verb} {what} of {listed(methods, 3)}"), "", *lines])


def _attach(card: Scorecard, source: Path, target: Path, run_dir: str | os.PathLike[str] | None) -> None:
    if folder := run_dir or find_run(card, source):
        attach_replay(target, folder)
        return
    with suppress(BadInput):
        if replay_hash(load_replay(replay_path(source))) == card.evidence.chunks:
            write_atomic(replay_path(target), replay_path(source).read_bytes())
            return
    raise BadInput(
        f"{source}: run_dir: its run {card.run_dir} is not here, and the replay comes from it. Name the "
        "run's folder with --run, or submit the card alone with --no-replay"
    )


def _commit(repo: "Repo", staged: _Staged, files: list[Path], name: str, message: str) -> str:
    stem = "submit/" + re.sub(r"\.+", "-", name)
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    branch = next(name for name in names if name not in repo.heads)
    paths = list(map(_literal, files))
    start, back = repo.head.commit.hexsha, None if repo.head.is_detached else repo.active_branch.name
    if back and back.startswith("submit/"):
        _log.warning(
            "This branch starts from %s, so it holds that card too. To avoid that, submit from main.", back
        )
    else:
        _warn_of_other_commits(repo)
    try:
        _git(repo, "switch", "--create", branch)
        _git(repo, "add", "--force", "--", *paths)
        _git(repo, "commit", "--quiet", "--only", "--message", message, "--", *paths)
        staged.kept = True
    except BaseException:
        # However far git got. These commands run no hook that could take long.
        with uninterrupted():
            if back:
                repo.git.symbolic_ref("HEAD", f"refs/heads/{back}")
            else:
                repo.git.update_ref("--no-deref", "HEAD", start)
            repo.git.reset("--quiet", "--", *paths, with_exceptions=False)
            repo.git.update_ref("-d", f"refs/heads/{branch}", with_exceptions=False)
            staged.kept = False
        raise
    return branch


def _git(repo: "Repo", *words: str) -> None:
    """It keeps our terminal, for a passphrase. If we are stopped, so are git and its hooks."""
    import psutil

    command = [str(repo.git.GIT_PYTHON_GIT_EXECUTABLE), *words]
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    with subprocess.Popen(command, cwd=repo.working_dir, text=True, errors="replace", **pipes) as git:
        try:
            said, _ = git.communicate()
        except BaseException:
            with uninterrupted(), suppress(psutil.Error):
                for process in [psutil.Process(git.pid), *psutil.Process(git.pid).children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.terminate()  # not killed, so that git removes its lock files
                git.wait()
            raise
    if git.returncode:
        raise BadInput(f"git did not commit, so nothing was changed. `git {words[0]}` said:\n{said.strip()}")


def _warn_of_other_commits(repo: "Repo") -> None:
    from git import GitCommandError

    with suppress(GitCommandError):  # no remote to compare with
        if ahead := int(repo.git.rev_list("--count", "origin/HEAD..HEAD")):
            _log.warning("The pull request will also hold %d commit(s) that origin's main lacks.", ahead)


def _literal(path: Path) -> str:
    return f":(literal){path}"
