"""The first two steps of a fresh round. The third, playing it, is a run: see `hylo.scoring.round`."""

from hylo.review.rounds.draw import draw_round
from hylo.review.rounds.seal import seal_round

__all__ = ["draw_round", "seal_round"]
