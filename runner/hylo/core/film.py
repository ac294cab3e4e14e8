"""Notes the poses of a simulator's stages while its episodes play. It runs in runtimes: only NumPy."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hylo.core.environment import Arrays, Description, Environment, Floats, Frame, Ints, Task, episode_key
from hylo.core.refs import user_traceback
from hylo.core.stage import Goal, Part, Stage

MAX_PARTS, MAX_FACES = 5000, 5_000_000


class Film(NamedTuple):
    """One episode. Its parts name their arrays by hash, and its bodies are only those that it draws.

    With a goal, the last two bodies are its thing and its centre.
    """

    stage: dict[str, Any]
    poses: NDArray[np.float32]  # (frames, bodies, 7): at every `every`-th step, and at the last
    every: int


class _PoseLog(NamedTuple):
    key: str
    stage: Stage
    poses: list[NDArray[np.float32]]
    points: list[NDArray[np.float32]]  # the goal's

    def note(self, instead: bool = False) -> None:
        if instead:
            del self.poses[-1:], self.points[-1:]
        self.poses.append(np.array(self.stage.poses(), np.float32))
        if self.stage.goal:
            self.points.append(np.array(self.stage.goal.points(), np.float32))


class Filmed:
    """An environment that films the episodes in `keys`. `every` gives each task's steps between frames.

    A stage that raises ends the filming, never an episode.
    """

    def __init__(self, env: Environment, keys: Collection[str], every: dict[str, int]) -> None:
        self._env, self._every = env, every
        self._keys = set(keys) if callable(getattr(env, "stage", None)) else set()
        self._logs: dict[int, _PoseLog] = {}
        self._stride, self._steps = 1, 0
        self._fault: str | None = None
        self._known: set[str] = set()
        self._new: Arrays = {}
        self._listed: tuple[Sequence[Part], list[dict[str, Any]], list[int]] | None = None

    def describe(self, task: Task) -> Description:
        return self._env.describe(task)

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        self._logs, self._stride, self._steps = {}, self._every[task.id], 0
        started = self._env.reset(task, seeds, render)
        with self._guarded():
            for row, key in enumerate(episode_key(task.id, seed) for seed in seeds):
                if key in self._keys and (stage := self._env.stage(row)):  # type: ignore[attr-defined]
                    self._logs[row] = _PoseLog(key, stage, [], [])
                    self._logs[row].note()
        return started

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        frame = self._env.step(rows, actions, render)
        if self._logs:
            with self._guarded():
                for log in filter(None, map(self._logs.get, rows.tolist())):
                    # A frame off the stride was kept only in case it was the last.
                    log.note(instead=bool(self._steps % self._stride))
        self._steps += 1
        return frame

    def close(self) -> None:
        self._env.close()

    def films(self) -> list[Any]:
        """The last block's films by episode, the arrays not handed over before, and any fault's traceback."""
        films = {}
        with self._guarded():
            films = {log.key: list(self._film(log)) for log in self._logs.values()}
        found = [films, self._new, self._fault]
        self._logs, self._new, self._fault = {}, {}, None
        return found

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._keys, self._logs, self._fault = set(), {}, user_traceback(error)

    def _film(self, log: _PoseLog) -> Film:
        stage, poses = log.stage, np.stack(log.poses)
        if self._listed is None or self._listed[0] is not stage.parts:
            faces = sum(np.size(part.faces) for part in stage.parts) // 3
            if not 0 < len(stage.parts) <= MAX_PARTS or faces > MAX_FACES:
                raise ValueError(f"a stage takes 1 to {MAX_PARTS:,} parts and at most {MAX_FACES:,} faces")
            bodies = sorted({int(part.body) for part in stage.parts})
            hashes: dict[int, str] = {}  # parts often share a texture
            parts = [self._plain(part, hashes) | {"body": bodies.index(part.body)} for part in stage.parts]
            self._listed = stage.parts, parts, bodies
        _, parts, bodies = self._listed
        followed = [] if stage.follow is None else [stage.follow]
        if (
            poses.ndim != 3
            or poses.shape[2] != 7
            or not all(0 <= b < len(poses[0]) for b in bodies + followed)
        ):
            raise ValueError(
                f"a stage's poses must be (bodies, 7), for all its bodies, not {poses.shape[1:]}"
            )
        plain = {
            "parts": parts,
            "eye": _numbers("eye", stage.eye, 3),
            "target": _numbers("target", stage.target, 3),
            "follow": len(bodies) if followed else None,
            "credit": str(stage.credit),
        }
        poses = poses[:, bodies + followed]
        if stage.goal:
            plain["goal"], poses = _plain_goal(stage.goal), np.hstack([poses, _as_bodies(log.points)])
        return Film(plain, poses, self._stride)

    def _plain(self, part: Part, hashes: dict[int, str]) -> dict[str, Any]:
        sizes = {"rgba": 4, "position": 3, "quaternion": 4, "tile": 3}
        arrays = {name: getattr(part, name) for name in ("vertices", "faces", "uv", "texture")}
        for array in arrays.values():
            if array is not None and id(array) not in hashes:
                hashes[id(array)] = self._hashed(array)
        return {name: _numbers(name, getattr(part, name), size) for name, size in sizes.items()} | {
            name: hashes.get(id(array)) for name, array in arrays.items()
        }

    def _hashed(self, given: ArrayLike) -> str:
        if (array := np.asarray(given)).dtype.kind not in "fiu":
            raise ValueError(f"a part's arrays must hold numbers, not {given!r:.60}")
        name = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()
        if name not in self._known:
            self._known.add(name)
            self._new[name] = array
        return name


def _plain_goal(goal: Goal) -> dict[str, Any]:
    """An axis that does not count has the reach None."""
    reach = None if goal.reach is None else np.asarray(goal.reach, np.float64)
    if reach is not None and not (reach.shape in ((), (3,)) and (reach > 0).all() and reach.min() < np.inf):
        raise ValueError(f"a goal's reach must be one or three numbers above 0, not {goal.reach!r:.60}")
    axes = [] if reach is None else (reach + np.zeros(3)).tolist()
    return {"thing": str(goal.thing), "reach": [one if one < np.inf else None for one in axes] or None}


def _as_bodies(frames: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    if (points := np.stack(frames)).shape[1:] != (2, 3):
        raise ValueError(f"a goal's points must be (2, 3), not {points.shape[1:]}")
    return np.dstack([points, np.broadcast_to(np.array([1, 0, 0, 0], np.float32), (len(points), 2, 4))])


def _numbers(name: str, given: ArrayLike, size: int) -> list[float]:
    array = np.asarray(given, np.float64)
    if array.shape != (size,) or not np.isfinite(array).all():
        raise ValueError(f"a stage's {name} must be {size} finite numbers, not {given!r:.60}")
    numbers: list[float] = (array.round(5) + 0.0).tolist()
    return numbers
