"""The plug-in door: all that is found by name through entry points, ours and other packages' alike."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import (
    Distribution,
    EntryPoint,
    distribution,
    entry_points,
    packages_distributions,
)
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from hylo.core.errors import BadInput, PolicyLoadError, unknown
from hylo.core.former import FORMER_REFERENCES
from hylo.core.loaded_policy import LoadedPolicy
from hylo.core.models import Model, explain, validated
from hylo.core.refs import check_params, construct, import_ref, source_file, user_traceback
from hylo.core.sources import files_hash, find_package, find_source, is_installed
from hylo.core.traits import PolicyTraits, Traits

OUR_DISTRIBUTION = "hylo-bench"

Kind = Literal["policy", "environment", "benchmark", "guard", "perturbation", "protocols", "recipe", "traits"]

_GROUPS: dict[Kind, str] = {
    "policy": "hylo.policies",
    "environment": "hylo.environments",
    "benchmark": "hylo.benchmarks",
    "guard": "hylo.guards",
    "perturbation": "hylo.perturbations",
    "protocols": "hylo.protocols",
    "recipe": "hylo.recipes",
    "traits": "hylo.traits",
}
PLACEMENT = ("runtime", "python", "env", "timeout_s")  # the params that say where and how `remote` runs


class Spec(Model):
    """A plugin's type, and the keyword arguments of its constructor."""

    type: str = Field(min_length=1)
    params: dict[str, Any] = {}


def as_spec(value: Any, source: str) -> Spec:
    """A spec from `{type, params}` or from a bare type."""
    if isinstance(value, Spec):
        return value
    return validated(Spec, {"type": value} if isinstance(value, str) else value, source)


@dataclass(frozen=True)
class PluginInfo:
    """All that is known of a plug-in before it is built.

    `name` is its entry point's, or the reference itself for a user's own code, which has no `distribution`.
    """

    kind: Kind
    name: str
    reference: str  # `module:attr` or `path/file.py:attr`
    distribution: str | None = None

    @property
    def builtin(self) -> bool:
        """Whether hylo-bench itself offers it. Cards are untrusted: they can make us load such code only."""
        return self.distribution == OUR_DISTRIBUTION

    @property
    def module(self) -> str:
        return self.reference.partition(":")[0]

    @property
    def traits(self) -> Traits:
        """What its own package declares under its name."""
        return _declared_traits(self.name, self.distribution)

    def packages(self) -> dict[str, str]:
        """`{distribution: version}` of the package that it comes from, unless that is ours."""
        name = self.distribution or self._installed_by()
        return {name: distribution(name).version} if name and not self.builtin else {}

    def files_hash(self) -> str | None:
        """One hash over all files of another package's plug-in, its data too, as they are on disk now."""
        found = find_package(self.module) if self.distribution and not self.builtin else None
        if found is None:
            return None
        name, file = found
        lone_module = "." not in name and file.name != "__init__.py"
        return files_hash(file.parent, [file] if lone_module else file.parent.rglob("*"))

    def load(self) -> Any:
        """What an entry point names. Unlike `build`, this never imports from the working folder."""
        try:
            return EntryPoint(self.name, self.reference, _GROUPS[self.kind]).load()
        except Exception as error:
            raise PolicyLoadError(
                f"the package {self.distribution} cannot load {self.reference}:\n{user_traceback(error)}"
            ) from None

    def _installed_by(self) -> str | None:
        if source_file(self.reference) or not is_installed(find_source(self.module) or Path()):
            return None
        names = set(packages_distributions().get(self.module.partition(".")[0], ())) - {OUR_DISTRIBUTION}
        return names.pop() if len(names) == 1 else None


class Built(NamedTuple):
    instance: Any
    sources: dict[str, str]  # `{file name: sha256}` of the code as it was loaded; empty if that is built in
    factory: Any


@cache
def _entry_points() -> Any:
    return entry_points()


@cache
def _name_of(package: Distribution) -> str:
    return package.name  # each reading parses the package's whole metadata


@cache
def offered(kind: Kind) -> list[PluginInfo]:
    """Every entry point of a kind: ours first, then by package."""
    found = [
        PluginInfo(kind, point.name, point.value.replace(" ", ""), point.dist and _name_of(point.dist))
        for point in _entry_points().select(group=_GROUPS[kind])
    ]
    return sorted(found, key=lambda info: (not info.builtin, info.distribution or "", info.name))


