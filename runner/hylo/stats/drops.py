"""What a disturbance costs: the same checkpoints on the same episodes, without it and with it."""

from dataclasses import replace

from hylo.stats.contrast import Contrast
from hylo.stats.estimates import Estimate, Sample, averaged
from hylo.stats.intervals import rounded
from hylo.stats.pair_tests import contrast
from hylo.stats.student import p_above_zero


def drop_of(clean: Sample | None, disturbed: Sample | None, higher_is_better: bool = True) -> Contrast:
    """The clean sample first. Both have the same seeds, and one checkpoint is tested as `compare` does.

    With several seeds, a drop must stand out from the spread of the seeds, and also from that of the
    episodes: a few seeds that agree by chance would pass Holm's correction too often.
    """
    if not (clean and disturbed) or len(clean.seeds) == 1:
        return contrast(clean, disturbed, higher_is_better)
    sides = clean.by_seed(), disturbed.by_seed()
    episodes = contrast(averaged(sides[0]), averaged(sides[1]), higher_is_better)
    # A lucky training run is lucky on both boards, so each seed is set against itself.
    gaps = Estimate([replace(clean, outcomes=clean.values - disturbed.values, binary=False)])
    drop, ends = float(clean.mean - disturbed.mean), gaps.ci95
    if ends is None:  # every seed loses the same episodes' worth, so one card tells as much as all
        return replace(episodes, ci95=contrast(sides[0][0], sides[1][0]).ci95 if clean.binary else None)
    lead = drop if higher_is_better else -drop
    seeds = p_above_zero([lead, -lead], *gaps.variance).tolist()
    ci95 = rounded(max(-1.0, ends[0]), min(1.0, ends[1])) if clean.binary else ends
    return Contrast(drop, ci95, max(seeds[0], episodes.p_first), max(seeds[1], episodes.p_second))
