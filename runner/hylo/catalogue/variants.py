"""Variants: protocols that differ from their base only in name, version, `timing` and `perturb`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hylo.catalogue.folder import Listed
from hylo.catalogue.lockfile import Locked, changed_fields
from hylo.catalogue.protocol import Protocol
from hylo.core.errors import BadInput, unknown
from hylo.core.perturbation import level_of
from hylo.core.plugins import PluginInfo, Spec, find_plugin, perturbation_name, traits_of
from hylo.core.scorecard import MAX_NAME
from hylo.core.variant import PROBES, Variant

STRESS = "stress"  # BASE+stress is the suite of a base and its axes

_FREE = ("perturb", "timing")


def standard_variants(base: Protocol) -> dict[str, Variant]:
    """Its axes and then its probes, by what follows the `+` in their names."""
    declared = traits_of("environment", base.env.type).variants(base.env.params)
    found = {one.name: one for one in sorted(declared, key=lambda one: one.probe)}
    return found | {one.name: one for one in PROBES if one.name not in found}


def standard_variant(base: Protocol, name: str) -> Protocol:
    """The protocol `BASE+name`."""
    if name not in (known := standard_variants(base)):
        raise BadInput(f"{base.name}: {unknown('axis or probe', name, known)}")
    if len(f"{base.name}+{name}") > MAX_NAME:
        raise BadInput(f"{base.name}+{name}: a protocol's name has at most {MAX_NAME} characters")
    return _derived(base, known[name])


def listed_variants(base: Listed) -> Iterator[Listed]:
    """The boards of its standard variants. They have its episodes, and retire with it."""
    for one in standard_variants(base.protocol).values():
        protocol = _derived(base.protocol, one)
        own: dict[str, Any] = {
            "name": protocol.name,
            "digest": protocol.digest,
            "measured": protocol.measured(),
        }
        locked = Locked.model_construct(**{f: getattr(base.episodes, f) for f in Locked.model_fields} | own)
        board = protocol.name, protocol.version, locked.digest
        yield replace(base, board=board, protocol=protocol, locked=locked, base=base)


def variant_differences(first: Protocol, second: Protocol) -> list[str] | None:
    """Which of `perturb` and `timing` differ, or None if the two are no variants of one base."""
    changed = [
        key for key in changed_fields(first.measured(), second.measured()) if key not in ("name", "version")
    ]
    return changed if set(changed) <= set(_FREE) else None


def is_probe(variant: Protocol, base: Protocol | None = None) -> bool:
    """Whether all that it does to its base is to take inputs away. It then stands in no mean and no rank.

    Without a `base`, its name must say that it is a variant.
    """
    standard = standard_variants(variant) if variant.perturb else {}
    if base is None:
        _, plus, name = variant.name.rpartition("+")
        added = variant.perturb[-1 if name in standard else 0 :] if plus else []
    else:
        shared = variant.perturb[: len(base.perturb)] == base.perturb and variant.timing == base.timing
        added = variant.perturb[len(base.perturb) :] if shared else []
    declared = [Spec(type=one.type, params=dict(one.params)) for one in standard.values() if one.probe]
    return bool(added) and all(spec.type in ("blank", "freeze") or spec in declared for spec in added)


def same_starts(first: Protocol, second: Protocol) -> bool:
    """Whether two variants of one base must begin each episode alike."""
    return _start_movers(first) == _start_movers(second)


def _start_movers(variant: Protocol) -> dict[int, Spec]:
    """Our `start`, and whatever is not ours. Each draws its random numbers by its place in the list."""
    specs = enumerate(variant.perturb)
    return {place: spec for place, spec in specs if spec.type == "start" or not _ours(spec, variant)}


def _ours(spec: Spec, variant: Protocol) -> PluginInfo | None:
    """The protocol may be a card's, so no other perturbation is loaded."""
    with suppress(BadInput):
        info = find_plugin("perturbation", perturbation_name(spec.type, variant.env.type))
        return info if info and info.builtin else None
    return None


def level_unit(variant: Protocol) -> str:
    """The unit of `levels_of`, where the perturbation is ours. It says so if there are others too."""
    info = _ours(variant.perturb[-1], variant) if variant.perturb else None
    others = f"the last of {len(variant.perturb)} perturbations" if variant.perturb[1:] else ""
    return "; ".join(filter(None, (str(info.load().unit) if info else "", others)))


def levels_of(variant: Protocol) -> list[Any]:
    """The levels of the last of its perturbations, which is the one that a standard variant adds."""
    levels = variant.perturb[-1].params.get("levels") if variant.perturb else None
    numbers = isinstance(levels, list) and all(type(level) in (int, float) for level in levels)
    return list(levels or ()) if numbers else []


def episode_level(variant_levels: list[Any], key: str) -> float:
    """Which of `levels_of` the episode `task#seed` meets."""
    return level_of(variant_levels, int(key.rpartition("#")[2]))


def _derived(base: Protocol, one: Variant) -> Protocol:
    about = f"{base.name} {'with the probe' if one.probe else 'under the stress axis'} {one.name}."
    perturb = [*base.perturb, Spec(type=one.type, params=dict(one.params))]
    return base.model_copy(
        update={"name": f"{base.name}+{one.name}", "description": about, "perturb": perturb}
    )
