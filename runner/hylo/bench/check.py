from hylo.bench._callable import make_callable
from hylo.review.check import Checked, check

__all__ = ["Checked", "check"]

make_callable(__name__, check)