@cache
def registered(kind: Kind) -> dict[str, PluginInfo]:
    """What is installed, by name. No plug-in can take the name of a built-in one."""
    return {info.name: info for info in reversed(offered(kind))}


def find_plugin(kind: Kind, name: str) -> PluginInfo | None:
    """The installed plug-in that has this name or reference. Nothing is imported."""
    same = (info for info in offered(kind) if info.reference == name)
    return registered(kind).get(FORMER_REFERENCES.get(name, name)) or next(same, None)


def plugin_info(kind: Kind, name: str) -> PluginInfo:
    """An installed plug-in, or the user's own code that `name` refers to. Nothing is imported."""
    if info := find_plugin(kind, name):
        return info
    if ":" in name.strip(":"):
        return PluginInfo(kind, name, name)
    own = "Name your own as module:Class or path/file.py:Class"
    raise BadInput(f"{unknown(kind, name, registered(kind))}. {own}")


def perturbation_name(name: str, environment: str) -> str:
    """The name by which a perturbation is found. A simulator's own are offered as `ENVIRONMENT.NAME`."""
    prefix = f"{info.name if (info := find_plugin('environment', environment)) else environment}."
    known = {one.removeprefix(prefix): one for one in sorted(registered("perturbation"), key=len)}
    known = {short: one for short, one in known.items() if "." not in short}
    if name in known or ":" in name.strip(":"):
        return known.get(name, name)
    if any(one.endswith(f".{name}") for one in registered("perturbation")):
        raise BadInput(f"{environment} has no perturbation {name!r}. It has {', '.join(sorted(known))}")
    raise BadInput(f"{unknown('perturbation', name, known)}. Name your own as path/file.py:Class")


def is_builtin(kind: Kind, name: str) -> bool:
    return (info := find_plugin(kind, name)) is not None and info.builtin


def traits_of(kind: Kind, name: str) -> Traits:
    """The traits of an installed plug-in. Any other name has the defaults."""
    return info.traits if (info := find_plugin(kind, name)) else Traits()


def policy_traits(name: str) -> PolicyTraits:
    """The traits of a built-in policy. `name` may come from a card: no other package's code is loaded."""
    traits = traits_of("policy", name) if is_builtin("policy", name) else None
    return traits if isinstance(traits, PolicyTraits) else PolicyTraits()


@cache
def _declared_traits(name: str, package: str | None) -> Traits:
    for info in offered("traits"):
        if (info.name, info.distribution) == (name, package):
            if not isinstance(traits := info.load(), Traits):
                raise BadInput(
                    f"the package {package}: its entry point {info.reference} must name a Traits object"
                )
            return traits
    return Traits()


def build(kind: Kind, spec: Spec) -> Built:
    info, label = plugin_info(kind, spec.type), f"{kind} {spec.type}"
    factory, sources = import_ref(info.reference, builtin=info.builtin)
    # A constructor that changes its arguments must not change the card.
    params = copy.deepcopy(spec.params)
    if info.builtin:
        params = checked_params(factory, params, label)
    else:
        check_params(factory, params, label)
    return Built(construct(factory, params, label), sources, factory)


def load_policy(spec: Any) -> LoadedPolicy:
    """Build the policy of a spec, or of a bare type, in the batched form."""
    return LoadedPolicy(*build("policy", hosted(as_spec(spec, "policy spec"))))


def hosted(spec: Spec) -> Spec:
    """A built-in policy that declares a runtime, as the `remote` spec that it stands for. Others stay."""
    if (runtime := policy_traits(spec.type).runtime) is None:
        return spec
    where = {name: value for name, value in spec.params.items() if name in PLACEMENT}
    params = {name: value for name, value in spec.params.items() if name not in PLACEMENT}
    default = {} if "python" in where else {"runtime": runtime}
    return Spec(type="remote", params={"ref": spec.type, "params": params, **default, **where})


def checked_params(factory: Any, params: Mapping[str, Any], label: str) -> dict[str, Any]:
    """The params of one of our own plugins, held to its annotations."""
    check_params(factory, params, label)
    annotated = inspect.signature(factory, eval_str=True).parameters
    checked = dict(params)
    for name in params.keys() & annotated.keys():
        annotation = annotated[name].annotation
        own_config = isinstance(annotation, type) and issubclass(annotation, Model)
        adapter = TypeAdapter(annotation, config=None if own_config else ConfigDict(allow_inf_nan=False))
        try:
            checked[name] = adapter.validate_python(params[name])
        except ValidationError as error:
            raise BadInput(f"{label}: params.{name}: {explain(error)}") from None
    return checked
