"""What a disturbance costs: the same checkpoints on the same episodes, without it and with it."""

import math
from dataclasses import replace

import numpy as np

from hylo.core.environment import Floats
from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Estimate, Sample, averaged
from hylo.stats.flips import weighted_p
from hylo.stats.intervals import Z, rounded, wilson
from hylo.stats.pair_tests import contrast


def drop_of(clean: Sample | None, disturbed: Sample | None, higher_is_better: bool = True) -> Contrast:
    """The clean sample first. Both have the same seeds, and one checkpoint is tested as `compare` does.

    Several are tested on each episode's mean over them, since so few seeds could pass no correction. A drop
    then counts only if its interval, which also covers the luck of training, excludes 0.
    """
    if not (clean and disturbed) or len(clean.seeds) == 1:
        return contrast(clean, disturbed, higher_is_better)
    sides = clean.by_seed(), disturbed.by_seed()
    episodes = contrast(averaged(sides[0]), averaged(sides[1]), higher_is_better)
    # A lucky training run is lucky on both boards, so each seed is set against itself.
    ends = Estimate([replace(clean, outcomes=clean.values - disturbed.values, binary=False)]).ci95
    if ends is None:  # every seed loses the same episodes' worth, so one card tells as much as all
        return replace(episodes, ci95=contrast(sides[0][0], sides[1][0]).ci95 if clean.binary else None)
    ci95, drop, n = ends, float(clean.mean - disturbed.mean), min(clean.tried)
    if clean.binary:  # as for a rate: where nearly all or none are lost, Student's interval is too narrow
        both = [*ends, *(math.copysign(end, drop) for end in wilson(abs(drop) * n, n))]
        ci95 = rounded(max(-1.0, min(both)), min(1.0, max(both)))
    if ends[0] <= 0 <= ends[1]:
        return Contrast(drop, ci95)
    return Contrast(drop, ci95, episodes.p_first, episodes.p_second)


def drop_difference(first: Floats, second: Floats, binary: bool) -> Contrast:
    """Of what two checkpoints lose in each episode. The one that loses less leads."""
    if not binary:
        return contrast(Sample.of_scores(first.tolist()), Sample.of_scores(second.tolist()), False)
    gaps = second - first  # from -2 to 2, and mostly 0, so that a t test would be too sure of a few
    counts = [(int((gaps == size).sum()), int((gaps == -size).sum()), 2 // size) for size in (1, 2)]
    padded = np.append(-gaps, (-1, 1))  # as Agresti and Min (2005) do, so that no gap at all is no certainty
    centre, width = float(padded.mean()), Z * float(padded.std()) / math.sqrt(len(padded))
    return Contrast(-float(gaps.mean()) + 0.0, rounded(centre - width, centre + width), *weighted_p(counts))
