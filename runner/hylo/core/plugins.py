"""Policies, environments, benchmarks and guards, found by name through entry points."""

import copy
import inspect
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from hylo.core.errors import BadInput, unknown
from hylo.core.models import Model, explain, validated
from hylo.core.policy import LoadedPolicy
from hylo.core.refs import check_params, construct, import_ref, is_ours

Kind = Literal["policy", "environment", "benchmark", "guard"]

_GROUPS: dict[Kind, str] = {
    "policy": "hylo.policies",
    "environment": "hylo.environments",
    "benchmark": "hylo.benchmarks",
    "guard": "hylo.guards",
}


class Spec(Model):
    """A plugin's type, and the keyword arguments of its constructor."""

    type: str = Field(min_length=1)
    params: dict[str, Any] = {}


def as_spec(value: Any, source: str) -> Spec:
    """A spec from `{type, params}` or from a bare type."""
    if isinstance(value, Spec):
        return value
    return validated(Spec, {"type": value} if isinstance(value, str) else value, source)


@cache
def _installed() -> Any:
    return entry_points()


@cache
def registered(kind: Kind) -> dict[str, str]:
    """`{name: reference}` of what is installed. No plugin can take the name of a built-in one."""
    points = sorted(_installed().select(group=_GROUPS[kind]), key=lambda point: is_ours(point.value))
    return {point.name: point.value for point in points}


def is_builtin(kind: Kind, name: str) -> bool:
    """Whether `name` ships with us. Nothing else may be loaded on the word of a card."""
    return is_ours(registered(kind).get(name, ""))


def reference(kind: Kind, name: str) -> str:
    """`name` as `module:attr` or `file.py:attr`, without importing anything."""
    if name in registered(kind):
        return registered(kind)[name]
    if ":" in name.strip(":"):
        return name
    own = "Name your own as module:Class or path/file.py:Class"
    raise BadInput(f"{unknown(kind, name, registered(kind))}. {own}")


def build(kind: Kind, spec: Spec) -> Any:
    return _build(kind, spec)[0]


def load_policy(spec: Any) -> LoadedPolicy:
    """Build the policy of a spec, or of a bare type, in the batched form."""
    return LoadedPolicy(*_build("policy", as_spec(spec, "policy spec")))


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


def _build(kind: Kind, spec: Spec) -> tuple[Any, dict[str, str]]:
    ref, label = reference(kind, spec.type), f"{kind} {spec.type}"
    factory, source = import_ref(ref)
    # A constructor that changes its arguments must not change the card.
    params = copy.deepcopy(spec.params)
    if is_ours(ref):
        params = checked_params(factory, params, label)
    else:
        check_params(factory, params, label)
    return construct(factory, params, label), source
