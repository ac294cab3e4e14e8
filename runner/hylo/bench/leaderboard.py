from hylo.bench._callable import make_callable
from hylo.results.leaderboard import leaderboard

__all__ = ["leaderboard"]

make_callable(__name__, leaderboard)
