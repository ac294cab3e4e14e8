"""The runtime's side: builds one simulator or policy, and answers calls to it."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from hylo.core.environment import Description, Environment, Frame
from hylo.core.policy import LoadedPolicy
from hylo.core.refs import check_params, construct, import_ref
from hylo.runtimes.serving import serve


def main(descriptor: int) -> None:
    serve(descriptor, _Host(), may_refuse=("load", "describe", "check"))


class _LentPackage:
    """Finds a plug-in's package where hylo-bench is installed, so that a runtime needs no copy of it."""

    def __init__(self, name: str, file: Path) -> None:
        self._name, self._file = name, file

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == self._name:
            return spec_from_file_location(name, self._file)
        if not self._name.startswith(f"{name}."):
            return None
        # A folder above it that has no `__init__.py`.
        depth = self._name.count(".") - name.count(".") - (0 if self._file.name == "__init__.py" else 1)
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = [str(self._file.parents[depth])]
        return spec


class _Host:
    env: Environment
    policy: LoadedPolicy

    def load(
        self,
        kind: str,
        ref: str,
        params: Mapping[str, Any],
        label: str,
        builtin: bool,
        plugin: list[Any] | None,
    ) -> dict[str, Any]:
        """Build it, and return what it declares. `plugin` holds its distribution, package and file."""
        self._packages: dict[str, str] = {}
        if plugin:
            sys.meta_path.append(_LentPackage(*plugin[1:]))
            with suppress(metadata.PackageNotFoundError):  # a runtime's own copy comes first
                self._packages = {plugin[0]: metadata.version(plugin[0])}
        factory, self._sources = import_ref(ref, builtin=builtin)
        check_params(factory, params, label)
        built = construct(factory, params, label)
        if kind == "environment":
            self.env, self.close = built, built.close
            return {"sources": self._sources}
        self.policy = LoadedPolicy(built, self._sources)
        self.close = self.policy.close
        declared = ("block_size", "needs_images", "privileged", "artifacts")
        return {name: getattr(self.policy, name) for name in declared}

    def describe(self, *args: Any) -> Description:
        described = self.env.describe(*args)
        packages, artifacts = (
            {**self._packages, **described.packages},
            {**self._sources, **described.artifacts},
        )
        return replace(described, packages=packages, artifacts=artifacts)

    def reset(self, *args: Any) -> list[Any]:
        frame, instructions = self.env.reset(*args)
        return [frame, list(instructions)]

    def step(self, *args: Any) -> Frame:
        return self.env.step(*args)

    def check(self, description: Description) -> None:
        if hasattr(self.policy.policy, "check"):
            self.policy.policy.check(description)

    def reset_batch(self, *args: Any) -> None:
        self.policy.reset_batch(*args)

    def act_batch(self, *args: Any) -> Any:
        return self.policy.act_batch(*args)
