"""Videos of a finished run. They replay its recorded actions, so filming cannot change a score."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.core.environment import Arrays, Environment, Frame, Task
from hylo.core.errors import BadArgument, BadInput, InfraFault
from hylo.core.files import replacing
from hylo.core.images import as_picture
from hylo.core.plugins import traits_of
from hylo.core.record import Record
from hylo.core.refs import user_traceback
from hylo.core.scene import Scene
from hylo.core.text import slug
from hylo.engine.caller import process_restored
from hylo.engine.simulator import LoadedEnvironment
from hylo.results.clean_cards import clean_card, lost_episodes
from hylo.results.failures import failures_text, reason_of
from hylo.tools.episodes import Episodes, RunLike, find_key, load_simulator, open_episodes, protocol_of

Picture = NDArray[np.uint8]

_MAX_FAILURES = 3  # in a row
_MAX_FPS = 25  # unless asked for: drawing is nearly all of the time, and the eye needs no more

_log = logging.getLogger(__name__)


def check_video() -> None:
    """Raise BadInput if no video could be written. Call it before a long run."""
    if find_spec("av") is None:
        raise BadInput("videos need PyAV, from the extra `video`: run `pip install av`")


def write_videos(
    protocol: ProtocolLike | None,
    run_dir: RunLike,
    progress: Callable[[int, int], None] | None = None,
    *,
    episodes: Sequence[str] = (),
    failures: bool = False,
    lost: bool = False,
    reason: str | None = None,
    limit: int | None = None,
    every: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> list[Path]:
    """Write an MP4 of each chosen episode of a run, or of all. Those already in its own folder are kept.

    A simulator that cannot film, or that does not repeat an episode, gives a warning and no video.

    Args:
        protocol: the protocol that the run played: a `Protocol`, a name that `list_protocols` gives, or a
            file's path. None finds it among the installed ones and this repository's.
        run_dir: a run folder, or a card whose run or replay is here.
        progress: called with the number of episodes done, and their total.
        episodes: film only these. Each is a key, or an end of it that only one key has.
        failures: film only the episodes that were not solved.
        lost: on a variant, film only the episodes that the policy's clean card solved and this one did not.
            Where the protocol ranks by score, those that lost a quarter of theirs.
        reason: film only the failures whose reason, as `list_episodes` gives it, holds these words.
        limit: film only the first so many.
        every: draw every Nth step, and the last. By default, as many as give at most 25 frames a second.
        out: the folder to write to, if not the run's `videos/`, or for a replay one under `runs/videos/`.

    Returns:
        The videos' paths.
    """
    check_video()
    for name, count in (("limit", limit), ("every", every)):
        if count is not None and count < 1:
            raise BadArgument(f"{name} must be 1 or more, not {count}")
    source = open_episodes(run_dir, protocol)
    with process_restored():
        played = protocol_of(source, protocol)
        records, keys = _chosen(source, episodes, failures, reason), _lost(source) if lost else None
        if not (records := [one for one in records if keys is None or one.key in keys][:limit]):
            if reason is None or lost:
                _log.info("There is no %sepisode to film.", "such " if failures or lost else "")
            return []
        try:
            simulator = _with_pictures(played, [record.key for record in records])
        except BadInput as error:
            _log.warning("There are no videos: %s", error)
            return []
        with closing(simulator):
            studio = _Studio(played, simulator, source, every, None if out is None else Path(out))
            return list(studio.film(records, progress or (lambda *_: None)))


def _chosen(source: Episodes, episodes: Sequence[str], failures: bool, reason: str | None) -> list[Record]:
    named = [episodes] if isinstance(episodes, str) else episodes
    keys = {find_key(source.keys, episode, source.path) for episode in named}
    left_out = ("infra_invalid", "success") if failures else ("infra_invalid",)
    records = [
        one for one in source.records() if one.status not in left_out and (not keys or one.key in keys)
    ]
    if reason is None:
        return records
    words, info = " ".join(reason.casefold().split()), source.measure_info
    found = [one for one in records if (why := reason_of(one, info)) and words in why.casefold()]
    if not found:
        known = failures_text(records, info) or "None is unsolved, or their reasons were not recorded"
        _log.info("No episode failed for the reason %r. %s.", reason, known)
    return found


def _lost(source: Episodes) -> set[str]:
    if not source.stated.get("perturb"):
        raise BadArgument(
            "lost sets a variant's episodes against the clean ones, so name the variant's card or run"
        )
    if not (clean := clean_card(source.card, source.tree)):
        raise BadArgument(
            f"lost needs this policy's clean card, and {source.tree} has none. `stress` plays both"
        )
    return lost_episodes(source.card, clean)


def _with_pictures(protocol: Protocol, keys: Sequence[str]) -> LoadedEnvironment:
    """The protocol's simulator, with a camera added if it has neither one nor a scene."""
    simulator, traits = load_simulator(protocol, keys), traits_of("environment", protocol.env.type)
    if traits.scene or all(described.cameras for described in simulator.descriptions.values()):
        return simulator
    simulator.close()
    if not traits.camera_params:
        raise BadInput(f"the environment {protocol.env.type} has no camera and no scene")
    filming = protocol.env.model_copy(update={"params": {**protocol.env.params, **traits.camera_params}})
    return load_simulator(protocol.model_copy(update={"env": filming}), keys)


