"""Which policies a card can make us build. Cards are untrusted: only built-in ones that declare it."""

from collections.abc import Mapping
from typing import Any

from hylo.core.nested import leaves
from hylo.core.plugins import policy_traits
from hylo.core.traits import PolicyTraits


def why_not_rerun(agent: Any) -> str | None:
    """Why a card's `agent` cannot be run again, or None if it can."""
    spec = {"type": agent} if isinstance(agent, str) else agent
    if not isinstance(spec, Mapping) or spec.keys() - {"type", "params"}:
        return "its policy is not built in"
    kind, params = spec.get("type"), spec.get("params", {})
    traits = policy_traits(kind) if isinstance(kind, str) else PolicyTraits()
    if not traits.rerunnable or not isinstance(params, Mapping):
        return "its policy is not built in"
    if traits.weights_param and params.get(traits.weights_param) is not None:
        return "its policy's weights are not shipped"
    # With numbers alone, no param can name a path, a module or an address.
    for keys, value in leaves(params):
        if isinstance(value, str) and keys[0] != traits.wraps and keys[-1] not in traits.word_params:
            return "its policy's params hold text"
    return why_not_rerun(params.get(traits.wraps)) if traits.wraps else None


def inner_traits(agent: Any) -> PolicyTraits:
    """The traits of the policy inside all of a spec's wrappers."""
    return _innermost(agent)[0]


def _innermost(agent: Any) -> tuple[PolicyTraits, Mapping[Any, Any]]:
    spec = {"type": agent} if isinstance(agent, str) else agent
    if not isinstance(spec, Mapping) or not isinstance(kind := spec.get("type"), str):
        return PolicyTraits(), {}
    given = spec.get("params")
    params = given if isinstance(given, Mapping) else {}
    if kind == "remote":
        return _innermost({"type": params.get("ref"), "params": params.get("params")})
    traits = policy_traits(kind)
    return _innermost(params.get(traits.wraps)) if traits.wraps else (traits, params)


def has_own_weights(agent: Any) -> bool:
    """Whether it is a built-in family, but with weights that its submitter trained."""
    traits, params = _innermost(agent)
    return traits.rerunnable and bool(traits.weights_param) and params.get(traits.weights_param) is not None
