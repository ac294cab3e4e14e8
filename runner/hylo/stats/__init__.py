"""Statistics as pure functions of counts and arrays."""

from hylo.stats.intervals import difference_ci95, success_ci95, unpaired_difference_ci95, wilson
from hylo.stats.significance import ALPHA, fisher, holm, mcnemar

__all__ = [
    "ALPHA",
    "difference_ci95",
    "fisher",
    "holm",
    "mcnemar",
    "success_ci95",
    "unpaired_difference_ci95",
    "wilson",
]
