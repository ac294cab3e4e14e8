"""What the Gymnasium benchmark and environment declare."""

from hylo.core.traits import Traits

GYMNASIUM = Traits(camera_params={"camera": True})
