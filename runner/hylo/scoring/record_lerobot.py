"""Our side of writing a LeRobot dataset. LeRobot itself writes it, in its runtime, from recorded files."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from hylo.core.environment import Description, task_of
from hylo.core.errors import BadInput, InfraFault
from hylo.core.parsing import read_json
from hylo.runtimes.client import start_host
from hylo.runtimes.process import CallFailed, ProcessLost
from hylo.runtimes.profile import find_runtime, read_profile
from hylo.scoring.session import Progress
from hylo.store.demonstrations import Logged

BATCH_STEPS = 20_000  # what an interruption can cost

_RUNTIME, _WRITER = "lerobot", "hylo.policies.lerobot.dataset"


class LeRobotWriter:
    """LeRobot's files are unreadable until it closes them. So we add batches, which can be undone."""

    def __init__(self, root: Path) -> None:
        self._root, self.staging = root, root / ".recording"
        self._undo = self.staging / "undo"
        here = _RUNTIME not in read_profile()["runtimes"] and find_spec("lerobot")
        runtime = find_runtime(None if here else _RUNTIME, None, {"HF_HUB_OFFLINE": "1"})
        self._process = start_host(runtime, quiet=True)
        self._process.send("apply", f"{_WRITER}:ready")  # it loads while the simulators do

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.end()

    def check(self, descriptions: Mapping[str, Description]) -> None:
        """Refuse now what would otherwise fail once all episodes are played."""
        for name, shape in (pair for one in descriptions.values() for pair in one.cameras.items()):
            if len(shape) != 3:
                raise BadInput(
                    f"a LeRobot dataset cannot hold {name}, an image of the shape {shape}; record it as npz"
                )
        forms = {task: (d.action_space.dim, d.hz, d.state, d.cameras) for task, d in descriptions.items()}
        first, *others = forms
        if odd := [task for task in others if forms[task] != forms[first]]:
            raise BadInput(
                f"a LeRobot dataset has one form for all tasks, but {first} and {odd[0]} differ in their "
                "states, cameras, actions or control rate. Record them as npz"
            )
        try:
            self._process.receive()
        except (CallFailed, ProcessLost) as error:
            cause = str(getattr(error, "output", error)).strip().rpartition("\n")[2]
            raise BadInput(
                f"LeRobot cannot write datasets here ({cause}). "
                "`hylo bench setup lerobot` builds a runtime that can"
            ) from None

    def n_episodes(self) -> int:
        """How many the dataset holds, once any unfinished batch is undone."""
        if self._undo.exists():
            kept = set((self._undo / "files").read_text().splitlines())
            for file in self._data_files() - kept:
                (self._root / file).unlink()
            for name in ("meta", "images"):
                shutil.rmtree(self._root / name, ignore_errors=True)
            if (self._undo / "meta").exists():
                shutil.copytree(self._undo / "meta", self._root / "meta")
            self._drop_undo()
        info = self._root / "meta" / "info.json"
        return int(read_json(info)["total_episodes"]) if info.exists() else 0

    def add(
        self, episodes: Sequence[tuple[Path, Logged]], description: Description, progress: Progress
    ) -> None:
        """Move these episodes from their files into the dataset."""
        done = 0
        for batch in _batches(episodes):
            with self._undoable():
                self._call(
                    "begin", str(self._root.absolute()), str((self.staging / "new").absolute()), description
                )
                for file, entry in batch:
                    progress(done, len(episodes))
                    self._call("add", str(file.absolute()), entry.instruction or task_of(entry.key))
                    done += 1
                self._call("finish")
            for file, _ in batch:
                file.unlink()
            progress(done, len(episodes))
        shutil.rmtree(self.staging, ignore_errors=True)

    @contextmanager
    def _undoable(self) -> Iterator[None]:
        shutil.rmtree(draft := self.staging / "draft", ignore_errors=True)
        draft.mkdir()
        (draft / "files").write_text("\n".join(self._data_files()))
        if (self._root / "meta").exists():
            shutil.copytree(self._root / "meta", draft / "meta")
        draft.rename(self._undo)
        yield
        self._drop_undo()

    def _drop_undo(self) -> None:
        shutil.rmtree(self._undo.rename(self.staging / "draft"))

    def _data_files(self) -> set[str]:
        return {str(file.relative_to(self._root)) for file in self._root.glob("data/*/*.parquet")}

    def _call(self, function: str, *args: Any) -> None:
        try:
            self._process.call("apply", f"{_WRITER}:{function}", *args)
        except (CallFailed, ProcessLost) as error:
            raise InfraFault(
                f"LeRobot could not write the dataset: {error}\n{getattr(error, 'output', '')}"
            ) from None


def _batches(episodes: Sequence[tuple[Path, Logged]]) -> Iterator[Sequence[tuple[Path, Logged]]]:
    first = steps = 0
    for end, (_, entry) in enumerate(episodes, 1):
        if (steps := steps + entry.steps) >= BATCH_STEPS or end == len(episodes):
            yield episodes[first:end]
            first, steps = end, 0
