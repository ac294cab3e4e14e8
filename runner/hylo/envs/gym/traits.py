"""What the Gymnasium benchmark and environment declare."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hylo.core.traits import AdapterTraits
from hylo.core.variant import Variant, generic_variants


def _guesses(params: Mapping[str, Any]) -> Iterator[str]:
    # Gymnasium's own `terminated` ends an episode anyway.
    can_end_early = params.get("success_key", "success") not in (None, "terminated")
    if params.get("score") == "return" and can_end_early and "success_at" not in params:
        yield (
            "`score: return` needs env.params.success_at. With `end`, rewards add up over the whole "
            "episode. With `any` they stop at the first success, so that with positive rewards, failing "
            "slowly scores higher than solving quickly"
        )


def _variants(params: Mapping[str, Any]) -> list[Variant]:
    # Without `camera`, only the environment can tell whether it observes images.
    return [replace(one, optional=False) if params.get("camera") else one for one in generic_variants(params)]


def _is_tested(params: Mapping[str, Any], task: Mapping[str, Any]) -> bool:
    known = re.fullmatch("(Ant|HalfCheetah|Hopper|Humanoid|Walker2d)-v4", str(task.get("id")))
    return bool(known) and not (task["kwargs"] or params.get("module") or params.get("camera"))


GYMNASIUM = AdapterTraits(
    is_tested=_is_tested,
    variants=_variants,
    camera_params={"camera": True},
    guesses=_guesses,
    info_measures=True,
)
