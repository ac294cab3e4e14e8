"""A `Contrast` in words. The site's scripts say the same in `verdict.js`."""

from collections.abc import Mapping

from hylo.core.text import p_text
from hylo.results.metric import Metric
from hylo.stats.contrast import Contrast, Leader, Verdict
from hylo.stats.power import detectable_difference

Names = Mapping[Leader, str]

# By `lead`: from the side of the first.
LEADS = {
    2: "established win",
    1: Verdict.AHEAD.value,
    0: Verdict.NOT_SEPARATED.value,
    -1: "behind when tested alone",
    -2: "established loss",
}


def lead(test: Contrast) -> int:
    return test.leader + test.winner


def who_leads(leader: Leader, names: Names) -> str:
    if leader:
        return f"{names[leader]} is ahead of {names[Leader(-leader)]}"
    return f"{' and '.join(names.values())} are {Verdict.NOT_SEPARATED}"


def outcome(leader: Leader, names: Names, would: bool = False) -> str:
    """The same, where both were just named."""
    if leader:
        return f"{names[leader]} {'would be' if would else 'is'} ahead"
    return "they would not be separated" if would else f"they are {Verdict.NOT_SEPARATED}"


def standing(test: Contrast, names: Names, metric: Metric) -> str:
    """The verdict within its family of tests, with all that puts it in doubt."""
    if test.leader:
        text = f"{names[test.leader]} is " + (f"ahead ({test.verdict})" if test.winner else test.verdict)
    else:
        text = f"{test.verdict}: {limit(test, metric)}"
    text += "; their starts differ" * test.starts_differ
    return text + "; this depends on how unscored episodes count" * test.sensitive


def grounds(test: Contrast, metric: Metric) -> str:
    """What the test of two checkpoints rests on, with the leader's count first."""
    p = f"two-sided p = {p_text(test.p_two_sided or 0.0)}"
    if not metric.binary:
        return f"paired t test on {test.n_pairs} episodes, {p}"
    if test.totals:
        counts, scope = [f"{solved}/{n}" for solved, n in test.totals], "solved, unpaired Fisher test"
    else:
        counts, scope = [str(test.wins), str(test.losses)], "on the episodes that only one solved"
    return f"{' to '.join(counts[:: test.leader or 1])} {scope}, {p}"


def brief_grounds(test: Contrast, metric: Metric) -> str:
    """The same for a cell of a matrix, from the side of the first. Empty if there is no test."""
    if test.why_untested:
        return ""
    if not metric.binary:
        return metric.change(test.difference or 0.0)
    return "unpaired" if test.wins is None else f"{test.wins}–{test.losses}"


def limit(test: Contrast, metric: Metric) -> str:
    """The clause that goes with every "not separated". Empty if there is a leader, or no test."""
    return "" if test.leader or test.why_untested else could_miss(test, metric)


def could_miss(test: Contrast, metric: Metric) -> str:
    """How large a difference could have gone unseen, as a clause."""
    n, widest = test.n_pairs, test.ci95 and max(map(abs, test.ci95))
    if test.wins is None and not test.totals:
        return (
            "" if widest is None else f"these results cannot rule out a difference of {metric.amount(widest)}"
        )
    if not metric.binary:
        if widest == 0:
            return "they have the same score in every episode"
        if widest is None:
            return f"{n:,} episode{'' if n == 1 else 's'} cannot bound the difference"
        return f"{n:,} episodes cannot rule out a difference of {widest:.3g} {metric.gap_unit}"
    sizes = dict.fromkeys(total for _, total in test.totals) if test.totals else [n]
    counted = " and ".join(f"{size:,}" for size in sizes)
    subject = "1 episode is" if counted == "1" else f"{counted} episodes are"
    if (difference := detectable_difference(test)) is None:
        return f"{subject} too few to show any difference"
    return f"{subject} too few to reliably show a difference of less than {metric.amount(difference)}"
