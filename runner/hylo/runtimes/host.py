"""The runtime's side: builds a simulator, a policy or both, and answers calls to them."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from hylo.core.environment import Description, Environment, Frame
from hylo.core.film import Filmed
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.perturbation import Perturbed
from hylo.core.policy import Acting
from hylo.core.refs import check_params, construct, import_ref
from hylo.core.witness import Witness
from hylo.runtimes.serving import serve


def main(descriptor: int) -> None:
    serve(descriptor, Host(), may_refuse=("load", "describe", "check"))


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


class Host:
    env: Environment
    policy: LoadedPolicy
    acting: Acting  # the policy, or its witness

    def __init__(self) -> None:
        self._opened = ExitStack()
        self.close = self._opened.close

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
        packages = {}
        if plugin:
            sys.meta_path.append(_LentPackage(*plugin[1:]))
            with suppress(metadata.PackageNotFoundError):  # a runtime's own copy comes first
                packages = {plugin[0]: metadata.version(plugin[0])}
        factory, sources = import_ref(ref, builtin=builtin)
        check_params(factory, params, label)
        built = construct(factory, params, label)
        if kind == "environment":
            self.env, self._packages, self._sources = built, packages, sources
            self._simulator = built
            self._opened.callback(built.close)
            return {"sources": sources}
        if kind == "perturbation":
            self._perturbed.add(built, label)
            self.env = self._perturbed
            return {"sources": sources}
        self.acting = self.policy = LoadedPolicy(built, sources, factory)
        self._opened.callback(self.policy.close)
        declared = ("block_size", "needs_images", "privileged", "artifacts", "origin", "opaque", "server")
        return {name: getattr(self.policy, name) for name in declared}

    def perturb(self, seed: int) -> None:
        """From now on only the perturbations that are loaded next apply."""
        self.env, self._perturbed = self._simulator, Perturbed(self._simulator, seed)

    def trial_steps(self) -> list[int | None]:
        return self._perturbed.trial_steps()

    def apply(self, ref: str, *args: Any) -> Any:
        """Call one of our functions with this host."""
        return import_ref(ref, builtin=True)[0](self, *args)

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

    def film(self, *args: Any) -> None:
        self.env = filmed = Filmed(self.env, *args)
        self.films = filmed.films

    def check_step_limit(self) -> str | None:
        fault: str | None = getattr(self._simulator, "check_step_limit", lambda: None)()
        return fault

    def check(self, description: Description) -> list[Any]:
        self.policy.fit(description)
        return [self.policy.cautions, self.policy.guesses, self.policy.needs_images]

    def watch(self) -> None:
        self.acting = Witness(self.policy)

    def witness(self, method: str, *args: Any) -> Any:
        return getattr(self.acting, method)(*args)

    def reset_batch(self, *args: Any) -> None:
        self.acting.reset_batch(*args)

    def act_batch(self, *args: Any) -> Any:
        return self.acting.act_batch(*args)
