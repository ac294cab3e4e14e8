"""The first two steps of a fresh round. The third, playing it, is a run: see `hylo.scoring.round`."""
