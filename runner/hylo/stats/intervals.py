"""95% confidence intervals of success rates and of their differences."""

import math

Interval = tuple[float, float]

Z = 1.96


def wilson(solved: float, n: float) -> Interval:
    """The Wilson 95% interval of a rate, for n > 0."""
    rate, pull = solved / n, Z * Z / n
    centre = (rate + pull / 2) / (1 + pull)
    half = Z * math.sqrt(rate * (1 - rate) / n + pull / (4 * n)) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def success_ci95(solved: int, n: int) -> Interval | None:
    """The Wilson interval as cards and boards give it."""
    return rounded(*wilson(solved, n)) if n else None


def difference_ci95(both: float, wins: float, losses: float, neither: float) -> Interval:
    """The interval of a difference of paired rates: method 10 of Newcombe (1998)."""
    n = both + wins + losses + neither
    margins = (both + wins) * (losses + neither) * (both + losses) * (wins + neither)
    agreement: float = both * neither - wins * losses
    if agreement > 0:
        agreement = max(agreement - n / 2, 0)
    return _combined(both + wins, n, both + losses, n, agreement / math.sqrt(margins) if margins else 0.0)


def unpaired_difference_ci95(solved: int, n: int, other_solved: int, other_n: int) -> Interval:
    """The same interval for independent samples."""
    return _combined(solved, n, other_solved, other_n, 0.0)


def _combined(solved: float, n: float, other_solved: float, other_n: float, phi: float) -> Interval:
    def distance(a: float, b: float) -> float:
        return math.sqrt(max(a * a - 2 * phi * a * b + b * b, 0.0))

    rate, other = solved / n, other_solved / other_n
    (low, high), (other_low, other_high) = wilson(solved, n), wilson(other_solved, other_n)
    below, above = distance(rate - low, other_high - other), distance(high - rate, other - other_low)
    return rounded(rate - other - below, rate - other + above)


def rounded(low: float, high: float) -> Interval:
    return round(low, 4) + 0.0, round(high, 4) + 0.0