class _Studio:
    def __init__(
        self,
        protocol: Protocol,
        simulator: LoadedEnvironment,
        source: Episodes,
        every: int | None,
        out: Path | None,
    ) -> None:
        self._simulator, self._source, self._every, self._out = simulator, source, every, out
        self._tasks = {task.id: (number, task) for number, task in enumerate(protocol.episodes()[0])}
        self._scene = traits_of("environment", protocol.env.type).scene

    def film(self, records: Sequence[Record], progress: Callable[[int, int], None]) -> Iterator[Path]:
        failures = 0
        for done, record in enumerate(records):
            progress(done, len(records))
            try:
                path = self._video(record)
            except Exception as error:  # the card is written, and no simulator's fault should hide that
                cause = error if isinstance(error, BadInput | InfraFault | OSError) else user_traceback(error)
                _log.warning("There is no video of %s: %s", record.key, cause)
                if (failures := failures + 1) == _MAX_FAILURES:
                    _log.warning("After %d failures in a row, the other episodes are not filmed.", failures)
                    return
            else:
                failures = 0
                yield path

    def _video(self, stated: Record) -> Path:
        name, _, seed = stated.key.rpartition("#")
        number, task = self._tasks[name]
        # The number keeps apart the tasks whose names have one slug.
        stem = f"{number:02d}-{slug(name)}-{int(seed)}-{slug(stated.status)}"
        path = (
            self._out or self._source.videos
        ) / f"{stem}{f'-every{self._every}' if self._every else ''}.mp4"
        if path.exists() and not self._out:  # any other folder may hold another run's
            return path
        record, trace = self._source.trace(stated.key, self._simulator)
        if record.status != stated.status:
            raise InfraFault(f"its replay ends as {record.status}")
        description = self._simulator.descriptions[name]
        every = self._every or math.ceil(description.hz / _MAX_FPS - 1e-9)
        shown = [*range(0, record.steps, every), record.steps]
        rendered = set(shown if description.cameras else ())
        frames = _replayed(self._simulator.env, task, int(seed), record.steps, trace, rendered)
        views = (
            _drawn(self._scene, list(frames), shown)
            if self._scene
            else (_images(f) for f in frames if f.images)
        )
        _encode(path, map(_side_by_side, views), description.hz / every)
        return path


def _replayed(
    env: Environment, task: Task, seed: int, steps: int, trace: Arrays, rendered: set[int]
) -> Iterator[Frame]:
    frame, _ = env.reset(task, [seed], 0 in rendered)
    for step in range(steps + 1):
        if step:
            frame = env.step(
                np.zeros(1, np.intp), trace["executed"][step - 1 : step].copy(), step in rendered
            )
        for name, array in frame.state.items():
            if not np.allclose(array[0], trace[f"state.{name}"][step], rtol=0, atol=1e-6, equal_nan=True):
                raise InfraFault(
                    f"its replay leaves the recorded `{name}` at step {step}; `doctor` may say why"
                )
        yield frame


def _images(frame: Frame) -> list[Picture]:
    return [as_picture(image[0]) for image in frame.images.values()]


def _drawn(scene: Scene, frames: list[Frame], shown: Sequence[int]) -> Iterator[list[Picture]]:
    """The scene, and beside it what the policy was shown: a perturbed state, and each camera's image."""
    from hylo.tools.scene_frames import pictures

    def joined(parts: list[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def enlarged(image: Picture, height: int) -> Picture:
        times = max(height // len(image), 1)
        return image.repeat(times, 0).repeat(times, 1)

    state, hidden = joined([frame.state for frame in frames]), joined([frame.privileged for frame in frames])
    told = joined([frame.shown or frame.state for frame in frames])
    same = all(np.array_equal(state[name], told[name]) for name in state)
    films = [pictures(scene(one, hidden), len(frames), shown) for one in ([state] if same else [state, told])]
    for step, *drawn in zip(shown, *films, strict=True):
        yield [*drawn, *(enlarged(image, len(drawn[0])) for image in _images(frames[step]))]


def _side_by_side(views: list[Picture]) -> Picture:
    """One picture, with the even height and width that H.264 needs."""
    height, width = max(len(view) for view in views), sum(view.shape[1] for view in views)
    picture, left = np.zeros((height + height % 2, width + width % 2, 3), np.uint8), 0
    for view in views:
        picture[: len(view), left : left + view.shape[1]] = view[..., :3]
        left += view.shape[1]
    return picture


def _encode(path: Path, pictures: Iterator[Picture], hz: float) -> None:
    import av

    first = next(pictures)
    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(hz).limit_denominator(1000)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})
        stream.height, stream.width, stream.pix_fmt = first.shape[0], first.shape[1], "yuv420p"
        for picture in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
