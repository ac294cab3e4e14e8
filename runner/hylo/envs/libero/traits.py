"""What the LIBERO benchmark and environment declare."""

from dataclasses import replace

from hylo.core.traits import Traits
from hylo.core.variant import FURTHER_AXES, IMAGE_NOISE, Variant, axis, rungs, without

_VARIANTS = (
    axis("camera", (5, 15, 30)),
    axis("light", (0.7, 0.5, 0.3)),
    axis("start", (0.03, 0.08, 0.15), rungs(0.2, 10)),
    Variant("paraphrase", "paraphrase"),
    IMAGE_NOISE,
    axis("delay", (1, 3, 6)),
    without("no-wrist", "wrist"),
    without("no-state", "eef_pos", "eef_quat", "eef_axis_angle", "gripper_qpos", "joint_pos"),
    # Its episodes are slow, so a search plays these only when asked.
    *(replace(one, played_by=None) for one in FURTHER_AXES if one.name not in ("camera", "light")),
)

LIBERO = Traits(runtime="libero-sim", variants=lambda _: _VARIANTS, stored_starts=True, self_contained=True)
