from hylo.bench._callable import make_callable
from hylo.scoring.train import train

__all__ = ["train"]

make_callable(__name__, train)
