"""What the functions return is what their annotations say, key by key."""

import types
import typing
from pathlib import Path

from hylo import bench
from support import ROOT, ik, small_reach
from support.methods import by_score, on_protocol


def faults(value, kind, where):
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        odd = (value.keys() - hints.keys()) | (kind.__required_keys__ - value.keys())
        inner = (faults(value[key], hints[key], f"{where}.{key}") for key in value.keys() - odd)
        return [f"{where}.{key}" for key in odd] + [fault for found in inner for fault in found]
    if origin in (types.UnionType, typing.Union):
        return faults(value, type(None) if value is None and type(None) in args else args[0], where)
    if origin in (list, dict) and isinstance(value, origin):
        return [
            f for item in (value if origin is list else value.values()) for f in faults(item, args[-1], where)
        ]
    plain = {float: (int, float)}.get(kind, kind)
    fits = (
        value in args
        if origin is typing.Literal
        else kind is typing.Any or (not origin and not typing.is_typeddict(kind) and isinstance(value, plain))
    )
    return [] if fits else [f"{where} = {value!r:.40}"]


def held(function, *args, **options):
    kind = typing.get_type_hints(function)["return"]
    assert set(faults(function(*args, **options), kind, function.__name__)) == set()


def test_the_check_can_fail():
    kind = typing.get_type_hints(bench.plan)["return"]
    assert sorted(faults(bench.plan(0.1, rate=0.5) | {"gain": None, "more": 1}, kind, "p")) == [
        "p.gain = None",
        "p.more",
    ]


def test_runs_and_their_comparisons():
    held(bench.stress, small_reach(), ik(0.5), "a", axes=["delay", "no-goal"])
    clean, delayed = (f"scorecards/small{axis}/a.json" for axis in ("", "+delay"))
    slow, _ = bench.run_protocol(small_reach(), ik(0.01), "b")
    held(bench.compare, clean, slow, sequential=True)
    held(bench.compare, clean, delayed)
    held(bench.gate_cards, clean, slow)
    held(bench.gate, "mujoco-reach", ik(0.5), ik(0.01), looks=1)
    held(bench.table, suite="small+stress")
    held(bench.list_episodes, clean)
    held(bench.table, measure="goal_distance")
    held(bench.compare, clean, clean, measure="action_change")
    held(bench.leaderboard)
    held(bench.plan, 0.1, rate=0.5)
    held(bench.plan, 0.1, rate=0.5, seed_sd=0.03)


def test_scores_seeds_and_unpaired_trials():
    first, second = (
        on_protocol(by_score(), name, None, scores=[shift + n % 3 for n in range(20)])
        for name, shift in (("a", 1), ("b", 0))
    )
    held(bench.compare, first, second)
    held(bench.gate_cards, first, second)
    Path("trials.csv").write_text("policy,success\na,yes\na,\nb,no\nb,yes\n")
    held(bench.compare, *(card for card, _ in bench.import_trials("trials.csv", "kitchen")))
    held(bench.leaderboard)
    held(bench.table)
    held(bench.table, [ROOT / "scorecards" / name for name in ("metaworld-10", "pusht")])
