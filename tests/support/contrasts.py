"""Contrasts of made-up samples."""

import numpy as np

from hylo.stats.estimates import Sample
from hylo.stats.pair_tests import contrast


def of_totals(*totals):
    """Two unpaired cards, each as (solved, tried)."""
    width = max(n for _, n in totals)
    return contrast(*(Sample((np.arange(width) < k)[None], [None], [n], None, False) for k, n in totals))


def of_scores(first, second, paired=True):
    return contrast(Sample.of_scores(first, paired=paired), Sample.of_scores(second, paired=paired))
