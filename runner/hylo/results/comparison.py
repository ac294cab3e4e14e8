"""Two cards, episode by episode, and the verdict in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hylo import stats
from hylo.core.scorecard import Scorecard
from hylo.core.text import p_text

Comparison = dict[str, Any]


def compare_cards(candidate: Scorecard, baseline: Scorecard, keys: Sequence[str]) -> Comparison:
    """What `compare` prints, over the episodes `keys`. An episode that a card lacks is unscored."""
    names = {"candidate": candidate.policy, "baseline": baseline.policy}
    pairs = Counter((candidate.episodes.get(key), baseline.episodes.get(key)) for key in keys)
    if not (candidate.paired and baseline.paired):
        return names | _unpaired(pairs)
    table = _, wins, losses, _ = pairs[1, 1], pairs[1, 0], pairs[0, 1], pairs[0, 0]
    n = sum(table)
    result: Comparison = {
        **names,
        "n_pairs": n,
        **_test(wins, losses),
        "difference": (wins - losses) / n if n else None,
        "difference_ci95": list(stats.difference_ci95(*table)) if n else None,
        "n_unscored": len(keys) - n,
    }
    if n < len(keys):
        result["unscored_as_failure"] = _test(wins + pairs[1, None], losses + pairs[None, 1])
    ours, theirs = candidate.evidence.steps, baseline.evidence.steps
    if ours and theirs:
        solved = (key for key in keys if candidate.episodes.get(key) == 1 == baseline.episodes.get(key))
        gaps = [ours[key] - theirs[key] for key in solved if key in ours and key in theirs]
        faster, slower = sum(gap < 0 for gap in gaps), sum(gap > 0 for gap in gaps)
        result["steps"] = {
            "n_pairs": len(gaps),
            "candidate_faster": faster,
            "baseline_faster": slower,
            "p_value": float(stats.mcnemar(faster, slower)),
        }
    return result


def starts_differ(candidate: Scorecard, baseline: Scorecard) -> bool:
    ours, theirs = candidate.evidence.starts, baseline.evidence.starts
    return bool(ours and theirs and ours != theirs)


def _test(wins: int, losses: int) -> dict[str, Any]:
    return {"candidate_wins": wins, "parent_wins": losses, "p_value": float(stats.mcnemar(wins, losses))}


def _unpaired(pairs: Counter[tuple[float | None, float | None]]) -> Comparison:
    def count(side: int, outcome: float | None) -> int:
        return sum(n for pair, n in pairs.items() if pair[side] == outcome)

    def test(n: int, other_n: int) -> dict[str, Any]:
        counts = {
            "candidate_solved": solved,
            "candidate_n": n,
            "baseline_solved": other,
            "baseline_n": other_n,
        }
        return counts | {"p_value": float(stats.fisher(solved, n, other, other_n))}

    total, solved, other = pairs.total(), count(0, 1), count(1, 1)
    n, other_n = total - count(0, None), total - count(1, None)
    scored = n > 0 and other_n > 0
    result: Comparison = {
        "test": "fisher",
        "n_pairs": 0,
        "candidate_wins": None,
        "parent_wins": None,
        **test(n, other_n),
        "difference": solved / n - other / other_n if scored else None,
        "difference_ci95": list(stats.unpaired_difference_ci95(solved, n, other, other_n))
        if scored
        else None,
        "n_unscored": 2 * total - n - other_n,
    }
    if result["n_unscored"]:
        result["unscored_as_failure"] = test(total, total)
    return result


class _Finding(NamedTuple):
    leader: int  # 1: the candidate; -1: the baseline; 0: not separated
    grounds: str


def verdict(result: Comparison) -> str:
    """One sentence. It goes by unscored-as-failure, and adds the other result where that differs."""
    names = {1: result["candidate"], -1: result["baseline"]}
    if names[1] == names[-1]:
        names = {1: f"{names[1]} (candidate)", -1: f"{names[-1]} (baseline)"}
    main = _finding(result.get("unscored_as_failure", result))
    if main.leader:
        text = f"{names[main.leader]} is ahead of {names[-main.leader]} ({main.grounds})"
    else:
        text = f"{names[1]} and {names[-1]} are not separated on success ({main.grounds})"
    if result["n_unscored"]:
        text += f", counting {result['n_unscored']} unscored as unsolved"
        other = _finding(result)
        if other.leader != main.leader:
            outcome = f"{names[other.leader]} is ahead" if other.leader else "they are not separated"
            text += f"; with those left out, {outcome} ({other.grounds})"
    if not main.leader and (steps := result.get("steps")):
        counts = steps["candidate_faster"], steps["baseline_faster"]
        p = float(stats.mcnemar(max(counts), min(counts)))
        if p <= stats.ALPHA:
            text += (
                f"; {names[1 if counts[0] > counts[1] else -1]} needs fewer steps on {max(counts)} of the "
                f"{steps['n_pairs']} episodes that both solved (one-sided p = {p_text(p)})"
            )
    return text + "."


def _finding(test: Mapping[str, Any]) -> _Finding:
    if "candidate_solved" in test:
        ours, theirs = (
            (test["candidate_solved"], test["candidate_n"]),
            (test["baseline_solved"], test["baseline_n"]),
        )
        ahead, behind = test["p_value"], float(stats.fisher(*theirs, *ours))
        shown, scope = ("{}/{}".format(*ours), "{}/{}".format(*theirs)), "solved, unpaired Fisher test"
    else:
        wins, losses = test["candidate_wins"], test["parent_wins"]
        ahead, behind = test["p_value"], float(stats.mcnemar(losses, wins))
        shown, scope = (str(wins), str(losses)), "on the episodes that only one solved"
    leader = 1 if ahead <= stats.ALPHA else -1 if behind <= stats.ALPHA else 0
    first, second = shown[:: leader or 1]
    return _Finding(leader, f"{first} to {second} {scope}, one-sided p = {p_text(min(ahead, behind))}")
