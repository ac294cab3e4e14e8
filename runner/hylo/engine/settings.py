"""The parts of a protocol that the episode loop obeys."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from hylo.core.models import Model, should_be
from hylo.core.plugins import Spec


class Timing(Model):
    mode: Literal["sync", "realtime"] = "sync"
    clock: Literal["virtual", "wall"] = "virtual"
    control_hz: Annotated[PositiveFloat, Field(le=1e6)] | None = None
    refill_steps: Annotated[NonNegativeInt, Field(le=10**9)] = 2
    adaptive_refill: bool = True
    latency_s: Annotated[NonNegativeFloat, Field(le=1e6)] | None = None
    max_hold_steps: Annotated[NonNegativeInt, Field(le=10**9)] = 100
    require_reset_confirm: bool = False
    verdict_timeout_s: NonNegativeFloat = 0.0

    def unrepeatable(self) -> str | None:
        """Why a run under this timing would mean something else on another machine, if it would."""
        if self.clock == "wall":
            return "timing.clock: `wall` makes the score depend on the machine's speed; use `virtual`"
        if self.mode == "realtime" and self.latency_s is None:
            return "timing.latency_s: without it, realtime would depend on the machine's speed; set it"
        for key in ("require_reset_confirm", "verdict_timeout_s"):
            if getattr(self, key):
                return f"timing.{key}: this waits for an operator, and a scored run has none; remove it"
        return None


class Safety(Model):
    max_delta: Annotated[float | list[float], should_be("a number or a list of numbers")] | None = None
    guards: list[Spec] = []
    clip_tolerance: NonNegativeFloat = 0.05

    @property
    def specs(self) -> list[Spec]:
        """Every guard, in the order in which they act."""
        if self.max_delta is None:
            return self.guards
        return [Spec(type="delta_limit", params={"max_delta": self.max_delta}), *self.guards]


class Tracing(Model):
    record_privileged: bool = True
    image_every: NonNegativeInt = 1
