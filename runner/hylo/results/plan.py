"""How many episodes, and how many training seeds, an experiment needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from hylo.core.errors import BadArgument, BadInput
from hylo.core.scorecard import MAX_EPISODES
from hylo.results.compare.admission import CardLike, comparison_of
from hylo.results.metric import SUCCESS
from hylo.results.shapes import Plan
from hylo.results.table import File, load_table
from hylo.stats.estimates import Estimate
from hylo.stats.power import MAX_PAIRS, POWER, paired_power, pairs_needed
from hylo.stats.seed_power import MAX_SEEDS, Spread, seeds_needed, seeds_power
from hylo.store.tree import Paths


def plan(
    gain: float,
    *,
    disagree: float | None = None,
    rate: float | None = None,
    like: Sequence[CardLike] | None = None,
    power: float = POWER,
    seed_sd: float | None = None,
    episodes: int | None = None,
    dirs: Paths = "scorecards",
    suite: File | None = None,
) -> Plan:
    """Find the episodes that show a gain between two checkpoints, and the seeds that show it between methods.

    Give one of `disagree`, `rate` and `like`.

    Args:
        gain: the true difference in success rate: 0.05 is five percentage points.
        disagree: the share of episodes that only one of the two policies solves.
        rate: the baseline's success rate. The two policies are then taken to fail independently.
        like: two cards of one board, as `Scorecard`s or paths, that disagree as often as the policies will.
            Or the ids of two methods with several training seeds, whose cards give all but the gain.
        power: the chance of finding the gain, by a two-sided test at 0.05.
        seed_sd: the standard deviation of the true success rates of a method's training seeds.
        episodes: those that each seed will play. By default as many as the cards of `like`, or `n_pairs`.
        dirs: a folder with the cards of the methods in `like`, or several.
        suite: the suite that those methods are compared on. Without one, all boards that both have.

    Returns:
        What `hylo bench plan` prints. Two checkpoints must run the same `n_pairs` episodes. With `seed_sd`,
        or with methods in `like`, each method must be trained `n_seeds` times.
    """
    _check(gain, power, seed_sd, episodes)
    if sum(given is not None for given in (disagree, rate, like)) != 1:
        raise BadInput(
            "say how often the policies disagree in just one way: --rate with the baseline's success rate, "
            "--like with two cards or two methods, or --disagree with the share of episodes"
        )
    if like is not None and (isinstance(like, str) or len(like) != 2):
        raise BadArgument("like takes two cards, or the ids of two methods")
    if like is not None and all(map(_is_id, like)):
        first, second = _methods(list(map(str, like)), dirs, suite)
        result = _for_checkpoints(gain, _methods_disagree(first, second), power)
        spread = Spread.of(first, second)
        if seed_sd is not None:
            return _for_methods(result, replace(spread, training=seed_sd**2), episodes)
        result = _for_methods(result, spread, episodes)
        bounds = spread.bounds(first.n_seeds + second.n_seeds - 2)
        result["n_seeds_ci95"] = [seeds_needed(gain, one.on(result["episodes"]), power) for one in bounds]
        return result
    if suite is not None:
        raise BadArgument("suite chooses the cards of two methods, so give their ids with --like")
    share, played = (_share(gain, disagree, rate), None) if like is None else _cards_disagree(like)
    result = _for_checkpoints(gain, share, power)
    if seed_sd is None:
        if episodes is not None:
            raise BadArgument("episodes is for planning training seeds, so give --seed-sd too, such as 0.03")
        return result
    # Two checkpoints' outcomes on one episode differ with this variance, of which each has half.
    noise = max((result["disagree"] - gain**2) / 2 - seed_sd**2, 0.0)
    return _for_methods(result, Spread(seed_sd**2, noise, 0.0, 1), episodes or played or result["n_pairs"])


def plan_text(result: Plan) -> Iterator[str]:
    """Each answer, with the question that it is for."""
    finds = f"a true gain of {100 * result['gain']:g} points {100 * result['power']:g}% of the time"
    yield (
        f"To compare two checkpoints: run both on the same {result['n_pairs']:,} episodes. `compare` then "
        f"finds {finds}, if they disagree on {100 * result['disagree']:.3g}% of the episodes."
    )
    if "n_seeds" not in result:
        yield (
            "To compare two methods, that is not enough: training runs differ, and no number of episodes "
            "averages that out. For the number of training seeds, add --seed-sd and --episodes, or give "
            "--like the ids of two methods."
        )
        return
    each = f"{result['episodes']:,} episodes"
    if result["n_seeds"] is None:
        yield f"To compare two methods: on {each}, not even {MAX_SEEDS:,} training seeds would find {finds}."
        yield "Plan for more episodes, or for a larger gain."
        return
    yield (
        f"To compare two methods: train each with {result['n_seeds']} seeds, and run each seed on the same "
        f"{each}. `table` then finds {finds}, if the seeds' true rates have a standard deviation of "
        f"{100 * result['seed_sd']:.1f} points. A table with more methods needs more."
    )
    if ends := result.get("n_seeds_ci95"):
        low, high = (f"over {MAX_SEEDS:,}" if end is None else end for end in ends)
        yield f"A few seeds tell that spread only roughly: over its 95% interval, it takes {low} to {high}."


def _check(gain: float, power: float, seed_sd: float | None, episodes: int | None) -> None:
    if not 0 < gain <= 1:
        raise BadArgument(f"gain must be above 0 and at most 1, not {gain:g}: five points are 0.05")
    if not 0.1 <= power <= 0.999:
        raise BadArgument(f"power must be from 0.1 to 0.999, not {power:g}: 80% is 0.8")
    if seed_sd is not None and not 0 <= seed_sd <= 0.5:
        raise BadArgument(f"seed_sd must be from 0 to 0.5, not {seed_sd:g}: three points are 0.03")
    if episodes is not None and not 2 <= episodes <= MAX_EPISODES:
        raise BadArgument(f"episodes must be from 2 to {MAX_EPISODES:,}, not {episodes}")


def _for_checkpoints(gain: float, share: float, power: float) -> Plan:
    # Cards that agree more closely than the gain allows tell only that the policies disagree no more.
    share = min(max(share, gain), 1.0)
    if (n := pairs_needed(gain, share, power)) is None:
        raise BadArgument(f"gain {gain:g} would take more than {MAX_PAIRS:,} episodes; plan for a larger one")
    return {
        "n_pairs": n,
        "gain": gain,
        "disagree": round(share, 12),
        "power": power,
        "power_reached": paired_power(n, gain, share),
    }


def _for_methods(result: Plan, spread: Spread, episodes: int | None) -> Plan:
    spread = spread.on(episodes or spread.episodes)
    result["n_seeds"] = n = seeds_needed(result["gain"], spread, result["power"])
    result["episodes"], result["seed_sd"] = spread.episodes, round(math.sqrt(spread.training), 12)
    result["seeds_power_reached"] = seeds_power(n or MAX_SEEDS, result["gain"], spread)
    return result


def _share(gain: float, disagree: float | None, rate: float | None) -> float:
    if rate is not None:
        if not 0 <= rate <= 1 - gain + 1e-12:
            raise BadArgument(f"rate must be from 0 to {1 - gain:g}, to leave room for a gain of {gain:g}")
        return _either(rate, rate + gain)
    if disagree is None or not gain <= disagree <= 1:
        raise BadArgument(
            f"disagree must be from {gain:g} to 1, since policies disagree at least as often as one gains"
        )
    return disagree


def _either(rate: float, other: float) -> float:
    """The chance that just one of two independent policies solves an episode."""
    return rate * (1 - other) + other * (1 - rate)


def _is_id(given: CardLike) -> bool:
    return isinstance(given, str) and not (given.endswith(".json") or Path(given).is_file())


def _cards_disagree(like: Sequence[CardLike]) -> tuple[float, int]:
    """The share of episodes, with unscored ones as unsolved as verdicts count them, and their number."""
    comparison = comparison_of(like[0], like[1], False)
    if comparison.metric != SUCCESS:
        raise BadArgument("like: `plan` is for success rates, and these cards' protocol ranks by score")
    test = comparison.counted
    if test.wins is None or test.losses is None:
        raise BadArgument(
            "like needs paired cards, and these do not say where their episodes started; use --rate"
        )
    return (test.wins + test.losses) / test.n_pairs, test.n_pairs


def _methods(ids: list[str], dirs: Paths, suite: File | None) -> tuple[Estimate, Estimate]:
    if ids[0] == ids[1]:
        raise BadArgument(f"like takes two different methods, not {ids[0]} twice")
    table = load_table(dirs, suite, methods=ids)
    if table.mixed or table.metric != SUCCESS:
        raise BadArgument("like: `plan` is for success rates, and a board of these methods ranks by score")
    found = {row.method: row.estimate for row in table.rows if row.estimate}
    if lacking := [method for method in ids if method not in found]:
        raise BadArgument(f"like: {lacking[0]} has no mean over these boards; `hylo bench table` says why")
    few = [method for method in ids if found[method].n_seeds == 1 and not found[method].untrained]
    if few or all(one.untrained for one in found.values()):
        raise BadArgument(
            f"like: {(few or ids)[0]} has only one training seed on a board, which tells nothing of how "
            "seeds vary. Train another, or give two cards and a guess such as --seed-sd 0.03"
        )
    return found[ids[0]], found[ids[1]]


def _methods_disagree(first: Estimate, second: Estimate) -> float:
    """On average over a checkpoint of each, and over the boards."""
    return fmean(
        fmean(map(_either, ours.values.mean(axis=0), theirs.values.mean(axis=0)))
        if ours.paired and theirs.paired
        else _either(float(ours.mean), float(theirs.mean))
        for ours, theirs in zip(first.samples, second.samples, strict=True)
    )
