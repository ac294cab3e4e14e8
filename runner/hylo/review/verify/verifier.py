"""Takes card after card to its judgement: by reading, from the cache, or by running it."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.rerun import imitated_type, play_seconds, why_not_rerun
from hylo.core.errors import BadInput
from hylo.core.faults import shown
from hylo.core.files import read_limited
from hylo.core.plugins import PluginInfo, traits_of
from hylo.core.scorecard import BoardId, Scorecard
from hylo.review.check.card import card_faults
from hylo.review.check.figures import figure_faults
from hylo.review.verify.cache import Cache, Cached, cache_key, model_runner, source_hash
from hylo.review.verify.judge import Judge
from hylo.review.verify.judgement import Judgement, not_yet
from hylo.review.verify.player import Budget, Player
from hylo.review.verify.replayer import Limits, Replayer, SimulatorBuild
from hylo.store.models import submitted_model
from hylo.store.replay import MAX_BYTES, Replay, load_replay, replay_hash, replay_path
from hylo.store.report import content_hash
from hylo.store.repository import Base

_NO_SIMULATOR = SimulatorBuild(packages={}, sources={}, measures=[])

_log = logging.getLogger(__name__)


class Settings(NamedTuple):
    workers: int = 1
    budget: float | None = None  # seconds, for all cards together
    seconds: float | None = None  # for one card
    gib: float = 6.0


class _OpenBoard(NamedTuple):
    board: BoardId
    replayers: list[Replayer]  # each starts when it is first needed
    code: list[Any]  # identifies the code besides ours that playing it can load
    seconds: float
    uses_repository: bool


class Verifier:
    """Protocols, and the code that they name, come from `base` if there is one. Never from a card.

    One board's simulator is open at a time, so give the cards board by board.
    """

    def __init__(
        self, root: Path, base: Base | None, scratch: Path, cache: Cache, settings: Settings
    ) -> None:
        self._root, self._base, self._scratch, self._cache = root, base, scratch, cache
        self._settings, self._budget = settings, Budget(settings.budget)
        self.catalogue = Catalogue(
            base.export(scratch / "protocols", "protocols") if base else root, rounds=root
        )
        self._exported: Path | None = None
        self._open: _OpenBoard | None = None

    def close(self) -> None:
        with ExitStack() as stack:
            for replayer in self._open.replayers if self._open else ():
                stack.callback(replayer.close)

    def own_sources(self, board: BoardId) -> set[str]:
        """The hashes of the repository's files that decide a board's episodes."""
        opened = self._opened(board)
        build = opened.replayers[0].build() if opened.uses_repository else None
        return {found for files in build.sources.values() for found in files.values()} if build else set()

    def judgement(
        self, path: Path, card: Scorecard, progress: Callable[[int, int], None] | None
    ) -> Judgement | None:
        """Without `progress` nothing is played, and the answer is None where something would have to be."""
        try:
            model = submitted_model(card, path)
        except BadInput as error:
            return Judgement(
                reason="its model cannot be used",
                faults=[f"agent: models/{str(error).rpartition('/models/')[2]}"],
            )
        if found := self._judgement_without_playing(path, card, model):
            return found
        board, file = self._opened(card.board), replay_path(path)
        first = board.replayers[0]
        try:
            recorded = hashlib.sha256(read_limited(file, MAX_BYTES)).hexdigest() if file.exists() else None
            key = cache_key(content_hash(path), recorded, board.code, model and [model_runner()])
            for entry in self._cache.get(key):
                # Where the simulator is not set up, what a machine that had it found still stands.
                if first.build() in (None, entry.simulator):
                    return self._forgiven_if_retired(card, entry.judgement)
            if progress is None:
                return None
            replay = _replay_of(card, file) if recorded else None
        except BadInput as error:
            return Judgement(
                reason="its replay cannot be used", faults=[str(error).replace(str(file), file.name)]
            )
        total = len(card.episodes)
        if self._budget.spent:
            return not_yet(0, total)
        _log.info("Verifying %s", shown(path))
        blocks = self._cache.blocks(key, build := first.build())
        player = Player(
            board.replayers, blocks, self._budget, board.seconds, lambda done: progress(done, total)
        )
        protocol, simulator = self.catalogue.board(card.board).protocol, build or _NO_SIMULATOR
        found = Judge(card, replay, model, player, protocol, simulator, _is_portable(protocol)).judgement()
        if found.settled and build is not None:
            self._cache.put(key, Cached(simulator=build, judgement=found))
            blocks.clear()
        return self._forgiven_if_retired(card, found)

    def _judgement_without_playing(self, path: Path, card: Scorecard, model: Path | None) -> Judgement | None:
        known = self.catalogue.kept(card.board) or card.evidence.imported is not None
        if known:
            faults = [fault.text for fault in card_faults(path, card, self.catalogue) if not fault.warning]
        else:
            faults = list(figure_faults(card))
        if replay_path(path).is_symlink():
            faults.append(f"{replay_path(path).name}: this is a symbolic link; commit the file itself")
        if faults:
            return Judgement(reason=f"it does not pass `check` ({faults[0]:.200})", faults=faults)
        if shipped := imitated_type(card.agent):
            fault = f"agent: its type only looks like {shipped}. Name the policy that ran"
            return Judgement(reason="it did not run the policy that it names", faults=[fault])
        if card.evidence.imported is not None:
            return Judgement(reason="it was imported from another tool's results")
        if not known:
            where = "on the base branch" if self._base else "locked in this repository"
            return Judgement(reason=f"its protocol is neither built in nor {where}")
        if not model and (why := why_not_rerun(card.agent)) and not os.path.lexists(replay_path(path)):
            return Judgement(reason=f"{why}, and it has no replay")
        return None

    def _forgiven_if_retired(self, card: Scorecard, found: Judgement) -> Judgement:
        """A version may have been retired just because today's simulator no longer plays it."""
        if found.faults and self.catalogue.board(card.board).retired:
            return Judgement(reason=f"its board is retired, and {found.reason}", own_run=found.own_run)
        return found

    def _opened(self, board: BoardId) -> _OpenBoard:
        if self._open is None or self._open.board != board:
            self.close()
            listed = self.catalogue.board(board)
            protocol = listed.protocol
            folder, code, needs_repository = self._scratch, list[Any](), True
            with suppress(BadInput):  # the replayer will say which plug-in is missing or broken
                plugins = protocol.plugins()
                code += [[info.packages(), info.files_hash()] for info in plugins if info.distribution]
                needs_repository = _may_load_repository_code(protocol, plugins)
            if needs_repository:
                if self._base and not self._exported:
                    self._exported = self._base.export(self._scratch / "base")
                folder = self._exported or self._root
                code.append(source_hash(folder))
            episodes = listed.episodes.limits
            seconds = self._settings.seconds or play_seconds(protocol, sum(episodes.values()))
            limits = Limits(seconds, self._settings.gib)
            replayers = [
                Replayer(protocol, list(episodes), folder, limits) for _ in range(self._settings.workers)
            ]
            self._open = _OpenBoard(board, replayers, code, limits.seconds, needs_repository)
        return self._open


def _replay_of(card: Scorecard, file: Path) -> Replay:
    replay = load_replay(file)
    if replay.keys() != card.episodes.keys() or replay_hash(replay) != card.evidence.chunks:
        raise BadInput(
            f"code.evidence.chunks: {file.name} does not have this hash, so it is another run's replay. "
            "`hylo bench submit` attaches the card's own"
        )
    return replay


def _is_portable(protocol: Protocol) -> bool:
    """A simulator's word does not cover a perturbation that is the lab's own."""
    ours = all(":" not in spec.type for spec in protocol.perturb)
    with suppress(BadInput):  # the replayer will say which plug-in is broken
        return ours and traits_of("environment", protocol.env.type).portable
    return False


def _may_load_repository_code(protocol: Protocol, plugins: list[PluginInfo]) -> bool:
    def self_contained(info: PluginInfo) -> bool:
        # Our own benchmarks, guards and perturbations load nothing that their params name.
        return (info.builtin and info.kind != "environment") or info.traits.self_contained

    remote = protocol.env.remote
    return bool(remote and (remote.python or remote.env)) or not all(map(self_contained, plugins))
