from hylo.bench._callable import make_callable
from hylo.review.submit import submit

__all__ = ["submit"]

make_callable(__name__, submit)
