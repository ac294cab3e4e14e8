"""A job and its policy, with the source files that they name, for a machine that has none of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hylo.core.nested import rewritten
from hylo.core.plugins import Spec
from hylo.core.refs import source_file
from hylo.engine.job import Job


class SourceBundle:
    def __init__(self, job: Job, *policy: Any) -> None:
        self._job, self._policy = job, policy
        self._files: dict[Path, tuple[Path, bytes]] = {}

        def pack(ref: str) -> str:
            if (path := source_file(ref)) and path.is_file():
                self._files[path] = path.resolve(), path.read_bytes()
            return ref

        self._with_references(pack)

    def unpack(self, folder: Path) -> tuple[Any, ...]:
        """Write the files under `folder`, and return the job and any policy, which now name them there."""
        places = {}
        for number, (path, (origin, source)) in enumerate(self._files.items()):
            if origin.is_file() and origin.read_bytes() == source:
                places[path] = origin  # on a shared disk, where it can import its neighbours
            else:
                places[path] = folder / str(number) / origin.name
                places[path].parent.mkdir()
                places[path].write_bytes(source)

        def moved(ref: str) -> str:
            path = source_file(ref)
            return f"{places[path]}:{ref.rpartition(':')[2]}" if path in places else ref

        return self._with_references(moved)

    def _with_references(self, change: Callable[[str], str]) -> tuple[Any, ...]:
        def text_changed(_: str, part: Any) -> Any:
            return change(part) if isinstance(part, str) else part

        def spec(original: Any) -> Any:
            return (
                Spec(**rewritten(original.model_dump(), text_changed))
                if isinstance(original, Spec)
                else original
            )

        safety = self._job.safety.model_copy(update={"guards": list(map(spec, self._job.safety.guards))})
        perturb = list(map(spec, self._job.perturb))
        job = replace(self._job, env=spec(self._job.env), safety=safety, perturb=perturb)
        return job, *map(spec, self._policy)
