"""The standard variants that a simulator declares: its stress axes and its probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

MAX_RUNGS = 15


@dataclass(frozen=True)
class Variant:
    """One perturbation that `BASE+name` adds to a protocol. Once released, it must never change.

    Args:
        name: what follows the `+`, such as `delay`.
        type: the perturbation's type.
        params: its params. An axis has three `levels`, from mild to hard.
        probe: true if it takes an input away. A probe is in no mean and no rank.
        optional: true if only the loaded simulator can tell whether it applies. `stress` then leaves it out
            where it cannot act, and the suite `BASE+stress` has it only once it has a card.
        ladder: the levels that `stress --search` may play: up to 15, from harmless to hopeless, each about √2
            times as far from `clean` as the last. By default, those of our axis of this name and type.
        clean: the level that changes nothing, such as 1 for a factor.
        played_by: what plays it without `--axis`: every `stress`, only its `search`, or nothing. Only the
            first kind is in the suite `BASE+stress`.
    """

    name: str
    type: str
    params: Mapping[str, Any] = field(default_factory=dict)
    probe: bool = False
    optional: bool = False
    ladder: Sequence[float] = ()
    clean: float = 0
    played_by: Literal["stress", "search"] | None = "stress"

    def __post_init__(self) -> None:
        if not self.ladder and self.type == _type_of(self.name) and self.name in _LADDERS:
            for name, value in zip(("clean", "ladder"), _LADDERS[self.name], strict=True):
                object.__setattr__(self, name, value)
        away = [(level - self.clean) * (self.ladder[-1] - self.clean) for level in self.ladder]
        if len(away) > MAX_RUNGS or any(near >= far for near, far in zip([0, *away], away, strict=False)):
            raise ValueError(
                f"{self.name}: a ladder has up to {MAX_RUNGS} levels, each further from `clean` than the last"
            )


def rungs(hardest: float, count: int = MAX_RUNGS, clean: float = 0) -> tuple[float, ...]:
    """A ladder whose distances from `clean` grow by √2, each rounded to two digits."""
    away = ((hardest - clean) / 2 ** (below / 2) for below in reversed(range(count)))
    return tuple(round(clean + float(f"{distance:.2g}"), 12) for distance in away)


# Near 0 a factor halves from rung to rung, since a grasp may hold at 0.1 and slip at 0.02.
_LESS = 1, (*rungs(0.01, 12, clean=1)[:-1], 0.15, 0.07, 0.03, 0.01)
_LADDERS: dict[str, tuple[float, Sequence[float]]] = {
    "delay": (0, (1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45)),
    "action-noise": (0, rungs(4)),
    "state-noise": (0, rungs(0.5)),
    "image-noise": (0, rungs(1)),
    "mass": (1, rungs(9, clean=1)),
    "friction": _LESS,
    "strength": _LESS,
    "push": (0, rungs(8)),
    "light": _LESS,
    "camera": (0, rungs(64)),
    "colours": (0, rungs(1, 12)),
}


def _type_of(axis: str) -> str:
    return "action_delay" if axis == "delay" else axis.replace("-", "_")


def axis(name: str, levels: Sequence[float], ladder: Sequence[float] = (), **params: Any) -> Variant:
    """An axis that is called after its perturbation."""
    return Variant(name, _type_of(name), {"levels": list(levels), **params}, ladder=ladder)


def without(name: str, *inputs: str) -> Variant:
    return Variant(name, "blank", {"inputs": list(inputs)}, probe=True)


IMAGE_NOISE = axis("image-noise", (0.02, 0.05, 0.15))

# Every protocol has these, unless its simulator declares one of the same name.
FURTHER_AXES = tuple(
    replace(axis(name, levels), optional=True, played_by="search")
    for name, levels in {
        "state-noise": (0.01, 0.03, 0.1),
        "mass": (1.25, 2, 4),
        "friction": (0.6, 0.3, 0.1),
        "strength": (0.8, 0.6, 0.4),
        "push": (0.25, 0.5, 1),
        "light": (0.9, 0.7, 0.4),
        "camera": (2, 5, 15),
        "colours": (0.1, 0.3, 0.6),
    }.items()
)
PROBES = (
    replace(without("blind", "images"), optional=True),
    Variant("frozen-camera", "freeze", {"inputs": ["images"]}, probe=True, optional=True),
    replace(without("no-instruction", "instruction"), optional=True),
)


def generic_variants(params: Mapping[str, Any]) -> Sequence[Variant]:
    """For a simulator that declares none."""
    return (
        axis("delay", (2, 4, 8)),
        axis("action-noise", (0.25, 0.5, 1.0)),
        replace(IMAGE_NOISE, optional=True),
    )
