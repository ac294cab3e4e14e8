"""Variants: protocols that differ from their base only in name, version, `timing` and `perturb`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from hylo.catalogue.folder import Listed
from hylo.catalogue.lockfile import Locked, changed_fields
from hylo.catalogue.protocol import Protocol
from hylo.core.errors import BadInput, unknown
from hylo.core.perturbation import level_of
from hylo.core.plugins import PluginInfo, Spec, find_plugin, perturbation_name, traits_of
from hylo.core.scorecard import MAX_NAME
from hylo.core.variant import FURTHER_AXES, PROBES, Variant

STRESS = "stress"  # BASE+stress is the suite of a base and its axes
LIMITS = "limits"  # BASE+limits is the table of its breaking points

_FREE = ("perturb", "timing")
_NUMBER = re.compile(r"-?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})([eE]-?[0-9]{1,2})?")


class Lineage(NamedTuple):
    """Of which base a protocol is a variant, and what it is called beside that."""

    base: Protocol | None  # None if only its name tells of one
    axis: str
    probe: bool


def lineage_of(variant: Protocol, known: Iterable[Protocol]) -> Lineage | None:
    """Its base is the one that its name begins with, or else one that lacks only its last perturbations."""
    named, axis = split_name(variant.name)
    likely = (one for one in known if one.name == named or _added(one, variant))
    order = sorted(
        likely, key=lambda one: (one.name != named, one.timing != variant.timing, len(one.perturb))
    )
    if base := next((one for one in order if variant_differences(one, variant)), None):
        nearest = base if named in ("", base.name) else None
        return Lineage(base, axis_name(base.name, variant.name), is_probe(variant, nearest))
    return Lineage(None, axis, is_probe(variant)) if named else None


def variant_name(base: str, axis: str) -> str:
    return f"{base}+{axis}"


def split_name(name: str) -> tuple[str, str]:
    """The base and the axis that a name tells. The base is empty if it tells none."""
    base, _, axis = name.rpartition("+")
    return base, axis


def axis_name(base: str, variant: str) -> str:
    return variant.removeprefix(variant_name(base, "")) or variant


def with_suffix(name: str, suffix: str) -> str:
    """A variant stays the variant of its base, as in BASE@SPLIT+AXIS."""
    base, plus, axes = name.partition("+")
    return (base[: MAX_NAME - len(suffix)] + suffix + plus + axes)[:MAX_NAME]


def standard_variants(base: Protocol) -> dict[str, Variant]:
    """Its axes and then its probes, by what follows the `+` in their names."""
    declared = traits_of("environment", base.env.type).variants(base.env.params)
    names = {one.name for one in declared}
    every = [*declared, *(one for one in (*FURTHER_AXES, *PROBES) if one.name not in names)]
    return {one.name: one for one in sorted(every, key=lambda one: one.probe)}


def standard_variant(base: Protocol, name: str) -> Protocol:
    """The protocol `BASE+name`, where `name` is an axis, a probe or `AXIS=LEVEL`."""
    axis, has_level, level = name.partition("=")
    if axis not in (known := standard_variants(base)):
        raise BadInput(f"{base.name}: {unknown('axis or probe', axis, known)}")
    one = _at_level(base, known[axis], level) if has_level else known[axis]
    if len(whole := variant_name(base.name, one.name)) > MAX_NAME:
        raise BadInput(f"{whole}: a protocol's name has at most {MAX_NAME} characters")
    about = f"{base.name} {'with the probe' if one.probe else 'under the stress axis'} {one.name}."
    perturb = [*base.perturb, Spec(type=one.type, params=dict(one.params))]
    return base.model_copy(update={"name": whole, "description": about, "perturb": perturb})


def level_name(axis: str, level: float) -> str:
    """One spelling for each level, so that 2 and 2.0 are one board."""
    return f"{axis}={Decimal(repr(level + 0)).normalize():f}"


def _at_level(base: Protocol, axis: Variant, text: str) -> Variant:
    label = f"{base.name}+{axis.name}={text:.60}"
    if not (usual := axis.params.get("levels")):
        raise BadInput(f"{label}: {axis.name} has no levels")
    if not _NUMBER.fullmatch(text):
        raise BadInput(f"{label}: a level is one number, as in {level_name(axis.name, usual[0])}")
    level = int(number) if (number := float(text)).is_integer() else number
    params = {**axis.params, "levels": [level]}
    if info := _ours(Spec(type=axis.type), base):  # any other is refused once it is loaded
        try:
            info.load()(**params)
        except BadInput as error:
            raise BadInput(f"{label}: {str(error).removeprefix('params.levels: ')}") from None
    return replace(axis, name=level_name(axis.name, level), params=params)


def is_one_level(variant: Protocol) -> bool:
    """Whether its name ends in `AXIS=LEVEL`."""
    base, axis = split_name(variant.name)
    return bool(base) and "=" in axis and len(levels_of(variant)) == 1


def listed_variant(base: Listed, name: str) -> Listed:
    """The board of a standard variant. It has its base's episodes, and retires with it."""
    protocol = standard_variant(base.protocol, name)
    own: dict[str, Any] = {"name": protocol.name, "digest": protocol.digest, "measured": protocol.measured()}
    locked = Locked.model_construct(**{f: getattr(base.episodes, f) for f in Locked.model_fields} | own)
    return replace(base, board=locked.board, protocol=protocol, locked=locked, base=base.base or base)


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
        named, axis = split_name(variant.name)
        added = variant.perturb[-1 if axis in standard else 0 :] if named else []
    else:
        added = _added(base, variant) if variant.timing == base.timing else []
    declared = [Spec(type=one.type, params=dict(one.params)) for one in standard.values() if one.probe]
    return bool(added) and all(spec.type in ("blank", "freeze") or spec in declared for spec in added)


def _added(base: Protocol, variant: Protocol) -> list[Spec]:
    """The perturbations that follow all of the base's."""
    shared = len(base.perturb)
    return variant.perturb[shared:] if variant.perturb[:shared] == base.perturb else []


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
    return _levels(variant.perturb[-1].params) if variant.perturb else []


def _levels(params: Mapping[str, Any]) -> list[Any]:
    levels = params.get("levels")
    numbers = isinstance(levels, list) and all(type(level) in (int, float) for level in levels)
    return list(levels or ()) if numbers else []


def episode_level(variant_levels: list[Any], key: str) -> float:
    """Which of `levels_of` the episode `task#seed` meets."""
    return level_of(variant_levels, int(key.rpartition("#")[2]))


def episode_levels(perturb: Sequence[Spec], key: str) -> dict[str, float]:
    """By type, the level of each perturbation in one episode."""
    found: dict[str, float] = {}
    for place, spec in enumerate(perturb, 1):
        if levels := _levels(spec.params):
            found[f"{spec.type}.{place}" if spec.type in found else spec.type] = episode_level(levels, key)
    return found
