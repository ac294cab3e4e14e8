"""Where a result's episodes come from: its run folder, or else its card and replay, played again."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hylo.catalogue.catalogue import Catalogue, installed_catalogue
from hylo.catalogue.names import load_protocol
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.catalogue.roots import find_protocols_root
from hylo.core.environment import Arrays, task_of
from hylo.core.errors import BadInput, listed
from hylo.core.models import validated
from hylo.core.plugins import Spec
from hylo.core.record import Record
from hylo.core.scorecard import BoardId, Scorecard
from hylo.core.text import slug
from hylo.engine.blocks import Block
from hylo.engine.endings import ending_of
from hylo.engine.settings import Tracing
from hylo.engine.simulator import LoadedEnvironment
from hylo.results.failures import has_success
from hylo.store.measures import stated_record
from hylo.store.playback import replay_episode
from hylo.store.replay import Replay, find_run, load_replay, replay_hash, replay_path
from hylo.store.runfolder import RunFolder

RunLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


class RunEpisodes:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self.path, self.videos = folder, folder.path, folder.path / "videos"
        self.stated = stated = folder.manifest.protocol
        self.tree = folder.path.absolute().parent.parent / "scorecards"
        self.board: BoardId = stated["name"], stated["version"], folder.manifest.protocol_digest
        self.env_type: str = stated["env"]["type"]
        self.measure_info, self.has_success = folder.manifest.measure_info, has_success(stated)
        self.keys = [key for number in folder.numbers for key in folder.plan[number].keys]

    def records(self) -> Iterator[Record]:
        return self._folder.records()

    @property
    def card(self) -> Scorecard:
        return Scorecard.load(self.path / "scorecard.json")

    def trace(self, key: str, simulator: LoadedEnvironment | None = None) -> tuple[Record, Arrays]:
        return self._folder.trace(key)


class CardEpisodes:
    def __init__(self, card: Scorecard, path: Path, protocol: ProtocolLike | None) -> None:
        self.card, self.path, self._given = card, path, protocol
        self.board, self.keys, self.stated = card.board, list(card.episodes), card.evidence.protocol or {}
        self.tree = path.absolute().parent.parent
        self.measure_info, self.has_success = card.evidence.measure_info, has_success(card.evidence.protocol)
        # With the actions' hash, since a new card may replace this one under its name.
        name = f"{slug(card.protocol)[:60]}-{slug(card.policy)[:60]}-{slug(card.evidence.chunks or '')[:8]}"
        self.videos = Path("runs", "videos", name)

    @cached_property
    def _protocol(self) -> Protocol:
        return protocol_of(self, self._given)

    @property
    def env_type(self) -> str:
        return self._protocol.env.type

    def records(self) -> Iterator[Record]:
        """What the card says. It does not count each episode's holds."""
        return (stated_record(self.card, key) for key in self.keys)

    def trace(self, key: str, simulator: LoadedEnvironment | None = None) -> tuple[Record, Arrays]:
        stated, chunks = stated_record(self.card, key), self._replay.get(key)
        tasks, seeds = self._protocol.episodes()
        blocks = (Block(0, task, [seed]) for task in tasks if task.id == task_of(key) for seed in seeds)
        block = next((block for block in blocks if block.keys == [key]), None)
        if block is None or chunks is None:
            raise BadInput(
                f"{self.path}: episodes: {key!r:.200} is not in its protocol, or not in its replay"
            )
        playing = simulator or load_simulator(self._protocol, [key])
        try:
            if chunks.actions.shape[1] != playing.descriptions[block.task.id].action_space.dim:
                raise BadInput(f"{replay_path(self.path)}: its actions do not fit the protocol's simulator")
            cut = stated.steps if stated.status in ("error", "infra_invalid") else None
            record, trace = replay_episode(playing, block, chunks, cut)
        finally:
            if playing is not simulator:
                playing.close()
        if record.status == "error" and cut == record.steps:
            cause = (
                "the card does not keep the traceback"
                if stated.ending
                else "the card does not keep the cause"
            )
            record = record._replace(status=stated.status, error=cause, ending=ending_of(stated))
        if (record.status, record.steps) != (stated.status, stated.steps):
            told = "%s ends here as %s after %d steps, but its card says %s after %d. `verify` may say why."
            _log.warning(told, key, record.status, record.steps, stated.status, stated.steps)
        return record, trace

    @cached_property
    def _replay(self) -> Replay:
        replay = load_replay(replay_path(self.path))
        if replay_hash(replay) != self.card.evidence.chunks:
            raise BadInput(
                f"{replay_path(self.path)}: these actions are not those of its card; "
                "`hylo bench submit` writes the replay afresh"
            )
        return replay


