"""What the LIBERO benchmark and environment declare."""

from hylo.core.traits import Traits

LIBERO = Traits(runtime="libero-sim", stored_starts=True, self_contained=True)
