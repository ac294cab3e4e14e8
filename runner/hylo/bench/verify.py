from hylo.bench._callable import make_callable
from hylo.review.verify import Verified, pending, verify

__all__ = ["Verified", "pending", "verify"]

make_callable(__name__, verify)