Episodes = RunEpisodes | CardEpisodes


def open_episodes(run: RunLike, protocol: ProtocolLike | None = None) -> Episodes:
    path = Path(run)
    if not path.is_file():
        return RunEpisodes(RunFolder.open(path))
    card = Scorecard.load(path)
    place = find_run(card, path)
    if place and (folder := RunFolder.open(place)).manifest.config_digest == card.config_digest:
        return RunEpisodes(folder)
    if not os.path.lexists(replay_path(path)):
        raise BadInput(
            f"{path}: this card's run is not here, and it has no replay beside it. Traces stay on the "
            "machine that made them, so run the policy again with `hylo bench run`"
        )
    return CardEpisodes(card, path, protocol)


def find_key(keys: Collection[str], episode: str, where: object) -> str:
    """The key that is `episode`, or the only one that ends so."""
    wanted = episode.strip()
    ending = f"#{wanted}" if wanted.isdecimal() else wanted
    found = [wanted] if wanted in keys else [key for key in keys if key.endswith(ending)]
    if len(found) > 1:
        raise BadInput(f"{where}: {episode!r} could be {listed(found)}; give more of the key")
    if not found:
        raise BadInput(
            f"{where}: there is no episode {episode!r} among {listed(keys, 2)}. `trace RUN` lists them"
        )
    return found[0]


def protocol_of(episodes: Episodes, given: ProtocolLike | None) -> Protocol:
    """The caller's, an installed one, or one of the repository that we are in.

    Never the copy in a card or a run folder, nor one that lies beside them: those may be a stranger's, and a
    protocol can name any code.
    """
    if given is not None:
        if (protocol := _as_played(load_protocol(given), episodes)).digest != episodes.board[2]:
            raise BadInput(
                f"{episodes.path}: this run is of another protocol than {protocol.name} ({protocol.digest})"
            )
        return protocol
    if found := _known(installed_catalogue(), episodes):
        return found
    if found := _known(Catalogue(root := find_protocols_root()), episodes):
        if root != Path.cwd():  # where the protocol's relative paths start
            raise BadInput(f"{episodes.path}: its protocol belongs to {root}; run this command there")
        return found
    raise BadInput(
        f"{episodes.path}: its protocol {episodes.board[0]!r:.80} ({episodes.board[2]:.16}) is neither "
        "installed nor this repository's. If you trust its file, give that as --protocol"
    )


def _known(catalogue: Catalogue, episodes: Episodes) -> Protocol | None:
    if known := catalogue.find(episodes.board):
        return known.protocol
    whole = catalogue.kept_under(re.sub(r"@[^+]*", "", episodes.board[0]))
    moved = (_as_played(one.protocol, episodes) for one in whole)
    return next((one for one in moved if one.board == episodes.board), None)


def _as_played(protocol: Protocol, episodes: Episodes) -> Protocol:
    """On the split and the trial's episodes that a result states. Neither can name any code."""
    if protocol.digest == episodes.board[2] or "@" not in episodes.board[0]:
        return protocol
    stated = validated(Protocol, episodes.stated, str(episodes.path))
    benchmark = protocol.benchmark.model_copy(update={"split": stated.benchmark.split})
    return protocol.model_copy(update={"name": stated.name, "benchmark": benchmark, "trial": stated.trial})


def perturbations_of(episodes: Episodes) -> list[Spec]:
    return [validated(Spec, one, f"{episodes.path}: perturb") for one in episodes.stated.get("perturb", ())]


def load_simulator(protocol: Protocol, keys: Sequence[str]) -> LoadedEnvironment:
    """For the tasks of `keys` alone, keeping the hidden state and drawing no images unasked."""
    job, wanted = protocol.job(), set(map(task_of, keys))
    if not (tasks := [task for task in job.tasks if task.id in wanted]):
        raise BadInput(f"the protocol {protocol.name} has no episode {listed(keys, 1):.200}")
    return LoadedEnvironment(replace(job, tasks=tasks, numbered=(), tracing=Tracing(image_every=0)))
