"""A few bytes in a file, through which a process that may die or hang tells what it was doing."""

import os
import tempfile
from mmap import mmap
from pathlib import Path
from typing import Any

from hylo.core.environment import Environment


class Pulse:
    """Without a `path` it makes the file, which the other process then opens."""

    def __init__(self, path: str | None = None) -> None:
        if path is None:
            descriptor, path = tempfile.mkstemp(prefix="hylo-")
            os.ftruncate(descriptor, 8)
        else:
            descriptor = os.open(path, os.O_RDWR)
        self.path, self._count = path, memoryview(mmap(descriptor, 8)).cast("Q")
        os.close(descriptor)

    @property
    def beats(self) -> int:
        """Goes up whenever the simulator starts or ends a call."""
        return self._count[0]

    @property
    def simulating(self) -> bool:
        return bool(self._count[0] % 2)

    def beat(self, simulating: bool) -> None:
        self._count[0] = (self._count[0] | 1) + 1 + simulating

    def remove(self) -> None:
        """Those who have it open go on sharing it."""
        Path(self.path).unlink(missing_ok=True)

    def watching(self, env: Environment) -> Any:
        """`env`, with a beat around each `reset` and `step`."""
        return _Watched(env, self)


class _Watched:
    def __init__(self, env: Environment, pulse: Pulse) -> None:
        self._env, self._beat = env, pulse.beat
        self.describe, self.close = env.describe, env.close

    def reset(self, *args: Any) -> Any:
        return self._during(self._env.reset, args)

    def step(self, *args: Any) -> Any:
        return self._during(self._env.step, args)

    def _during(self, method: Any, args: tuple[Any, ...]) -> Any:
        self._beat(True)
        try:
            return method(*args)
        finally:
            self._beat(False)
