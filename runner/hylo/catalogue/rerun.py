"""Which policies may be built on the word of a card. What is not listed here never is."""

from collections.abc import Mapping
from typing import Any

PRIVILEGED = {"baseline.libero_scripted"}
NOISELESS = {"baseline.nearest_object", "baseline.planar_ik", "composable.object_reach"}
# A processor's last digits die away in these policies. In the others they can grow into another episode.
STEADY = {*NOISELESS, "baseline.random"}

_LEARNED = {f"policy.{name}" for name in ("bc", "flow", "knn", "mpc", "tokens")}
_PLAIN = _LEARNED | PRIVILEGED | STEADY
# Each wrapper, and its param that holds another spec.
_WRAPPERS = {"policy": "policy", "steered": "sampler", "temporal_ensemble": "policy"}
# The only params that may be text. All others are numbers, so none can name a path, a module or an address.
_WORDS = {"selector"}


def why_not_rerun(agent: Any) -> str | None:
    """Why a card's `agent` cannot be run again, or None if it can."""
    spec = {"type": agent} if isinstance(agent, str) else agent
    if not isinstance(spec, Mapping) or spec.keys() - {"type", "params"}:
        return "its policy is not built in"
    kind, params = spec.get("type"), spec.get("params", {})
    if not isinstance(kind, str) or kind not in {*_PLAIN, *_WRAPPERS} or not isinstance(params, Mapping):
        return "its policy is not built in"
    if kind in _LEARNED and params.get("path") is not None:
        return "its policy's weights are not shipped"
    inner = _WRAPPERS.get(kind)
    if _has_text({name: value for name, value in params.items() if name != inner}):
        return "its policy's params hold text"
    return why_not_rerun(params.get(inner)) if inner else None


def core_type(agent: Any) -> str | None:
    """The type of the policy inside all of a spec's wrappers."""
    spec = {"type": agent} if isinstance(agent, str) else agent
    if not isinstance(spec, Mapping) or not isinstance(kind := spec.get("type"), str):
        return None
    given = spec.get("params")
    params = given if isinstance(given, Mapping) else {}
    if kind == "remote":
        return core_type({"type": params.get("ref"), "params": params.get("params")})
    return core_type(params.get(_WRAPPERS[kind])) if kind in _WRAPPERS else kind


def _has_text(value: Any, name: str = "") -> bool:
    if isinstance(value, Mapping):
        return any(_has_text(item, key) for key, item in value.items())
    if isinstance(value, list):
        return any(map(_has_text, value))
    return isinstance(value, str) and name not in _WORDS
