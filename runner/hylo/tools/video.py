"""Videos of a finished run. They replay its recorded actions, so filming cannot change a score."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from fractions import Fraction
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hylo.catalogue.names import load_protocol
from hylo.catalogue.protocol import Protocol, ProtocolLike
from hylo.core.environment import Arrays, Environment, Frame, Task
from hylo.core.errors import BadInput, InfraFault
from hylo.core.files import replacing
from hylo.core.plugins import traits_of
from hylo.core.refs import user_traceback
from hylo.core.scene import Scene
from hylo.core.text import slug
from hylo.engine.runner import LoadedEnvironment
from hylo.store.runfolder import RunFolder

Picture = NDArray[np.uint8]

_MAX_FAILURES = 3  # in a row

_log = logging.getLogger(__name__)


def check_video() -> None:
    """Raise BadInput if no video could be written. Call it before a long run."""
    if find_spec("av") is None:
        raise BadInput("videos need PyAV, from the extra `video`: run `pip install av`")


def write_videos(
    protocol: ProtocolLike,
    run_dir: str | os.PathLike[str],
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Write an MP4 of each episode of a run. Those already there are kept.

    A simulator that cannot film, or that does not repeat an episode, gives a warning and no video.

    Args:
        protocol: the protocol that the run played: a `Protocol`, a name that `list_protocols` gives, or a
            file's path.
        run_dir: the run folder. The videos go into its `videos/`.
        progress: called with the number of episodes done, and their total.

    Returns:
        The videos' paths.
    """
    check_video()
    protocol, run = load_protocol(protocol), RunFolder.open(run_dir)
    if protocol.digest != run.manifest.protocol_digest:
        raise BadInput(f"{run_dir}: this run is of another protocol than {protocol.name} ({protocol.digest})")
    try:
        simulator = _with_pictures(protocol)
    except BadInput as error:
        _log.warning("There are no videos: %s", error)
        return []
    with closing(simulator):
        return list(_film(protocol, simulator, run, progress or (lambda *_: None)))


def _with_pictures(protocol: Protocol) -> LoadedEnvironment:
    """The protocol's simulator, with a camera added if it has neither one nor a scene."""
    simulator, traits = LoadedEnvironment(protocol.job()), traits_of("environment", protocol.env.type)
    if traits.scene or all(described.cameras for described in simulator.descriptions.values()):
        return simulator
    simulator.close()
    if not traits.camera_params:
        raise BadInput(f"the environment {protocol.env.type} has no camera and no scene")
    filming = protocol.env.model_copy(update={"params": {**protocol.env.params, **traits.camera_params}})
    return LoadedEnvironment(protocol.model_copy(update={"env": filming}).job())


def _film(
    protocol: Protocol, simulator: LoadedEnvironment, run: RunFolder, progress: Callable[[int, int], None]
) -> Iterator[Path]:
    tasks = {task.id: (number, task) for number, task in enumerate(protocol.episodes()[0])}
    scene = traits_of("environment", protocol.env.type).scene
    total, failures = sum(len(run.plan[number].seeds) for number in run.numbers), 0
    for done, (record, trace) in enumerate(run.traces()):
        progress(done, total)
        if record.status == "infra_invalid":
            continue
        name, _, seed = record.key.rpartition("#")
        number, task = tasks[name]
        # The number keeps apart the tasks whose names have one slug.
        path = run.path / "videos" / f"{number:02d}-{slug(name)}-{int(seed)}-{slug(record.status)}.mp4"
        description = simulator.descriptions[name]
        try:
            if not path.exists():
                frames = _replayed(
                    simulator.env, task, int(seed), record.steps, trace, bool(description.cameras)
                )
                views = _drawn(scene, list(frames)) if scene and not description.cameras else _filmed(frames)
                _encode(path, map(_side_by_side, views), description.hz)
        except Exception as error:  # the card is written, and no simulator's fault should hide that
            cause = error if isinstance(error, InfraFault | OSError) else user_traceback(error)
            _log.warning("There is no video of %s: %s", record.key, cause)
            if (failures := failures + 1) == _MAX_FAILURES:
                _log.warning("After %d failures in a row, the other episodes are not filmed.", failures)
                return
        else:
            failures = 0
            yield path


def _replayed(
    env: Environment, task: Task, seed: int, steps: int, trace: Arrays, render: bool
) -> Iterator[Frame]:
    frame, _ = env.reset(task, [seed], render)
    for step in range(steps + 1):
        if step:
            frame = env.step(np.zeros(1, np.intp), trace["executed"][step - 1 : step].copy(), render)
        for name, array in frame.state.items():
            if not np.allclose(array[0], trace[f"state.{name}"][step], rtol=0, atol=1e-6, equal_nan=True):
                raise InfraFault(
                    f"its replay leaves the recorded `{name}` at step {step}; `doctor` may say why"
                )
        yield frame


def _filmed(frames: Iterator[Frame]) -> Iterator[list[Picture]]:
    return ([np.atleast_3d(image[0]) for image in frame.images.values()] for frame in frames)


def _drawn(scene: Scene, frames: list[Frame]) -> Iterator[list[Picture]]:
    from hylo.tools.drawing import pictures

    def joined(parts: list[Arrays]) -> Arrays:
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    drawing = scene(joined([frame.state for frame in frames]), joined([frame.privileged for frame in frames]))
    return ([picture] for picture in pictures(drawing, len(frames)))


def _side_by_side(views: list[Picture]) -> Picture:
    """One picture, with the even height and width that H.264 needs."""
    height, width = max(len(view) for view in views), sum(view.shape[1] for view in views)
    picture, left = np.zeros((height + height % 2, width + width % 2, 3), np.uint8), 0
    for view in views:
        picture[: len(view), left : left + view.shape[1]] = view[..., : 3 if view.shape[2] >= 3 else 1]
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
