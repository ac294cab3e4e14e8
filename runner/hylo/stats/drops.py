"""What a disturbance costs: the same checkpoints on the same episodes, without it and with it."""

from dataclasses import replace

from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Estimate, Sample, averaged
from hylo.stats.intervals import rounded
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
    ci95 = rounded(max(-1.0, ends[0]), min(1.0, ends[1])) if clean.binary else ends
    drop = float(clean.mean - disturbed.mean)
    if ends[0] <= 0 <= ends[1]:
        return Contrast(drop, ci95)
    return Contrast(drop, ci95, episodes.p_first, episodes.p_second)
