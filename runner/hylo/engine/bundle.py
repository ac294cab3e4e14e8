"""A job and its policy, with the source files that they name, for a machine that has none of them."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hylo.core.plugins import Spec
from hylo.core.refs import source_file
from hylo.engine.runner import Job


class SourceBundle:
    def __init__(self, job: Job, policy: Any) -> None:
        self._job, self._policy = job, policy
        self._files: dict[Path, tuple[Path, bytes]] = {}

        def pack(ref: str) -> str:
            if (path := source_file(ref)) and path.is_file():
                self._files[path] = path.resolve().parent, path.read_bytes()
            return ref

        self._rewritten(pack)

    def unpack(self, folder: Path) -> tuple[Job, Any]:
        """Write the files under `folder`, and return the job and the policy that name them there."""
        places = {}
        for number, (path, (origin, source)) in enumerate(self._files.items()):
            places[path] = folder / str(number) / path.name
            places[path].parent.mkdir()
            places[path].write_bytes(source)
            if origin.is_dir():  # on a shared disk, the file's neighbours can still be imported
                sys.path.append(str(origin))

        def moved(ref: str) -> str:
            path = source_file(ref)
            return f"{places[path]}:{ref.rpartition(':')[2]}" if path in places else ref

        return self._rewritten(moved)

    def _rewritten(self, change: Callable[[str], str]) -> tuple[Job, Any]:
        def walk(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: walk(item) for key, item in value.items()}
            if isinstance(value, list):
                return [walk(item) for item in value]
            return change(value) if isinstance(value, str) else value

        def spec(original: Any) -> Any:
            return Spec(**walk(original.model_dump())) if isinstance(original, Spec) else original

        safety = self._job.safety.model_copy(update={"guards": list(map(spec, self._job.safety.guards))})
        return replace(self._job, env=spec(self._job.env), safety=safety), spec(self._policy)
