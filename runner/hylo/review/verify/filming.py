"""The motion and the images that the site plays, from episodes that are played again."""

import logging
import math
from dataclasses import replace
from typing import Any, cast

from hylo.catalogue.protocol import Protocol
from hylo.core.environment import Arrays, task_of
from hylo.core.errors import InfraFault
from hylo.core.film import Film, Filmed
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.scene import draw_trace
from hylo.core.scorecard import MeasureInfo
from hylo.engine.blocks import Block
from hylo.engine.endings import ending_of
from hylo.engine.loop import run_block
from hylo.engine.settings import Tracing
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.trace import column, episode_trace
from hylo.results.failures import reason_of
from hylo.review.verify.snapshots import MAX_IMAGES, Snapshots
from hylo.store import motion, strips
from hylo.store.measures import measure_info
from hylo.store.playback import Playback
from hylo.store.replay import Chunks
from hylo.store.scenery import Scenery, piece_of

_log = logging.getLogger(__name__)


class Filming:
    """Puts a camera on `simulator`. A picture must not cost a card its level, so a fault only ends it."""

    def __init__(self, protocol: Protocol, simulator: LoadedEnvironment, keys: list[str]) -> None:
        self._simulator, self._scenery = simulator, Scenery()
        self._scene = traits_of("environment", protocol.env.type).scene
        self._keys = set(chosen := motion.in_turns(keys)[: motion.MAX_EPISODES])
        self._pictured = motion.pictured(keys) & self._keys
        self._films: dict[str, Any] = {}
        self._snapshots, self._asked = Snapshots([], ()), False
        self._images: dict[str, str] = {}  # the pieces that only this block names
        every = {
            task: max(1, int(described.hz // motion.FRAMES_PER_SECOND))
            for task, described in simulator.descriptions.items()
        }
        self._camera = cast(Any, simulator.env)
        if protocol.env.remote:  # poses are noted where the simulator runs, and fetched once for a block
            self._camera.film(chosen, every)
        else:
            simulator.env = self._camera = Filmed(simulator.env, chosen, every)

    def piece(self, name: str) -> str:
        return self._images.get(name) or self._scenery.pieces[name]

    def drop_images(self) -> None:
        self._images = {}

    def begin(self, block: Block, asked: bool) -> Snapshots:
        """Before each block. What it returns takes the images that a policy is `asked` with."""
        self._snapshots, self._asked = Snapshots(block.keys, self._pictured), asked
        return self._snapshots

    def collect(self, records: list[Record]) -> None:
        """After each block."""
        self._films = {}
        if not self._keys or any(record.status == "infra_invalid" for record in records):
            return
        try:
            self._films, arrays, fault = self._camera.films()
            self._scenery.arrays |= arrays
        except InfraFault as error:
            fault, self._keys = str(error), set()
        if fault:
            _log.warning("The site cannot play %s in 3D:\n%s", records[0].key, fault)

    def draw(self, alone: Block, chunks: Chunks, record: Record) -> None:
        """Play an episode once more, for its camera's images. No policy was asked, so none was drawn."""
        rules = self._simulator.rules[alone.task.id]
        shown = self.wants(record) and (self._scene or record.key in self._films)
        if not (shown and rules.description.cameras and record.key in self._pictured):
            return
        rules = replace(rules, tracing=Tracing(image_every=math.ceil(2 * record.steps / MAX_IMAGES) or 1))
        [again], table = run_block(self._simulator.env, LoadedPolicy(Playback([chunks])), alone, rules)
        if again.status == "infra_invalid":
            self._without_images(record, again.error)
            return
        trace = episode_trace(table, 0)
        names = [name for name in rules.description.cameras if f"images.{name}" in trace]
        self._snapshots.taken[record.key] = [
            (step, {name: trace[f"images.{name}"][place] for name in names})
            for place, step in enumerate(map(int, trace.get("image_step", ())))
        ]

    def wants(self, record: Record) -> bool:
        return record.key in self._keys and record.status != "infra_invalid"

    def episode(self, record: Record, trace: Arrays) -> str | None:
        if not self.wants(record):
            return None
        try:
            if record.key in self._films:
                film = Film(*self._films[record.key])
                picture = motion.staged(self._scenery.stage(film.stage), film.poses, film.every, record.steps)
            elif self._scene:
                picture = motion.drawn(draw_trace(self._scene, trace), len(trace["step"]))
            else:
                return None
            picture |= self._verdict(record, {} if picture.get("reach") else trace) | self._seen(record)
            hz = float(self._simulator.descriptions[task_of(record.key)].hz)
            return motion.episode_motion(picture, trace, hz, record.instruction)
        except Exception as error:
            _log.warning("The site cannot play %s:\n%s", record.key, user_traceback(error))
            self._keys = set()
            return None

    def _verdict(self, record: Record, trace: Arrays) -> dict[str, Any]:
        """Why it ended, and the course of the first measure that has a threshold."""
        described = self._simulator.descriptions[task := task_of(record.key)]
        info = [MeasureInfo.model_construct(**one) for one in measure_info({task: described})]
        endings = dict.fromkeys(filter(None, (ending_of(record), reason_of(record, info))))
        found: dict[str, Any] = {"endings": list(endings)} if endings else {}
        for name, measure in described.measures.items():
            if measure.threshold is not None and column(name) in trace:
                return found | {"gauge": motion.gauge(name, measure, trace[column(name)])}
        return found

    def _seen(self, record: Record) -> dict[str, Any]:
        if record.key not in self._pictured or not (taken := self._snapshots.taken.get(record.key)):
            return {}
        steps, frames = zip(*taken, strict=True)
        try:
            pieces = {"strip": piece_of(strips.strip(frames)), "still": piece_of(strips.still(frames[0]))}
        except Exception as error:
            self._without_images(record, user_traceback(error))
            return {}
        self._images |= dict(pieces.values())
        images = {"steps": steps, "cameras": list(frames[0])[: strips.MAX_CAMERAS], "asked": self._asked}
        return {"images": images | {kind: name for kind, (name, _) in pieces.items()}}

    def _without_images(self, record: Record, fault: str | None) -> None:
        _log.warning("The site cannot show the images of %s:\n%s", record.key, fault)
        self._pictured = set()
