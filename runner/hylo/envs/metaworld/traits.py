"""What the Meta-World benchmark and environment declare."""

from hylo.core.traits import Traits

METAWORLD = Traits(
    runtime="metaworld-sim", camera_params={"camera": "corner4", "image_size": 240}, self_contained=True
)
