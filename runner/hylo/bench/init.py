from hylo.bench._callable import make_callable
from hylo.review.init import init

__all__ = ["init"]

make_callable(__name__, init)
