"""Which protocols a stress test plays."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.names import load_protocol
from hylo.catalogue.protocol import SUFFIXES, Protocol
from hylo.catalogue.suites import suite_meant, variant_named
from hylo.catalogue.variants import (
    STRESS,
    axis_name,
    is_probe,
    level_name,
    standard_variant,
    standard_variants,
    variant_differences,
    variant_name,
)
from hylo.core.errors import BadArgument, listed, unknown
from hylo.core.variant import Variant
from hylo.results.limits import searchable_axes
from hylo.scoring.suite import suite_protocols


class Part(NamedTuple):
    """One protocol of a stress test. The base's `label` is empty."""

    label: str
    protocol: Protocol
    optional: bool = False  # it is left out if it cannot act


def stress_parts(base: Protocol, moved: Protocol, axes: Sequence[str], search: bool = False) -> list[Part]:
    """The base, and then the chosen variants or else the usual ones, all on the episodes of `moved`."""
    catalogue = Catalogue.around()
    known = {
        name: Part(name, standard_variant(base, name), one.optional)
        for name, one in standard_variants(base).items()
    }
    # A search names levels, and those are always a standard axis's, even beside a lab's namesake.
    ladders = searchable_axes(base) if search else {}
    usual = [
        name
        for name, one in standard_variants(base).items()
        if (one.played_by and (one.probe or name in ladders) if search else one.played_by == "stress")
    ]
    for one in reversed(catalogue.current()):  # a lab's own variants, the highest version last
        if (label := _label(base, one.protocol)) != one.protocol.name and label not in ladders:
            known.pop(label, None)
            if variant_differences(base, one.protocol):
                known[label] = Part(label, load_protocol(one.protocol.name))
    if not (axes or search) and any(
        one.suite.name == variant_name(base.name, STRESS) for one in catalogue.suites
    ):
        own = suite_meant(variant_name(base.name, STRESS))
        boards = [one for one in (suite_protocols(own) if own else ()) if variant_differences(base, one)]
        known |= {_label(base, one): Part(_label(base, one), one) for one in boards}
        probes = [name for name in usual if name in known and is_probe(known[name].protocol, base)]
        usual = [*(_label(base, one) for one in boards), *probes] if boards else usual
    chosen = [_chosen(base, axis, known) for axis in axes] or [known[name] for name in usual if name in known]
    chosen = [_first_rung(base, part, ladders) for part in chosen] if search else chosen

    def beside(variant: Protocol) -> Protocol:
        name = variant_name(moved.name, _label(base, variant))
        return (
            variant
            if moved == base
            else variant.model_copy(update={"name": name, "benchmark": moved.benchmark, "trial": moved.trial})
        )

    once = {part.label: part._replace(protocol=beside(part.protocol)) for part in chosen}
    return [Part("", moved), *once.values()]


def _first_rung(base: Protocol, part: Part, ladders: dict[str, Variant]) -> Part:
    """An axis at the level that its search begins with. A probe stays as it is."""
    if is_probe(part.protocol, base):
        return part
    if part.label not in ladders:
        raise BadArgument(
            f"axes: {part.label} has no ladder of levels to search; {listed(ladders, 20)} have one", "--axis"
        )
    levels = ladders[part.label].ladder
    name = level_name(part.label, levels[(len(levels) - 1) // 2])
    return Part(name, standard_variant(base, name), part.optional)


def _chosen(base: Protocol, axis: str, known: dict[str, Part]) -> Part:
    if part := known.get(axis_name(base.name, axis)):
        return part._replace(optional=False)
    is_file = Path(axis).suffix.lower() in SUFFIXES
    if not is_file and re.split("[+=]", name := axis_name(base.name, axis))[0] in known:
        variant = base
        for one in name.split("+"):
            variant = variant_named(variant, one, Catalogue.around())
        return Part(_label(base, variant), variant)
    if not is_file and not Catalogue.around().named(axis):
        raise BadArgument(f"axes: {unknown('axis or probe', axis, known)}", "--axis")
    if not variant_differences(base, variant := load_protocol(axis)):
        rule = "It must differ in `perturb` or `timing`, and else only in its name and version"
        raise BadArgument(f"axes: {axis} is no variant of {base.name}. {rule}", "--axis")
    if variant.name == base.name:
        raise BadArgument(f"axes: {axis} needs a name of its own, such as {base.name}+wind", "--axis")
    return Part(_label(base, variant), variant)


def _label(base: Protocol, variant: Protocol) -> str:
    return axis_name(base.name, variant.name)
